"""What the world hears of quotas: QuotaStatus records, and the cleanup of series that are gone."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from streams.engine.cluster.cluster import Cluster
from streams.model.base.objects import Amounts
from streams.model.base.quantity import format_amount
from streams.model.base.times import SECOND_US
from streams.model.kinds.quota.objects import ElasticQuota
from streams.model.records import QuotaStatus, StatusOwner
from streams.plugins.elastic_quota.gauges import PAST_USE_GAUGE, SPEC_GAUGE, STATUS_GAUGE, place_labels
from streams.plugins.elastic_quota.queues import UNLIMITED, declared_max
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.tree import Tree

_NOTE = "quota-status"


class _Report(NamedTuple):
    spec: ElasticQuota
    problem: str
    amounts: list[tuple[str, int, int, int, int]]  # each resource with its request, used, runtime and guarantee
    past_use: int | None = None  # in unit-seconds

    def says_the_same(self, other: "_Report") -> bool:
        if (self.amounts, self.problem, self.past_use) != (other.amounts, other.problem, other.past_use):
            return False
        return self.spec is other.spec or _as_told(self.spec) == _as_told(other.spec)


def _as_told(spec: ElasticQuota) -> object:
    return spec.parent, spec.min, declared_max(spec), _owner(spec)


def _owner(spec: ElasticQuota) -> StatusOwner | UnsetType:
    """A built-in quota has none, whether or not an object sets its `max`."""
    name = spec.name.rpartition("/")[2]
    return StatusOwner(spec.api_version, spec.kind, spec.namespace, name, spec.uid) if spec.api_version else UNSET


def _read(quota: Quota) -> _Report:
    used, runtime, guarantee = quota.used, quota.runtime, quota.guarantee
    amounts = [
        (name, quota.request(name), used[name], runtime.get(name, UNLIMITED), guarantee.get(name, 0))
        for name in quota.resources()
    ]
    return _Report(quota.spec, quota.problem, amounts, quota.past_use and quota.past_use // SECOND_US)


def _formatted(amounts: Amounts) -> dict[str, str]:
    return {resource: format_amount(resource, amounts[resource]) for resource in sorted(amounts)}


def _status(report: _Report, last: QuotaStatus | None = None) -> QuotaStatus:
    """`last` was made from the same object, and lends it the text of what that declares."""
    spec = report.spec
    status = QuotaStatus(
        name=spec.name,
        parent=spec.parent,
        min=last.min if last else _formatted(spec.min),
        max=last.max if last else _formatted(declared_max(spec)),
        object=last.object if last else _owner(spec),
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
        if runtime != UNLIMITED:
            status.runtime[resource] = text if runtime == request else format_amount(resource, runtime)
    if report.problem:
        status.problem = report.problem
    if report.past_use is not None:
        status.past_use = str(report.past_use)
    return status


def quota_facts(quota: Quota) -> dict[str, Any]:
    status = _status(_read(quota))
    facts = {field: getattr(status, field) for field in ("name", "min", "max", "used", "runtime", "guarantee")}
    return facts if quota.past_use is None else facts | {"pastUse": status.past_use}


def _lost_series(old: _Report, new: _Report) -> list[dict[str, str]]:
    if old.spec is not new.spec and place_labels(old.spec) != place_labels(new.spec):
        return [place_labels(old.spec)]
    if old.spec is new.spec and (old.spec.api_version or len(old.amounts) <= 2):  # only a built-in quota can lose one
        return []
    kept = {amounts[0] for amounts in new.amounts}
    lost = [{"resource": amounts[0]} for amounts in old.amounts if amounts[0] not in kept]
    unpromised = (old.spec.min.keys() - new.spec.min.keys()) & kept
    lost += [{"resource": resource, "field": "min"} for resource in sorted(unpromised)]
    unbounded = {amounts[0] for amounts in new.amounts if amounts[3] == UNLIMITED}
    unbounded &= {amounts[0] for amounts in old.amounts if amounts[3] != UNLIMITED}
    unlimited = (declared_max(old.spec).keys() - declared_max(new.spec).keys()) & kept
    for resource in sorted(unlimited | unbounded):
        fields = [field for field, names in (("max", unlimited), ("runtime", unbounded)) if resource in names]
        lost += [{"resource": resource, "field": field} for field in fields]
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
    """What it last said follows from the rows, but for whether that named each quota's object."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._last: dict[str, _Report] = {}
        self._sent: dict[str, tuple[ElasticQuota, QuotaStatus]] = {}
        self._tree: Tree | None = None
        self.seen: dict[str, ElasticQuota] = {}  # in force at some moment since the last report, however briefly

    def assume_reported(self, tree: Tree) -> None:
        self._last = {name: _read(quota) for name, quota in tree.quotas.items() if tree.has_objects}
        if self._cluster.store.note(_NOTE):
            self._tree = tree
        else:  # an earlier release named none, and a binder could not write the status of a quota that stays as it is
            self._last = {
                name: last._replace(spec=replace(last.spec, api_version="")) for name, last in self._last.items()
            }

    def report(self, tree: Tree, changed: Iterable[Quota]) -> None:
        living = tree.quotas if tree.has_objects else {}
        if tree is self._tree and not self.seen:
            names = _with_ancestors(changed) & living.keys()
        else:
            names = {*living, *self._last, *self.seen}
            self._cluster.store.put_note(_NOTE, {"namesObjects": True} if living else None)
        for name in sorted(names):
            if name in living:
                self._report_living(living[name])
            else:
                last = self._last.pop(name, None)
                self._sent.pop(name, None)
                self._report_gone(last or _Report(self.seen[name], "", []))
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
            self._clean_up(quota.spec, _in_both_gauges(lost))
        if old and old.past_use is not None and new.past_use is None:
            self._clean_up(quota.spec, [{"__name__": PAST_USE_GAUGE}])

    def _report_gone(self, last: _Report) -> None:
        status = _status(_Report(last.spec, "", []))
        status.min, status.max, status.deleted = {}, {}, True
        self._cluster.send(status)
        of_past_use = [] if last.past_use is None else [{"__name__": PAST_USE_GAUGE}]
        self._clean_up(last.spec, _in_both_gauges([{}]) + of_past_use)

    def _clean_up(self, spec: ElasticQuota, lost: list[dict[str, str]]) -> None:
        series = [{"__name__": labels["__name__"], "name": spec.name} | labels for labels in lost]
        self._cluster.send_cleanup(spec.kind, spec.namespace, spec.name.rpartition("/")[2], series)


def _in_both_gauges(lost: list[dict[str, str]]) -> list[dict[str, str]]:
    return [{"__name__": gauge, **labels} for labels in lost for gauge in (STATUS_GAUGE, SPEC_GAUGE)]
