"""A pod's ResourceClaims."""

from streams.engine.cluster.cluster import Cluster
from streams.model.kinds.dra.objects import ResourceClaim
from streams.model.kinds.pod.objects import Shape


def resource_claim_keys(shape: Shape) -> list[str]:
    return [f"{shape.namespace}/{claim.name}" for claim in shape.resource_claims if claim.name]


def known_resource_claims(cluster: Cluster, shape: Shape) -> list[ResourceClaim]:
    known = cluster.all(ResourceClaim)
    return [known[key] for key in resource_claim_keys(shape) if key in known]
