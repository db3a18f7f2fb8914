"""Whether a pod's tolerations let it onto a node with a taint."""

from collections.abc import Iterable
from typing import Protocol

from streams.model.base.selectors.objects import Requirement

CORDON_KEY = "node.kubernetes.io/unschedulable"  # a pod that tolerates this taint may go to a cordoned node


class TaintLike(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def value(self) -> str: ...
    @property
    def effect(self) -> str: ...


class TolerationLike(TaintLike, Protocol):
    @property
    def operator(self) -> str: ...


def tolerates(tolerations: Iterable[TolerationLike], taint: TaintLike) -> bool:
    return any(
        toleration.effect in ("", taint.effect) and toleration.key in ("", taint.key) and _accepts(toleration, taint)
        for toleration in tolerations
    )


def _accepts(toleration: TolerationLike, taint: TaintLike) -> bool:
    match toleration.operator:
        case "Exists" | "Gt" | "Lt" as operator:
            return Requirement(taint.key, operator, (toleration.value,)).accepts(taint.value)
    return toleration.value == taint.value
