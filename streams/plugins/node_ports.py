"""NodePorts: no two pods on a node may claim the same host port."""

from collections.abc import Collection, Iterator, Sequence

from streams.engine.cluster.cluster import Cluster
from streams.engine.indexes.node_sums import NodeSums
from streams.engine.placement.checks import Filter
from streams.engine.placement.rule import Rule
from streams.engine.plugin import Plugin
from streams.engine.retry.hints import RetryHints
from streams.engine.state.changes import Changes
from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Listener
from streams.model.kinds.pod.objects import HostPort, Shape
from streams.plugins.shared.unclaimed import Unclaimed

_MESSAGE = "node(s) didn't have free ports for the requested pod ports"
_EVERY_ADDRESS = "0.0.0.0"

# Port, protocol and address. The address None counts the port's users on any address.
_PortKey = tuple[int, str, str | None]


def _clashing_keys(ports: Sequence[HostPort]) -> Iterator[_PortKey]:
    for port in ports:
        for address in (None,) if port.ip == _EVERY_ADDRESS else (port.ip, _EVERY_ADDRESS):
            yield port.port, port.protocol, address


def _taken_keys(shape: Shape) -> Iterator[_PortKey]:
    for port in shape.host_ports:
        yield port.port, port.protocol, port.ip
        yield port.port, port.protocol, None


class NodePorts(Plugin, Listener, Rule, RetryHints):
    name = "NodePorts"
    reads = ("host_ports",)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._users: NodeSums[_PortKey] = NodeSums(self.nodes)

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.host_ports:
            for key in _taken_keys(pod.object.shape):
                self._users.add(key, node.slot, 1)

    def on_release(self, pod: PodState, node: NodeState) -> None:
        if pod.object.shape.host_ports:
            for key in _taken_keys(pod.object.shape):
                self._users.add(key, node.slot, -1)

    def local_filters(self, pod: PodState) -> Sequence[Filter]:
        ports = pod.object.shape.host_ports
        return (Unclaimed(self.name, _MESSAGE, self._users, _clashing_keys(ports), _taken_keys),) if ports else ()

    def eased_nodes(self, changes: Changes) -> Collection[NodeState]:
        return changes.freed if any(pod.shape.host_ports for pod in changes.left) else ()
