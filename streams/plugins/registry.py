"""Every plugin, in the order in which the engine asks them. The first to reject a node gives the reason."""

from streams.engine.plugin import Plugin
from streams.plugins.balanced_allocation.plugin import BalancedAllocation
from streams.plugins.coscheduling.plugin import Coscheduling
from streams.plugins.default_binder import DefaultBinder
from streams.plugins.default_preemption.plugin import DefaultPreemption
from streams.plugins.device_share.plugin import DeviceShare
from streams.plugins.dynamic_resources.plugin import DynamicResources
from streams.plugins.elastic_quota.plugin import ElasticQuotas
from streams.plugins.image_locality import ImageLocality
from streams.plugins.load_aware.plugin import LoadAwareScheduling
from streams.plugins.load_aware.rebalance.plugin import LowNodeLoad
from streams.plugins.network_topology.plugin import NetworkTopology
from streams.plugins.node_affinity.plugin import NodeAffinity
from streams.plugins.node_declared_features import NodeDeclaredFeatures
from streams.plugins.node_ports import NodePorts
from streams.plugins.node_resources_fit.plugin import NodeResourcesFit
from streams.plugins.node_unschedulable import NodeUnschedulable
from streams.plugins.node_volume_limits.plugin import NodeVolumeLimits
from streams.plugins.pod_affinity.plugin import InterPodAffinity
from streams.plugins.taint_toleration import TaintToleration
from streams.plugins.topology_spread.plugin import PodTopologySpread
from streams.plugins.unsupported import Unsupported
from streams.plugins.volume_binding.plugin import VolumeBinding

PLUGINS: tuple[type[Plugin], ...] = (
    DefaultBinder,
    NetworkTopology,
    NodeUnschedulable,
    TaintToleration,
    NodeAffinity,
    NodeDeclaredFeatures,
    NodePorts,
    NodeResourcesFit,
    BalancedAllocation,
    ImageLocality,
    NodeVolumeLimits,
    VolumeBinding,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
    DeviceShare,
    LoadAwareScheduling,
    Unsupported,
    ElasticQuotas,
    Coscheduling,
    DefaultPreemption,
    LowNodeLoad,
)
