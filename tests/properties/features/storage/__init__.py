"""Claims that wait for their first consumer, and drivers with attach limits.

manifests    classes, volumes, claims and what a CSI driver publishes
supply       these come, change and go
workloads    pods and gangs with claims of their own, or shared ones
controllers  a binder, a provisioner and an attacher, each step of which may come at any time or never
"""

from tests.properties.features.storage import controllers, supply, workloads
from tests.properties.story import Feature

FEATURE = Feature(
    opening=(supply.enough_nodes, supply.first_storage, workloads.make_missing_claims, workloads.add_stateful_set),
    moves=supply.MOVES | workloads.MOVES | controllers.MOVES,
    node_traits={supply.label_node: 0.97},
    pod_traits={workloads.share_claim: 0.35, workloads.use_ephemeral_claim: 0.1, workloads.use_inline_disk: 0.12},
)
