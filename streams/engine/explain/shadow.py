"""Shadow mode: Moorline places nothing, and says what it thinks of each node that another scheduler chose."""

from msgspec import UNSET

from streams.engine.explain.unsupported import unsupported
from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.model.base.markings import ignored_keys
from streams.model.kinds.pod.objects import Pod
from streams.model.kinds.pod.read import POD
from streams.model.records import Verdict


def judge(placer: Placer, pod: PodState, actual: NodeState) -> Verdict:
    """The pod does not count on the node yet. It is judged alone, by the first profile if it names none."""
    profile_before, pod.profile = pod.profile, pod.profile or placer.cluster.policy.profiles[0]
    try:
        refusal, assessment = placer.admit(pod), placer.assess(pod)
        lasting = unsupported(placer, pod)
        rejected_by = [each.plugin for each in (refusal, *lasting) if each]
        rejected_by += assessment.rejected_by(actual) if actual.object else ["NodeName"]
        winner = None if refusal or lasting else assessment.winner
        return Verdict(
            pod=pod.reference,
            actual=actual.name,
            feasible=not rejected_by,
            rejected_by=list(dict.fromkeys(rejected_by)),
            rank=None if rejected_by else assessment.rank(actual),
            node=winner.name if winner else None,
            unsupported=[each.message for each in lasting] or UNSET,
            ignored=_ignored_markings(pod.object) or UNSET,
        )
    finally:
        pod.profile = profile_before


def _ignored_markings(pod: Pod) -> list[str]:
    labels = [f"label {key}" for key in ignored_keys(pod.identity.labels, POD.labels)]
    return labels + [f"annotation {key}" for key in pod.shape.ignored_annotations]
