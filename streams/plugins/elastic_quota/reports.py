"""What the world hears of quotas: QuotaStatus records, gauges, and the cleanup of series that are gone."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from streams.engine.base.step import Gauge, Sample
from streams.engine.cluster.cluster import Cluster
from streams.model.base.objects import Amounts
from streams.model.base.quantity import format_amount
from streams.model.kinds.quota.objects import ElasticQuota
from streams.model.records import QuotaStatus
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.tree import Tree

STATUS_GAUGE = "scheduler_elastic_quota_status"
SPEC_GAUGE = "scheduler_elastic_quota_spec"

_GAUGE_LABELS = ("name", "resource", "tree", "is_parent", "parent", "field")


class _Report(NamedTuple):
    spec: ElasticQuota
    problem: str
    amounts: list[tuple[str, int, int, int, int]]  # each resource with its request, used, runtime and guarantee

    def says_the_same(self, other: "_Report") -> bool:
        if (self.amounts, self.problem) != (other.amounts, other.problem):
            return False
        mine, theirs = self.spec, other.spec
        return mine is theirs or (mine.parent, mine.min, mine.max) == (theirs.parent, theirs.min, theirs.max)


def _read(quota: Quota) -> _Report:
    used, runtime, guarantee = quota.used, quota.runtime, quota.guarantee
    amounts = [
        (name, quota.request(name), used[name], runtime.get(name, -1), guarantee.get(name, 0))
        for name in quota.resources()
    ]
    return _Report(quota.spec, quota.problem, amounts)


def _formatted(amounts: Amounts) -> dict[str, str]:
    return {resource: format_amount(resource, amounts[resource]) for resource in sorted(amounts)}


def _status(report: _Report, last: QuotaStatus | None = None) -> QuotaStatus:
    """`last` was made from the same object, and lends it the text of what that declares."""
    spec = report.spec
    status = QuotaStatus(
        name=spec.name,
        parent=spec.parent,
        min=last.min if last else _formatted(spec.min),
        max=last.max if last else _formatted(spec.max),
        request={},
        used={},
        runtime={},
        guarantee={},
    )
    for resource, request, used, runtime, guarantee in report.amounts:
        # A quota that has all that it asks for has the same amount three times.
        text = status.request[resource] = format_amount(resource, request)
        status.used[resource] = text if used == request else format_amount(resource, used)
        status.guarantee[resource] = format_amount(resource, guarantee)
        if runtime >= 0:  # else a built-in quota has no limit on it
            status.runtime[resource] = text if runtime == request else format_amount(resource, runtime)
    if report.problem:
        status.problem = report.problem
    return status


def quota_facts(quota: Quota) -> dict[str, Any]:
    status = _status(_read(quota))
    return {field: getattr(status, field) for field in ("name", "min", "max", "used", "runtime", "guarantee")}


def _place_labels(spec: ElasticQuota) -> dict[str, str]:
    return {"parent": spec.parent, "is_parent": str(spec.is_parent).lower()}


def _lost_series(old: _Report, new: _Report) -> list[dict[str, str]]:
    if old.spec is not new.spec and _place_labels(old.spec) != _place_labels(new.spec):
        return [_place_labels(old.spec)]
    if old.spec is new.spec and len(old.amounts) <= 2:  # only a built-in quota loses a resource with no new object
        return []
    kept = {amounts[0] for amounts in new.amounts}
    lost = [{"resource": amounts[0]} for amounts in old.amounts if amounts[0] not in kept]
    unpromised = (old.spec.min.keys() - new.spec.min.keys()) & kept
    lost += [{"resource": resource, "field": "min"} for resource in sorted(unpromised)]
    for resource in sorted((old.spec.max.keys() - new.spec.max.keys()) & kept):
        lost += [{"resource": resource, "field": field} for field in ("max", "runtime")]
    return lost


def _with_ancestors(quotas: Iterable[Quota]) -> set[str]:
    names: set[str] = set()
    for leaf in quotas:
        quota: Quota | None = leaf
        while quota and quota.name not in names:
            names.add(quota.name)
            quota = quota.parent
    return names


class Reporter:
    """What it last said follows from the rows, so it needs none of its own."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._last: dict[str, _Report] = {}
        self._sent: dict[str, tuple[ElasticQuota, QuotaStatus]] = {}
        self._tree: Tree | None = None
        self.seen: dict[str, ElasticQuota] = {}  # in force at some moment since the last report, however briefly

    def assume_reported(self, tree: Tree) -> None:
        self._tree = tree
        self._last = {name: _read(quota) for name, quota in tree.quotas.items() if tree.has_objects}

    def report(self, tree: Tree, changed: Iterable[Quota]) -> None:
        living = tree.quotas if tree.has_objects else {}
        if tree is self._tree and not self.seen:
            names = _with_ancestors(changed) & living.keys()
        else:
            names = {*living, *self._last, *self.seen}
        for name in sorted(names):
            if name in living:
                self._report_living(living[name])
            else:
                last = self._last.pop(name, None)
                self._sent.pop(name, None)
                self._report_gone(self.seen[name] if last is None else last.spec)
        self._tree = tree
        self.seen.clear()

    def _report_living(self, quota: Quota) -> None:
        old, new = self._last.get(quota.name), _read(quota)
        self._last[quota.name] = new
        if old is None or not new.says_the_same(old):
            sent = self._sent.get(quota.name)
            status = _status(new, sent[1] if sent and sent[0] is quota.spec else None)
            self._sent[quota.name] = quota.spec, status
            self._cluster.send(status)
        if old and (lost := _lost_series(old, new)):
            self._clean_up(quota.spec, lost)

    def _report_gone(self, spec: ElasticQuota) -> None:
        status = _status(_Report(spec, "", []))
        status.min, status.max, status.deleted = {}, {}, True
        self._cluster.send(status)
        self._clean_up(spec, [{}])

    def _clean_up(self, spec: ElasticQuota, lost: list[dict[str, str]]) -> None:
        series = [
            {"__name__": gauge, "name": spec.name, **labels} for labels in lost for gauge in (STATUS_GAUGE, SPEC_GAUGE)
        ]
        self._cluster.send_cleanup(ElasticQuota.kind, spec.namespace, spec.name.rpartition("/")[2], series)


