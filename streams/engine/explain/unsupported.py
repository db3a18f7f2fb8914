"""What keeps a pod from moving to Moorline, however much room there is. Shadow mode and `audit` both say this."""

from streams.engine.groups.protocols import Grouper
from streams.engine.placement.checks import Refusal
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import PodState


def unsupported(placer: Placer, pod: PodState) -> list[Refusal]:
    """The pod has a profile. Every plugin is asked, since the first to refuse may only lack an object or room."""
    refusals = [rule.admit(pod) for rule in placer.views.rules(pod).admit]
    faults = [grouper.fault_of(pod) for grouper in placer.cluster.plugins.overriding(Grouper.fault_of)]
    lasting = [each for each in refusals if each and (each.wait_reason == "Unsupported" or each.beyond_limits)]
    return lasting + list(filter(None, faults))
