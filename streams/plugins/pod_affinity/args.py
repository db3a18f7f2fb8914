"""The arguments of InterPodAffinity."""

from dataclasses import dataclass

from streams.plugins.shared.arguments import Field


@dataclass(frozen=True, slots=True)
class Args:
    hard_pod_affinity_weight: int
    ignore_preferred_terms_of_existing_pods: bool


def read_args(fields: Field) -> Args:
    return Args(
        hard_pod_affinity_weight=fields["hardPodAffinityWeight"].integer(1, least=0, most=100),
        ignore_preferred_terms_of_existing_pods=fields["ignorePreferredTermsOfExistingPods"].boolean(),
    )
