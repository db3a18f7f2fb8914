"""Load under another policy: what a pod was reported to use goes with it, and the rest stays on its node."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.model.base.objects import Amounts
from streams.model.kinds.node.objects import PodUsage, Report
from streams.replay.diff.life import Life

_ESTIMATED = ("cpu", "memory")


class Usages:
    """What each pod used in the history."""

    def __init__(self) -> None:
        self._sums: defaultdict[Life, Counter[str]] = defaultdict(Counter)
        self._reports: Counter[Life] = Counter()
        self._not_prod: set[Life] = set()
        self._all_used: Counter[str] = Counter()
        self._all_requested: Counter[str] = Counter()

    def split(self, report: Report, cluster: Cluster, lives: Mapping[str, Life]) -> dict[Life, Amounts]:
        """Each pod's part of a recorded report. It is also remembered, for `typical`."""
        if report.pods:
            shares = {lives[key]: entry.usage for key, entry in report.pods.items() if key in lives}
            self._not_prod.update(lives[key] for key, entry in report.pods.items() if key in lives and not entry.prod)
        else:
            shares = _split_by_requests(report, [lives[key] for key in _running_by_then(report, cluster)])
        for life, usage in shares.items():
            self._sums[life].update(usage)
            self._reports[life] += 1
            self._all_used.update(usage)
            self._all_requested.update(life.pod.shape.requests)
        return shares

    def is_known(self, life: Life) -> bool:
        return life in self._reports

    def typical(self, life: Life) -> PodUsage:
        """Its mean. One that no report shows uses as much of its requests as the others did of theirs."""
        if self.is_known(life):
            usage = {resource: total // self._reports[life] for resource, total in self._sums[life].items()}
        else:
            usage = {each: round(life.pod.shape.requests.get(each, 0) * self._used_ratio(each)) for each in _ESTIMATED}
        return PodUsage(usage, life not in self._not_prod)

    def _used_ratio(self, resource: str) -> float:
        return self._all_used[resource] / self._all_requested[resource] if self._all_requested[resource] else 1.0


def _running_by_then(report: Report, cluster: Cluster) -> list[str]:
    node = cluster.nodes.by_name.get(report.name)
    pods = node.pods.values() if node else ()
    return [state.key for state in pods if state.object.node_name and state.load_time_us <= (report.updated_us or 0)]


def _split_by_requests(report: Report, lives: list[Life]) -> dict[Life, Amounts]:
    """For a report that lists no pods, as metrics-server's never do."""
    shares: dict[Life, dict[str, int]] = {life: {} for life in lives} if report.usage else {}
    for resource, used in (report.usage or {}).items():
        weights = [life.pod.shape.padded_requests.get(resource, 0) for life in lives]
        by_pods, total = max(0, used - report.system_usage.get(resource, 0)), max(1, sum(weights))
        for life, weight in zip(lives, weights, strict=True):
            shares[life][resource] = by_pods * weight // total
    return dict(shares)


def move_usage(report: Report, gone: Mapping[str, Amounts], come: Mapping[str, PodUsage]) -> Report:
    """The report without the pods in `gone`, and with those in `come`. Both are by key."""
    if report.usage is None or not (gone or come):
        return report
    change = _total(entry.usage for entry in come.values())
    change.subtract(_total(gone.values()))

    def moved(amounts: Amounts) -> Amounts:
        return {resource: max(0, amount + change[resource]) for resource, amount in amounts.items()}

    staying = {key: entry for key, entry in report.pods.items() if key not in gone}
    return replace(
        report,
        usage=moved(report.usage),
        aggregates={kind: moved(amounts) for kind, amounts in report.aggregates.items()},
        pods={} if report.from_metrics_server else staying | dict(come),
    )


def _total(amounts: Iterable[Amounts]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in amounts:
        total.update(each)
    return total
