"""The arguments of LoadAwareScheduling."""

from collections.abc import Mapping
from dataclasses import dataclass

from streams.model.base import limits
from streams.plugins.shared.arguments import Field

AGGREGATION_TYPES = ("avg", "p50", "p90", "p95", "p99")

_ESTIMATOR = "defaultEstimator"
_USAGE_THRESHOLDS = {"cpu": 65, "memory": 95}
_RESOURCE_WEIGHTS = {"cpu": 1, "memory": 1}
_SCALING_FACTORS = {"cpu": 85, "memory": 70}


@dataclass(frozen=True, slots=True)
class Aggregated:
    """An empty type is none."""

    usage_thresholds: Mapping[str, int]
    usage_aggregation_type: str
    usage_aggregated_duration_us: int
    score_aggregation_type: str
    score_aggregated_duration_us: int


@dataclass(frozen=True, slots=True)
class Args:
    node_metric_expiration_seconds: int
    enable_schedule_when_node_metrics_expired: bool
    filter_expired_node_metrics: bool
    usage_thresholds: Mapping[str, int]
    prod_usage_thresholds: Mapping[str, int]
    prod_usage_include_sys: bool
    score_according_prod_usage: bool
    resource_weights: Mapping[str, int]
    dominant_resource_weight: int
    estimated_scaling_factors: Mapping[str, int]
    estimated_seconds_after_pod_scheduled: int  # 0 is off
    estimated_seconds_after_initialized: int  # 0 is off
    allow_customize_estimation: bool
    ignore_thresholds_after_us: int | None  # None is never
    supported_resources: tuple[str, ...]
    aggregated: Aggregated

    @property
    def tracked_resources(self) -> tuple[str, ...]:
        """cpu, memory and every resource that an argument names, sorted."""
        named = (
            *self.usage_thresholds,
            *self.prod_usage_thresholds,
            *self.resource_weights,
            *self.estimated_scaling_factors,
            *self.supported_resources,
            *self.aggregated.usage_thresholds,
        )
        return tuple(sorted({"cpu", "memory", *named}))


def read_args(fields: Field) -> Args:
    if fields["estimator"].text(_ESTIMATOR) != _ESTIMATOR:
        fields["estimator"].warn(f"there is no estimator {fields['estimator'].value!r}; using {_ESTIMATOR}")
    dominant_weight = fields["dominantResourceWeight"].integer(least=0, most=100)
    weights = fields["resourceWeights"].integers(1, 100) or ({} if dominant_weight else _RESOURCE_WEIGHTS)
    return Args(
        node_metric_expiration_seconds=fields["nodeMetricExpirationSeconds"].integer(180, least=1),
        enable_schedule_when_node_metrics_expired=fields["enableScheduleWhenNodeMetricsExpired"].boolean(True),
        filter_expired_node_metrics=fields["filterExpiredNodeMetrics"].boolean(True),
        usage_thresholds=fields["usageThresholds"].integers(0, 100) or _USAGE_THRESHOLDS,
        prod_usage_thresholds=fields["prodUsageThresholds"].integers(0, 100),
        prod_usage_include_sys=fields["prodUsageIncludeSys"].boolean(),
        score_according_prod_usage=fields["scoreAccordingProdUsage"].boolean(),
        resource_weights=weights,
        dominant_resource_weight=dominant_weight,
        estimated_scaling_factors=_read_scaling_factors(fields["estimatedScalingFactors"], weights),
        estimated_seconds_after_pod_scheduled=max(0, fields["estimatedSecondsAfterPodScheduled"].integer()),
        estimated_seconds_after_initialized=max(0, fields["estimatedSecondsAfterInitialized"].integer()),
        allow_customize_estimation=fields["allowCustomizeEstimation"].boolean(),
        ignore_thresholds_after_us=fields["ignoreThresholdsAfter"].delay_us(None),
        supported_resources=fields["supportedResources"].at_most(limits.MOST_RESOURCE_NAMES).texts(),
        aggregated=_read_aggregated(fields["aggregated"]),
    )


def _read_scaling_factors(field: Field, weights: Mapping[str, int]) -> dict[str, int]:
    factors = _SCALING_FACTORS | field.integers(1, 100)
    for resource in weights:
        if resource not in factors:
            field[resource].fault("is required for a resource in resourceWeights")
    return factors


def _read_aggregated(fields: Field) -> Aggregated:
    thresholds, usage_type = fields["usageThresholds"], fields["usageAggregationType"]
    if thresholds.value and not usage_type.value:
        thresholds.warn("has no effect without usageAggregationType")
    if usage_type.value and not thresholds.value:
        usage_type.warn("has no effect without usageThresholds")
    return Aggregated(
        usage_thresholds=thresholds.integers(0, 100),
        usage_aggregation_type=usage_type.choice(AGGREGATION_TYPES, ""),
        usage_aggregated_duration_us=fields["usageAggregatedDuration"].duration_us(),
        score_aggregation_type=fields["scoreAggregationType"].choice(AGGREGATION_TYPES, ""),
        score_aggregated_duration_us=fields["scoreAggregatedDuration"].duration_us(),
    )
