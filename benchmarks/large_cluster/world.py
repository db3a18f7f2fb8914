"""Which pod runs where, and the records that say so. It never talks to a scheduler."""

import itertools
import random
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.large_cluster.manifests import namespace_of, requests_of, template
from benchmarks.workloads import make_nodes
from streams.demo.manifests import node_metric
from streams.kafka.producer import Input, to_input
from streams.model.base.times import SECOND_US, format_time

_APP_SIZE = 100
_ROLLOUTS = 10  # how many ReplicaSets add pods at a time
_DAY_SECONDS = 86_400
_FIRST_OVERSIZED_APP = 1_000_000
_OVERSIZED_CPU_MILLI = 46_000  # the largest nodes would take it if they were idle


class Pod(NamedTuple):
    serial: int
    app: int
    requests: tuple[int, int] | None = None  # if not its app's
    node: str = ""
    started: str = ""

    @property
    def name(self) -> str:
        return f"app-{self.app}-7c9d5b6f48-{self.serial:05x}"

    @property
    def key(self) -> str:
        return f"{namespace_of(self.app)}/{self.name}"


class World:
    """Nodes are about 40% requested, and pods use half of what they request."""

    def __init__(self, node_count: int) -> None:
        self.nodes = make_nodes(node_count)
        self.running: deque[Pod] = deque()  # oldest first
        self._on_node: dict[str, dict[str, int]] = {each["metadata"]["name"]: {} for each in self.nodes}  # key to app
        self._reporters = itertools.cycle(self._on_node)
        self._serials = itertools.count()
        self._versions = itertools.count(1)

    def populate(self, count: int, now_us: int) -> Iterator[Input]:
        """Pods that started during the month before yesterday, on each node in proportion to its cores."""
        draw = random.Random(0)
        shares = [(each["metadata"]["name"], int(each["status"]["allocatable"]["cpu"]) // 16) for each in self.nodes]
        seats = [name for name, share in shares for _ in range(share)]
        draw.shuffle(seats)
        for node in itertools.islice(itertools.cycle(seats), count):
            age_us = draw.randrange(_DAY_SECONDS, 30 * _DAY_SECONDS) * SECOND_US
            yield self.start(self.new_pod(), node, now_us - age_us)

    def new_pod(self) -> Pod:
        serial = next(self._serials)
        return Pod(serial, serial // (_APP_SIZE * _ROLLOUTS) * _ROLLOUTS + serial % _ROLLOUTS)

    def oversized_pods(self, count: int, shape_count: int) -> list[Pod]:
        shapes = itertools.islice(itertools.cycle(range(shape_count)), count)
        return [
            Pod(next(self._serials), _FIRST_OVERSIZED_APP + shape, (_OVERSIZED_CPU_MILLI + shape, 1024 + shape))
            for shape in shapes
        ]

    def start(self, pod: Pod, node: str, time_us: int) -> Input:
        pod = pod._replace(node=node, started=format_time(time_us - time_us % SECOND_US))
        self.running.append(pod)
        self._on_node[node][pod.key] = pod.app
        return self.event("MODIFIED", pod)

    def finish_oldest(self) -> Input:
        pod = self.running.popleft()
        del self._on_node[pod.node][pod.key]
        return self.event("DELETED", pod)

    def event(self, event_type: str, pod: Pod) -> Input:
        """Each has a new `resourceVersion`, and in a running pod's status a new container."""
        value = template(pod.app, running=bool(pod.node), requests=pod.requests) % {
            b"type": event_type.encode(),
            b"name": pod.name.encode(),
            b"serial": pod.serial,
            b"version": next(self._versions),
            b"node": pod.node.encode(),
            b"time": pod.started.encode(),
        }
        return Input("pods", pod.key.encode(), value)

    def next_report(self, time_us: int) -> Input:
        """The nodes take turns."""
        node = next(self._reporters)
        halves = {key: [amount // 2 for amount in requests_of(app)] for key, app in self._on_node[node].items()}
        listed = {key: {"cpu": f"{cpu}m", "memory": f"{memory}Mi"} for key, (cpu, memory) in halves.items()}
        cpu, memory = map(sum, zip((500, 1024), *halves.values(), strict=True))  # with the system's own
        return to_input(node_metric(node, time_us, f"{cpu}m", f"{memory}Mi", pods=listed))

    def all_reports(self, time_us: int) -> list[Input]:
        return [self.next_report(time_us) for _ in self.nodes]
