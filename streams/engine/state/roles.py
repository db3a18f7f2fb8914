"""What all roles share, the role that hears of changes, and a cluster's list of plugins.

A role is a small interface that one part of the engine calls, and it is defined beside that part. Its methods have
defaults, and the engine calls only the plugins that override one.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Concatenate, TypeVar

from streams.engine.state.entities import NodeState, PodState


class Role:
    name: ClassVar[str]  # the plugin's, as a configuration spells it
    # With these, the plugin is asked nothing until the cluster has an object of such a kind or a pod that uses devices,
    # and then hears of the pods on nodes. So other clusters pay nothing for it. It must make no difference until then.
    dormant_without: ClassVar[tuple[str, ...]] = ()
    is_dormant = False  # a plugin that no profile has switched on sets it too, and is never roused


AnyRole = TypeVar("AnyRole", bound=Role)


class Listener(Role):
    """Hears of changes. An updated pod is released and removed in its old form, then added and assigned."""

    watches: ClassVar[tuple[str, ...]] = ()  # the kinds that `on_object` hears of
    # A preemption supposes that victims are gone and nominees are there. False keeps such moves from the plugin:
    # it follows real load. Only such a plugin hears of a pod that is bound, or starts, where it already counts.
    hears_suppositions: ClassVar[bool] = True

    def on_object(self, old: Any, new: Any) -> None:
        """An object came (`old` is None), changed or went (`new` is None)."""

    def on_add(self, pod: PodState) -> None:
        pass

    def on_remove(self, pod: PodState) -> None:
        pass

    def on_assign(self, pod: PodState, node: NodeState) -> None:
        """The pod starts to count on the node, perhaps on trial. An unknown node has no slot."""

    def on_release(self, pod: PodState, node: NodeState) -> None:
        pass

    def on_supposed(self, pod: PodState, node: NodeState, sign: int) -> None:
        """Without `hears_suppositions`: a pod that really is on the node is supposed gone (-1), or back (1)."""

    def on_nomination(self, pod: PodState, sign: int) -> None:
        """The pod's nomination starts (1) or stops (-1) counting."""

    def on_time(self) -> None:
        """The clock has moved. Called before a batch's events."""


class Plugins:
    """In the order in which they are asked."""

    def __init__(self, plugins: Iterable[Role] = ()) -> None:
        self._plugins = list(plugins)
        self._overriding: dict[Callable[..., object], list[Any]] = {}
        self.position = {plugin.name: position for position, plugin in enumerate(self._plugins)}
        self.rousing_kinds = {kind for each in self._plugins if each.is_dormant for kind in each.dormant_without}
        self._sort_counting()

    def _sort_counting(self) -> None:
        """Those that count pods on nodes: all of them, those that hear of suppositions, and the others."""
        self.counting = self.overriding(Listener.on_assign)
        self.counting_suppositions = [plugin for plugin in self.counting if plugin.hears_suppositions]
        self.counting_load = [plugin for plugin in self.counting if not plugin.hears_suppositions]

    def __iter__(self) -> Iterator[Role]:
        return iter(self._plugins)

    def rouse(self) -> list[Role]:
        """Puts the dormant plugins into every kept list, and returns them."""
        roused = [plugin for plugin in self._plugins if plugin.is_dormant and plugin.dormant_without]
        for plugin in roused:
            plugin.is_dormant = False
        for method, kept in self._overriding.items():
            kept[:] = self._find_overriding(method)
        self.rousing_kinds = set()
        self._sort_counting()
        return roused

    def overriding(self, method: Callable[Concatenate[AnyRole, ...], object]) -> list[AnyRole]:
        """Given a role's method, such as `Rule.admit`. The list is kept, so do not change it."""
        if method not in self._overriding:
            self._overriding[method] = self._find_overriding(method)
        return self._overriding[method]

    def _find_overriding(self, method: Callable[..., object]) -> list[Any]:
        awake = (plugin for plugin in self._plugins if not plugin.is_dormant)
        return [plugin for plugin in awake if getattr(type(plugin), method.__name__, method) is not method]