def _declared(quota: Quota, resource: str) -> Iterator[tuple[str, int]]:
    for field, amounts in (("min", quota.spec.min), ("max", quota.spec.max), ("sharedWeight", quota.spec.weights)):
        if resource in amounts:
            yield field, amounts[resource]


def _counted(quota: Quota, resource: str) -> Iterator[tuple[str, int]]:
    yield "used", quota.used[resource]
    yield "request", quota.request(resource)
    yield "child-request", quota.sums["requested"][resource]
    yield "non-preemptible-used", quota.sums["pinned_used"][resource]
    yield "non-preemptible-request", quota.sums["pinned_requested"][resource]
    if resource in quota.runtime:
        yield "runtime", quota.runtime[resource]


def quota_gauges(tree: Tree) -> list[Gauge]:
    status: list[Sample] = []
    declared: list[Sample] = []
    for quota in tree.quotas.values() if tree.has_objects else ():
        place = _place_labels(quota.spec)
        for resource in quota.resources():
            labels = (quota.name, resource, "", place["is_parent"], place["parent"])
            samples = [((*labels, field), float(amount)) for field, amount in _declared(quota, resource)]
            declared.extend(samples)
            status.extend(samples)
            status.extend(((*labels, field), float(amount)) for field, amount in _counted(quota, resource))
    return [
        Gauge(STATUS_GAUGE, "A quota's amounts, with cpu in millicores.", _GAUGE_LABELS, status),
        Gauge(SPEC_GAUGE, "A quota's declared amounts, with cpu in millicores.", _GAUGE_LABELS, declared),
    ]
