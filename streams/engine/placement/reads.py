"""What rules may read of a pod in the checks that pods share, and so which pods can share them."""

from collections.abc import Callable, Collection, Hashable, Iterable
from operator import attrgetter
from typing import Any, cast

from msgspec.structs import fields

from streams.engine.placement.rule import Rule
from streams.engine.state.entities import PodState
from streams.model.base.objects import Amounts
from streams.model.kinds.pod.objects import Shape

_AMOUNT_FIELDS = frozenset(field.name for field in fields(Shape) if field.type == Amounts)


def reads_amounts(rule: Rule) -> bool:
    """Such a rule is asked again for each size of pod. Pods of all sizes share the answers of the others."""
    return not _AMOUNT_FIELDS.isdisjoint(rule.reads)


def key_reader(rules: Iterable[Rule]) -> Callable[[PodState], Hashable]:
    """Its result is equal for two pods if none of these rules can tell them apart."""
    names = {name for rule in rules for name in rule.reads}
    read_plain = attrgetter("profile", *map(_path, sorted(names - _AMOUNT_FIELDS)))
    amounts = [attrgetter(name) for name in sorted(names & _AMOUNT_FIELDS)]

    def read_key(pod: PodState) -> Hashable:
        shape, key, last = pod.object.shape, [read_plain(pod)], None
        for read in amounts:  # they are mostly equal, and comparing them is quicker than hashing them
            key.append((these := read(shape)) == last or tuple(these.items()))
            last = these
        return tuple(key)

    return read_key


def as_declared(pod: PodState, rule: Rule) -> PodState:
    """A stand-in that raises if the rule reads more than it declared, rather than let it answer for another pod."""
    paths = {"profile", "own_profile", *map(_path, rule.reads)}
    return cast(PodState, _Guard(pod, "", paths, rule.name))


def _path(field_name: str) -> str:
    return field_name if field_name == "priority" else f"object.shape.{field_name}"


class _Guard:
    __slots__ = ("_allowed", "_plugin", "_prefix", "_target")

    def __init__(self, target: object, prefix: str, allowed: Collection[str], plugin: str) -> None:
        self._target, self._prefix, self._allowed, self._plugin = target, prefix, allowed, plugin

    def __getattr__(self, name: str) -> Any:
        path = self._prefix + name
        if path in self._allowed:
            return getattr(self._target, name)
        if path in ("object", "object.shape"):
            return _Guard(getattr(self._target, name), f"{path}.", self._allowed, self._plugin)
        raise TypeError(f"{self._plugin} read pod.{path} in a local filter or scorer, but its `reads` does not list it")
