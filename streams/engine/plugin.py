"""A plugin's life. What else it hears and answers comes from the roles that it inherits beside `Plugin`.

A cluster has one instance of each plugin. It is made anew on a restore and on a change of policy: its constructor
reads the cluster's objects, and it then hears of every pod. State that cannot be worked out that way belongs in a
note (`cluster.store.put_note`).
"""

from collections.abc import Iterable
from typing import Any, Self

from streams.engine.base.step import Gauge
from streams.engine.cluster.cluster import Cluster
from streams.engine.groups.protocols import Grouper
from streams.engine.placement.placer import Placer
from streams.engine.placement.rule import Rule
from streams.engine.preemption.preemptor import Preemptor
from streams.engine.retry.hints import RetryHints
from streams.engine.state.entities import PodState
from streams.engine.state.roles import Listener, Role

ROLES = (Listener, Rule, Preemptor, Grouper, RetryHints)


class Plugin(Role):
    def __init_subclass__(cls) -> None:
        """Without its role, a method would lack the defaults that the engine reads beside it."""
        for role in ROLES:
            strays = sorted(name for name in vars(role) if not name.startswith("_") and name in vars(cls))
            if strays and not issubclass(cls, role):
                raise TypeError(f"{cls.__name__} defines {strays[0]}, so it must inherit {role.__name__}")

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes = cluster.nodes

    def take_over_from(self, previous: Self) -> None:
        """On a change of policy, once it has heard of every pod: for what the old instance has yet to report."""

    def after_restore(self) -> None:
        """Once it has heard of every pod: all that it would report of them has been reported already."""

    def args_for(self, pod: PodState) -> Any:
        return pod.rules.args[self.name]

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
