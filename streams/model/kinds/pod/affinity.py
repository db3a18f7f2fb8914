"""Compiles what a pod asks of other pods: affinity, anti-affinity and spread constraints."""

from collections.abc import Iterable

from streams.model.base.selectors.objects import Labels, Requirement
from streams.model.base.selectors.read import build_label_selector
from streams.model.kinds.pod import wire
from streams.model.kinds.pod.objects import AffinityTerm, PodAffinity, SpreadConstraint


def build_spread_constraint(constraint: wire.TopologySpreadConstraint, labels: Labels) -> SpreadConstraint:
    return SpreadConstraint(
        topology_key=constraint.topology_key,
        max_skew=constraint.max_skew,
        hard=constraint.when_unsatisfiable == "DoNotSchedule",
        selector=build_label_selector(constraint.label_selector, _require_keys(labels, constraint.match_label_keys)),
        min_domains=constraint.min_domains,
        honor_affinity=constraint.node_affinity_policy == "Honor",
        honor_taints=constraint.node_taints_policy == "Honor",
    )


def build_pod_affinity(affinity: wire.Affinity, namespace: str, labels: Labels) -> PodAffinity | None:
    """None if the pod has no term about other pods."""
    near, apart = affinity.pod_affinity, affinity.pod_anti_affinity
    if not (near.required or near.preferred or apart.required or apart.preferred):
        return None
    return PodAffinity(
        required=tuple(_build_affinity_term(term, namespace, labels) for term in near.required),
        required_anti=tuple(_build_affinity_term(term, namespace, labels) for term in apart.required),
        preferred=tuple(
            (sign * term.weight, _build_affinity_term(term.pod_affinity_term, namespace, labels))
            for sign, side in ((1, near), (-1, apart))
            for term in side.preferred
        ),
    )


def find_label_keys(affinity: wire.Affinity | None, spread: Iterable[wire.TopologySpreadConstraint]) -> list[str]:
    """The pod's own labels that its selectors take values from."""
    keys = [key for constraint in spread for key in constraint.match_label_keys]
    for side in (affinity.pod_affinity, affinity.pod_anti_affinity) if affinity else ():
        for term in (*side.required, *[weighted.pod_affinity_term for weighted in side.preferred]):
            keys += term.match_label_keys + term.mismatch_label_keys
    return keys


def _build_affinity_term(term: wire.PodAffinityTerm, namespace: str, labels: Labels) -> AffinityTerm:
    further = _require_keys(labels, term.match_label_keys, term.mismatch_label_keys)
    return AffinityTerm(
        topology_key=term.topology_key,
        selector=build_label_selector(term.label_selector, further),
        namespaces=term.namespaces if term.namespaces or term.namespace_selector is not None else (namespace,),
        namespace_selector=build_label_selector(term.namespace_selector),
    )


def _require_keys(labels: Labels, same: Iterable[str], different: Iterable[str] = ()) -> tuple[Requirement, ...]:
    return (
        *[Requirement(key, "In", (labels[key],)) for key in same if key in labels],
        *[Requirement(key, "NotIn", (labels[key],)) for key in different if key in labels],
    )
