"""Keeps a pod from taking over a victim's volume while a nominee waits for that volume's slot."""

import numpy as np

from streams.engine.cluster.cluster import Cluster
from streams.engine.placement.checks import Filter, TemporaryFilter
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.cloud_disks import Attachable
from streams.plugins.node_volume_limits.attached import Attached
from streams.plugins.node_volume_limits.checks import WithinLimit
from streams.plugins.node_volume_limits.volumes import volumes_of


def beside_nominees(
    plugin: str, cluster: Cluster, attached: Attached, pod: PodState, volumes: set[Attachable]
) -> list[Filter]:
    """A victim's replacement brings no new volume, so it would land beside the victim and be the next one."""
    closed = np.zeros(cluster.nodes.capacity, np.bool_)
    for node in {node for _, node in cluster.nominees.binding(pod)} if cluster.leaving else ():
        drivers = {each.driver for each in volumes if _only_victims_have(cluster, attached, each, node)}
        closed[node.slot] = any(_nominees_lack_slots(cluster, attached, pod, node, driver) for driver in drivers)
    return [TemporaryFilter(plugin, WithinLimit.message, closed)] if closed.any() else []


def _only_victims_have(cluster: Cluster, attached: Attached, volume: Attachable, node: NodeState) -> bool:
    users = attached.by_pods.get(volume, {}).get(node.name, 0)
    victims = (other for other in node.pods.values() if other.is_leaving)
    return users > 0 and users == sum(volume in volumes_of(cluster, victim.object.shape) for victim in victims)


def _nominees_lack_slots(cluster: Cluster, attached: Attached, pod: PodState, node: NodeState, driver: str) -> bool:
    nominees = [nominee for nominee, nominated in cluster.nominees.binding(pod) if nominated is node]
    wanted = {each for nominee in nominees for each in volumes_of(cluster, nominee.object.shape)}
    new = sum(each.driver == driver and node.name not in attached.by_pods.get(each, ()) for each in wanted)
    return new > 0 and bool(new > attached.spare(driver)[node.slot])
