"""Splits a gang's members by its `subGroupPolicy`."""

from collections import Counter
from collections.abc import Sequence

from streams.engine.groups.protocols import Partition
from streams.engine.placement.checks import Refusal
from streams.engine.state.entities import PodState
from streams.model.kinds.gang.objects import Partitioning
from streams.plugins.coscheduling.gang import NAME, Gang, member_order
from streams.plugins.coscheduling.need import Shortfalls

_Key = tuple[int, tuple[str, ...]]  # the policy's place, and the values of its label keys


def _key_of(pod: PodState, policies: Sequence[Partitioning]) -> _Key | None:
    labels = pod.object.identity.labels
    for place, policy in enumerate(policies):
        values = tuple(labels.get(key, "") for key in policy.label_keys)
        if all(values) and (policy.selector is None or policy.selector.matches(labels)):
            return place, values
    return None


def _split(pods: Sequence[PodState], policies: Sequence[Partitioning]) -> dict[_Key, list[PodState]]:
    parts: dict[_Key, list[PodState]] = {}
    for pod in pods:
        if key := _key_of(pod, policies):
            parts.setdefault(key, []).append(pod)
    return parts


def add_partitions(
    shortfalls: Shortfalls, gang: Gang, counted: Sequence[PodState], *, has_minimums: bool
) -> dict[PodState, Refusal]:
    """Returns the pending members whose partition could not be ready even with all of them placed."""
    assert gang.definition is not None
    policies = gang.definition.partitionings
    counts = Counter({key: len(pods) for key, pods in _split(counted, policies).items()})
    placed = _split(gang.placed, policies)
    if has_minimums:
        for place, policy in enumerate(policies):
            ready = sum(key[0] == place and count >= policy.size for key, count in counts.items())
            shortfalls.policies[gang.name, place] = policy.min_ready - ready
    left_out: dict[PodState, Refusal] = {}
    for key, pending in _split(sorted(gang.by_state["pending"], key=member_order), policies).items():
        place, values = key
        policy = policies[place]
        title = f"gang {gang.name}: partition {'/'.join((policy.name or str(place), *values))}"
        lacks = policy.size - counts[key] if has_minimums else 0
        if lacks > len(pending):
            refusal = Refusal(
                NAME, f"{title} has {counts[key] + len(pending)} of {policy.size} members", wait_reason="WaitingForGang"
            )
            left_out |= dict.fromkeys(pending, refusal)
            continue
        unready = Refusal(NAME, f"{title} has no room for {policy.size} members", resolvable=True)
        partition = Partition(pending, placed.get(key, []), policy.topology, unready)
        shortfalls.partitions[partition] = lacks
        shortfalls.policy_of[partition] = gang.name, place
        shortfalls.partition_of |= dict.fromkeys(pending, partition)
    return left_out
