"""Shadow mode: Moorline places nothing, and says what it thinks of each node that another scheduler chose."""

from streams.engine.placement.placer import Placer
from streams.engine.state.entities import NodeState, PodState
from streams.model.records import Verdict


def judge(placer: Placer, pod: PodState, actual: NodeState) -> Verdict:
    """The pod does not count on the node yet. It is judged alone, by the first profile if it names none."""
    profile_before, pod.profile = pod.profile, pod.profile or placer.cluster.policy.profiles[0]
    try:
        refusal, assessment = placer.admit(pod), placer.assess(pod)
        rejected_by = [refusal.plugin] if refusal else []
        rejected_by += assessment.rejected_by(actual) if actual.object else ["NodeName"]
        winner = None if refusal else assessment.winner
        return Verdict(
            pod=pod.reference,
            actual=actual.name,
            feasible=not rejected_by,
            rejected_by=list(dict.fromkeys(rejected_by)),
            rank=None if rejected_by else assessment.rank(actual),
            node=winner.name if winner else None,
        )
    finally:
        pod.profile = profile_before
