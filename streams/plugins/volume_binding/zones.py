"""The nodes that a volume's zone and region labels rule out."""

from streams.engine.base.columns import Mask
from streams.engine.state.nodes import NodeTable
from streams.model.base.selectors.objects import Requirement
from streams.plugins.shared.matching import nodes_with_labels

_CURRENT_TWIN = {
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}


def nodes_outside(nodes: NodeTable, zones: tuple[tuple[str, tuple[str, ...]], ...]) -> Mask:
    def having(*requirements: Requirement) -> Mask:
        return nodes_with_labels(nodes, requirements)

    inside = nodes.present.copy()
    for key, values in zones:
        fits = having(Requirement(key, "In", values))
        if key in _CURRENT_TWIN:
            fits |= having(Requirement(key, "DoesNotExist"), Requirement(_CURRENT_TWIN[key], "In", values))
        inside &= fits
    unzoned = having(*(Requirement(key, "DoesNotExist") for key in (*_CURRENT_TWIN, *_CURRENT_TWIN.values())))
    return ~(inside | unzoned)
