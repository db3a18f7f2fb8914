"""The plugins that a configuration may name."""

from collections.abc import Callable
from typing import NamedTuple

from streams.plugins.balanced_allocation import args as balanced_allocation
from streams.plugins.coscheduling import args as coscheduling
from streams.plugins.default_preemption import args as default_preemption
from streams.plugins.device_share import args as device_share
from streams.plugins.dynamic_resources import args as dynamic_resources
from streams.plugins.elastic_quota import args as elastic_quota
from streams.plugins.load_aware import args as load_aware
from streams.plugins.load_aware.rebalance import args as rebalance
from streams.plugins.network_topology import args as network_topology
from streams.plugins.node_affinity import args as node_affinity
from streams.plugins.node_resources_fit import args as node_resources_fit
from streams.plugins.pod_affinity import args as pod_affinity
from streams.plugins.shared.arguments import Field
from streams.plugins.topology_spread import args as topology_spread
from streams.plugins.volume_binding import args as volume_binding


class Listing(NamedTuple):
    default_weight: int | None = None  # None for a plugin that gives no score
    read_args: Callable[[Field], object] | None = None  # None for a plugin that takes no arguments
    is_always_on: bool = False  # without it, pods would be bound and never start
    is_opt_in: bool = False  # it is off unless `multiPoint.enabled` names it


CATALOG = {
    "NodeUnschedulable": Listing(),
    "NodeName": Listing(),
    "TaintToleration": Listing(3),
    "NodeAffinity": Listing(2, node_affinity.read_args),
    "NodeDeclaredFeatures": Listing(),
    "NodePorts": Listing(),
    "NodeResourcesFit": Listing(1, node_resources_fit.read_args),
    "NodeResourcesBalancedAllocation": Listing(1, balanced_allocation.read_args),
    "ImageLocality": Listing(1),
    "NodeVolumeLimits": Listing(),
    "VolumeBinding": Listing(None, volume_binding.read_args),
    "PodTopologySpread": Listing(2, topology_spread.read_args),
    "InterPodAffinity": Listing(2, pod_affinity.read_args),
    "DynamicResources": Listing(None, dynamic_resources.read_args, is_always_on=True),
    "DeviceShare": Listing(1, device_share.read_args),
    "DefaultPreemption": Listing(None, default_preemption.read_args),
    "LoadAwareScheduling": Listing(1, load_aware.read_args),
    "ElasticQuota": Listing(None, elastic_quota.read_args),
    "Coscheduling": Listing(None, coscheduling.read_args),
    "NetworkTopology": Listing(1, network_topology.read_args),
    "LowNodeLoad": Listing(None, rebalance.read_args, is_opt_in=True),
}

ALIASES = {"CapacityScheduling": "ElasticQuota"}

# The engine does their work itself, so naming them changes nothing.
BUILT_IN = frozenset({"PrioritySort", "SchedulingGates", "DefaultBinder"})
