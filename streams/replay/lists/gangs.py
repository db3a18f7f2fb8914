"""The gangs, each with its place in the network."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from operator import itemgetter

from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.engine.state.lister import DomainPath, GangFacts, Item, Lister
from streams.model.base.times import format_time
from streams.replay.lists.causes import WaitCauses
from streams.replay.lists.nodes import domain_of
from streams.replay.lists.pending import waiting_since_us
from streams.replay.lists.staging import sort_in_stages

_MOST_DOMAINS = 16  # for one gang


class Members(Item):
    domain: DomainPath
    members: int


class GangItem(Item):
    namespace: str
    name: str
    min_member: int | None
    pending: int
    held: int
    running: int
    succeeded: int
    since: str | None
    pod: str | None
    message: str | None
    earmarked_nodes: int
    expected_start: str | None
    domain: DomainPath | None
    spread: list[Members]

    def is_in(self, namespace: str) -> bool:
        return self.namespace == namespace


def read_gangs(engine: Engine) -> Stages[list[GangItem]]:
    ranked: list[tuple[float, str, GangItem]] = []
    causes = WaitCauses(engine)
    for lister in engine.cluster.plugins.overriding(Lister.list_gangs):
        for gang in lister.list_gangs():
            waits = [(waiting_since_us(pod, engine), pod.key, pod) for pod in gang.members["pending"] if pod.pending]
            item = _item(engine, gang)
            if waits:
                since_us, item.pod, pod = min(waits)
                item.since, item.message = format_time(since_us), item.message or causes.of(pod)
            ranked.append((since_us if waits else float("inf"), gang.name, item))
            yield
    return [item for _, _, item in (yield from sort_in_stages(ranked, itemgetter(0, 1)))]


def _item(engine: Engine, gang: GangFacts) -> GangItem:
    namespace, _, name = gang.name.partition("/")
    placed = gang.members["held"] + gang.members["running"]
    nodes = (engine.cluster.nodes.known(pod.node.name) for pod in placed if pod.node)
    spread = Counter(domain_of(engine.cluster, node) for node in nodes if node)
    largest = sorted(spread, key=lambda path: (-spread[path], path))[:_MOST_DOMAINS]
    return GangItem(
        namespace=namespace,
        name=name,
        min_member=gang.min_member,
        **{state: len(pods) for state, pods in gang.members.items()},
        since=None,
        pod=min((pod.key for pod in placed or gang.members["succeeded"]), default=None),
        message=gang.problem or None,
        earmarked_nodes=gang.earmarked_nodes,
        expected_start=None if gang.expected_start_us is None else format_time(gang.expected_start_us),
        domain=_common_ancestor(spread) if spread else None,
        spread=[Members(domain=path, members=spread[path]) for path in largest],
    )


def _common_ancestor(paths: Iterable[DomainPath]) -> DomainPath:
    levels = zip(*paths, strict=False)
    return tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels))
