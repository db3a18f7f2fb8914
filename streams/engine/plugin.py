"""A plugin's life. What else it hears and answers comes from the roles that it inherits beside `Plugin`.

A cluster has one instance of each plugin. It is made anew on a restore and on a change of policy: its constructor
reads the cluster's objects, and it then hears of every pod. State that cannot be worked out that way belongs in a
note (`cluster.store.put_note`).
"""

from collections.abc import Iterable
from typing import Any, Self

from streams.engine.base.step import Gauge
from streams.engine.cluster.allocator import Allocator
from streams.engine.cluster.cluster import Cluster
from streams.engine.cluster.queue_sort import QueueSort
from streams.engine.groups.protocols import Grouper
from streams.engine.placement.lender import Lender
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.preemption.evictor import Evictor
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.retry.hints import RetryHints
from streams.engine.state.entities import PodState
from streams.engine.state.lister import Lister
from streams.engine.state.roles import Listener, Role
from streams.model.kinds.pod.objects import Shape
from streams.model.kinds.registry import KINDS

_ROLES = (Listener, Rule, Allocator, QueueSort, Lender, Preemptor, Evictor, Grouper, RetryHints, Lister)
# A plugin that defines one of these names must define the others too, or it would be passed over in silence.
_NEEDS = {
    "on_object": ("watches",),
    "watches": ("on_object",),
    "on_assign": ("on_release",),
    "on_release": ("on_assign",),
    "on_promise": ("allocate",),
    "set_aside": ("allocate", "on_assign"),
    "admits_copies": ("admit",),
    "lending": ("admit", "within_hard_limits", "soft_limits_lifted", "lends_after_us"),
    "preempts_for": ("find_victims",),
    "find_victims": ("preempts_for", "preempts_for_tenant", "might_take"),
}


class Plugin(Role):
    def __init_subclass__(cls) -> None:
        defined = {name for base in cls.__mro__ if base not in _ROLES for name in vars(base)}
        for role in _ROLES:
            strays = sorted(name for name in defined & vars(role).keys() if not name.startswith("_"))
            if strays and not issubclass(cls, role):
                raise TypeError(f"{cls.__name__} defines {strays[0]}, so it must inherit {role.__name__}")
        for name in sorted(defined & _NEEDS.keys()):
            if missing := [needed for needed in _NEEDS[name] if needed not in defined]:
                raise TypeError(f"{cls.__name__} defines {name}, so it must define {' and '.join(missing)}")
        for name, known in (("watches", KINDS.keys()), ("reads", Shape.__struct_fields__)):
            if unknown := [each for each in getattr(cls, name, ()) if each not in known]:
                raise TypeError(f"{cls.__name__}.{name} must be a tuple of {', '.join(known)}; got {unknown[0]!r}")

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes
        if self.dormant_without and not any(cluster.objects[kind] for kind in self.dormant_without):
            pods = cluster.pods.values()
            self.is_dormant = not any(pod.object.uses_devices or (pod.decision_id and pod.allocations) for pod in pods)

    def meet(self, others: "Iterable[Plugin]") -> None:
        """Once all plugins are made, before any hears of a pod: for one that shares its folder with another."""

    def take_over_from(self, previous: Self) -> None:
        """On a change of policy, once it has heard of every pod: for what the old instance has yet to report."""

    def after_restore(self) -> None:
        """Once it has heard of every pod: all that it would report of them has been reported already."""

    def args_for(self, pod: PodState) -> Any:
        return pod.own_profile.args[self.name]

    def before_cycle(self, placer: Placer) -> None:
        pass

    def after_cycle(self) -> None:
        """The place to send the plugin's own records. Also called while the cluster is paused."""

    def wake_us(self) -> int | None:
        """The next time at which it needs a tick."""
        return None

    def facts(self, pod: PodState) -> dict[str, Any]:
        """What `moorline why` should say of the pod, as JSON."""
        return {}

    def gauges(self) -> Iterable[Gauge]:
        return ()
