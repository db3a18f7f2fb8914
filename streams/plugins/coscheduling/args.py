"""The arguments of Coscheduling."""

from dataclasses import dataclass

from streams.plugins.shared.arguments import INT32_MAX, Field

MATCH_POLICIES = ("once-satisfied", "only-waiting", "waiting-and-running")


@dataclass(frozen=True, slots=True)
class Args:
    default_match_policy: str
    enable_preemption: bool
    hold_room_after_seconds: int
    gang_aware_victims: bool
    evict_short_gang_after_seconds: int


def read_args(fields: Field) -> Args:
    _check_unused(fields)
    return Args(
        default_match_policy=fields["defaultMatchPolicy"].choice(MATCH_POLICIES, "once-satisfied"),
        enable_preemption=fields["enablePreemption"].boolean(),
        hold_room_after_seconds=fields["holdRoomAfterSeconds"].integer(3600, least=0),
        gang_aware_victims=fields["gangAwareVictims"].boolean(True),
        evict_short_gang_after_seconds=fields["evictShortGangAfterSeconds"].integer(least=0, most=INT32_MAX),
    )


def _check_unused(fields: Field) -> None:
    fields["defaultTimeout"].duration_us()
    fields["controllerWorkers"].integer(least=1)
    fields["permitWaitingTimeSeconds"].integer(least=0)
    fields["podGroupBackoffSeconds"].integer(least=0)
    fields["podGroupRejectPercentage"].integer(least=0, most=100)
    fields["skipCheckScheduleCycle"].boolean()
    fields["awareNetworkTopology"].boolean()
