"""Devices.

slices  classes and pools come, change and go
claims  pods and gangs with ResourceClaims, and a binder and a controller, each step of which may come late or never
gpus    Koordinator's Devices, and pods with shares of them
"""

from tests.properties.features.devices import claims, gpus, slices
from tests.properties.features.storage.supply import enough_nodes, label_node
from tests.properties.story import Feature

WRITES = ("volumes", "resourceClaims", "annotations")


def announce_binder(story):
    writes = ["volumes", *story.some(WRITES[1:], 0.7)]
    yield {"apiVersion": "moorline.dev/v1", "kind": "BinderStatus", "writes": writes}


CLAIMS = Feature(
    opening=(enough_nodes, slices.first_supply, claims.add_workload, claims.make_missing_claims),
    moves=slices.MOVES | claims.MOVES | {announce_binder: 1.5},
    node_traits={label_node: 0.97},
    pod_traits={claims.share_claim: 0.2},
)
GPUS = Feature(
    opening=(enough_nodes, gpus.first_devices, gpus.add_workload),
    moves=gpus.MOVES | {announce_binder: 1.5},
    node_traits={gpus.list_totals: 0.97, gpus.restrict_node: 0.2},
    pod_traits={gpus.ask: 0.3, gpus.ask_oddly: 0.04},
    arguments={"DeviceShare": gpus.arguments},
)
