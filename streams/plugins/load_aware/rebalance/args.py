"""The arguments of LowNodeLoad."""

from collections.abc import Mapping
from dataclasses import dataclass

from streams.engine.state.entities import CRITICAL_PRIORITY
from streams.model.base.selectors.objects import LabelSelector
from streams.model.base.times import SECOND_US
from streams.plugins.shared.arguments import Field
from streams.plugins.shared.selector_arguments import read_label_selector

NAME = "LowNodeLoad"

_HIGH_THRESHOLDS = {"cpu": 65, "memory": 95}
_COOLDOWN_US = 30 * 60 * SECOND_US
_UNSUPPORTED = ("nodePools", "prodHighThresholds", "prodLowThresholds", "useDeviationThresholds")


@dataclass(frozen=True, slots=True)
class Args:
    high_thresholds: Mapping[str, int]  # in percent, in the order of the resources' names
    low_thresholds: Mapping[str, int]  # for the same resources
    consecutive_abnormalities: int
    node_metric_expiration_us: int
    paused: bool
    dry_run: bool
    node_selector: LabelSelector
    number_of_nodes: int
    pod_selectors: tuple[LabelSelector, ...]
    included_namespaces: frozenset[str]
    excluded_namespaces: frozenset[str]
    priority_threshold: int
    evict_local_storage_pods: bool
    ignore_pvc_pods: bool
    skip_check_expected_replicas: bool
    max_migrating_per_node: int
    max_migrating_per_workload: int
    max_evictions_per_minute: int
    cooldown_us: int


def read_args(fields: Field) -> Args:
    fields.ignore("nodeFit", "resourceWeights", "detectorCacheTimeout")
    fields["anomalyCondition"].ignore("timeout", "consecutiveNormalities")
    for name in _UNSUPPORTED:
        if fields[name].value:
            fields[name].fault("is not supported, and to ignore it would evict the wrong pods")
    high = fields["highThresholds"].integers(0, 100) or _HIGH_THRESHOLDS
    for resource, entry in fields["highThresholds"].entries().items():
        if resource not in _HIGH_THRESHOLDS:
            entry.warn("is neither cpu nor memory; it counts only on nodes that list it and report its usage")
    included, excluded = _read_namespaces(fields["evictableNamespaces"])
    return Args(
        high_thresholds=high,
        low_thresholds=_read_low_thresholds(fields["lowThresholds"], high, fields["highThresholds"]),
        consecutive_abnormalities=fields["anomalyCondition"]["consecutiveAbnormalities"].integer(5, least=1),
        node_metric_expiration_us=fields["nodeMetricExpirationSeconds"].integer(180, least=1) * SECOND_US,
        paused=fields["paused"].boolean(),
        dry_run=fields["dryRun"].boolean(),
        node_selector=read_label_selector(fields["nodeSelector"]),
        number_of_nodes=fields["numberOfNodes"].integer(least=0),
        pod_selectors=tuple(map(_read_pod_selector, fields["podSelectors"].items())),
        included_namespaces=included,
        excluded_namespaces=excluded,
        priority_threshold=fields["priorityThreshold"]["value"].integer(
            CRITICAL_PRIORITY, least=-(2**31), most=CRITICAL_PRIORITY
        ),
        evict_local_storage_pods=fields["evictLocalStoragePods"].boolean(),
        ignore_pvc_pods=fields["ignorePvcPods"].boolean(),
        skip_check_expected_replicas=fields["skipCheckExpectedReplicas"].boolean(),
        max_migrating_per_node=fields["maxMigratingPerNode"].integer(2, least=1),
        max_migrating_per_workload=fields["maxMigratingPerWorkload"].integer(1, least=1),
        max_evictions_per_minute=fields["maxEvictionsPerMinute"].integer(10, least=1),
        cooldown_us=fields["cooldown"].duration_us(_COOLDOWN_US),
    )


def _read_low_thresholds(field: Field, high: Mapping[str, int], high_field: Field) -> dict[str, int]:
    low = field.integers(0, 100)
    wrong_high = {resource for resource, entry in high_field.entries().items() if entry.faulty}
    for resource, percent in low.items():
        if resource not in high:
            field[resource].fault(f"needs highThresholds.{resource}")
        elif percent > high[resource] and resource not in wrong_high:
            field[resource].fault(f"must be at most highThresholds.{resource} ({high[resource]})")
    return {resource: min(low.get(resource, percent), percent) for resource, percent in high.items()}


def _read_namespaces(field: Field) -> tuple[frozenset[str], frozenset[str]]:
    included, excluded = frozenset(field["include"].texts()), frozenset(field["exclude"].texts())
    if included and excluded:
        field.fault("must have include or exclude, not both")
    return included, excluded


def _read_pod_selector(item: Field) -> LabelSelector:
    item["name"].text()
    return read_label_selector(item["selector"].required())
