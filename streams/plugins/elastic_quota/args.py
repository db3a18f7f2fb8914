"""The arguments of ElasticQuota."""

from dataclasses import dataclass

from streams.model.base.objects import Amounts
from streams.model.base.quantity import parse_amount
from streams.model.base.times import SECOND_US
from streams.plugins.shared.arguments import Field

_MINUTE_US = 60 * SECOND_US


@dataclass(frozen=True, slots=True)
class FairShare:
    resource: str
    half_life_us: int
    period_us: int


@dataclass(frozen=True, slots=True)
class Args:
    enable_runtime_quota: bool
    enable_min_quota_scale: bool
    enable_check_parent_quota: bool
    default_quota_group_max: Amounts  # empty is unlimited
    system_quota_group_max: Amounts  # empty is unlimited
    disable_default_quota_preemption: bool
    monitor_all_quotas: bool
    delay_evict_time_us: int
    lend_idle_after_us: int | None  # None is never
    fair_share: FairShare | None


def read_args(fields: Field) -> Args:
    _check_unused(fields)
    return Args(
        enable_runtime_quota=fields["enableRuntimeQuota"].boolean(True),
        enable_min_quota_scale=fields["enableMinQuotaScale"].boolean(True),
        enable_check_parent_quota=fields["enableCheckParentQuota"].boolean(),
        default_quota_group_max=_read_amounts(fields["defaultQuotaGroupMax"]),
        system_quota_group_max=_read_amounts(fields["systemQuotaGroupMax"]),
        disable_default_quota_preemption=fields["disableDefaultQuotaPreemption"].boolean(True),
        monitor_all_quotas=fields["monitorAllQuotas"].boolean(),
        delay_evict_time_us=fields["delayEvictTime"].duration_us(120 * SECOND_US),
        lend_idle_after_us=fields["lendIdleAfter"].delay_us(300 * SECOND_US),
        fair_share=_read_fair_share(fields["fairShare"]) if fields["fairShare"].given else None,
    )


def _read_fair_share(fields: Field) -> FairShare:
    def at_least_a_minute(field: Field, default_us: int) -> int:
        if (duration_us := field.duration_us(default_us, signed=True)) < _MINUTE_US:
            field.fault("must be at least 1m")
        return duration_us

    return FairShare(
        resource=fields["resource"].required().text(),
        half_life_us=at_least_a_minute(fields["halfLife"], 168 * 60 * _MINUTE_US),
        period_us=at_least_a_minute(fields["period"], 5 * _MINUTE_US),
    )


def _check_unused(fields: Field) -> None:
    fields["revokePodInterval"].duration_us()
    fields["quotaGroupNamespace"].text()
    fields["enableQueueHint"].boolean()
    fields["quotaSnapshotUpdateInterval"].duration_us(signed=True)
    if fields["hookPlugins"].items():
        fields["hookPlugins"].warn("Moorline has no hook plugins; ignored")


def _read_amounts(field: Field) -> dict[str, int]:
    amounts = {}
    for resource, entry in field.entries().items():
        try:
            amounts[resource] = parse_amount(resource, entry.value)
        except ValueError:
            amounts[resource] = -1
        if amounts[resource] < 0:
            entry.fault("must be a quantity of 0 or more, such as 500m or 2Gi")
    return amounts
