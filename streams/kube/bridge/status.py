"""How each resource stands, for the log and /metrics."""

import logging
from typing import Literal, get_args

from prometheus_client import Counter

from streams.kube.bridge.resources import Resource
from streams.kube.bridge.stalled import StalledGroups
from streams.kube.service import Service

log = logging.getLogger(__name__)

State = Literal["listing", "watching", "missing", "forbidden", "failing"]


class BridgeStatus:
    def __init__(self, service: Service) -> None:
        self._cluster = service.settings.cluster
        self._notices: dict[str, State] = {}  # by name, which the versions of a resource share
        self._state_gauge = service.gauge("resource_state", "1 for the state it is in.", "resource", "state")
        heartbeat = service.gauge("last_heartbeat_timestamp_seconds", "When the newest heartbeat was sent.")
        self.heartbeat = heartbeat.labels(self._cluster)
        stalled = service.gauge("stalled_pod_groups", "Volcano's PodGroups with no phase and no pod for five minutes.")
        self._stalled_gauge = stalled.labels(self._cluster)
        self.stalled = StalledGroups(self._stalled_gauge)
        self._events, self._lists, self._unreadable = (
            Counter(f"moorline_bridge_{name}", meaning, ["cluster", "kind"], registry=service.registry)
            for name, meaning in (
                ("events", "Objects and deletions sent to Kafka."),
                ("lists", "Full lists sent."),
                ("unreadable", "Objects sent on to become dead letters."),
            )
        )

    def count(self, kind: str, *, events: int = 0, lists: int = 0, unreadable: int = 0) -> None:
        for counter, amount in ((self._events, events), (self._lists, lists), (self._unreadable, unreadable)):
            counter.labels(self._cluster, kind).inc(amount)

    def set_state(self, resource: Resource, state: State) -> None:
        for each in get_args(State):
            self._state_gauge.labels(self._cluster, resource.name, each).set(each == state)
        if state == "watching" and resource.name in self._notices:
            del self._notices[resource.name]
            log.info("%s can be read now", resource.name)

    def do_without(self, resource: Resource, state: State, cause: str) -> None:
        """Logs it once, however often the resource is tried again."""
        self.set_state(resource, state)
        if self._notices.get(resource.name) != state:
            self._notices[resource.name] = state
            level = logging.INFO if state == "missing" else logging.WARNING
            log.log(level, "going on without %s: %s", resource.name, cause)

    def forget_states(self) -> None:
        self._state_gauge.clear()
        self._stalled_gauge.set(0)
