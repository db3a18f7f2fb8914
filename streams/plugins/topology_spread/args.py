"""The arguments of PodTopologySpread."""

from dataclasses import dataclass

from streams.model.base import limits
from streams.model.kinds.pod.objects import SpreadConstraint
from streams.plugins.shared.arguments import INT32_MAX, Field, refuse_repeats

_INCLUSION_POLICIES = ("Honor", "Ignore")


@dataclass(frozen=True, slots=True)
class Args:
    default_constraints: tuple[SpreadConstraint, ...]  # without selectors; empty with system_defaults
    system_defaults: bool


def read_args(fields: Field) -> Args:
    items = fields["defaultConstraints"].at_most(limits.MOST_TERMS).items()
    constraints = tuple(map(_read_constraint, items))
    refuse_repeats(
        ((constraint.topology_key, constraint.hard), item)
        for constraint, item in zip(constraints, items, strict=True)
        if not (item["topologyKey"].faulty or item["whenUnsatisfiable"].faulty)
    )
    system_defaults = fields["defaultingType"].choice(("System", "List"), "System") == "System"
    if system_defaults and constraints:
        fields["defaultingType"].fault("must be List when there are defaultConstraints")
    return Args(default_constraints=constraints, system_defaults=system_defaults)


def _read_constraint(item: Field) -> SpreadConstraint:
    if item["labelSelector"].given:
        item["labelSelector"].fault("must be left out, as each pod's owner or Services supply the selector")
    item["matchLabelKeys"].texts()
    when_unsatisfiable = item["whenUnsatisfiable"].required().choice(("DoNotSchedule", "ScheduleAnyway"), "")
    return SpreadConstraint(
        topology_key=item["topologyKey"].required().text(),
        max_skew=item["maxSkew"].required().integer(1, least=1, most=INT32_MAX),
        hard=when_unsatisfiable == "DoNotSchedule",
        min_domains=item["minDomains"].integer(1, least=1, most=INT32_MAX),
        honor_affinity=item["nodeAffinityPolicy"].choice(_INCLUSION_POLICIES, "Honor") == "Honor",
        honor_taints=item["nodeTaintsPolicy"].choice(_INCLUSION_POLICIES, "Ignore") == "Honor",
    )
