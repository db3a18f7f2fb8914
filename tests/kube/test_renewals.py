"""A waiting pod keeps an Event, and its newest message, at a bounded rate of writes."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from types import SimpleNamespace

import pytest

from streams.kafka.connection import Connection
from streams.kube.binder import renewals
from streams.kube.binder.pacing import Pacing
from streams.kube.binder.records import Decision
from streams.model.records import PodReference
from tests.kube.by_hand import BY_HAND, SURE_TERM, idle_site, send
from tests.kube.installation import metric, pod, until

EVENTS = "/api/v1/namespaces/default/events"


def test_a_binder_with_no_worker_renews_what_its_predecessor_wrote(broker, tmp_path_factory):
    with idle_site(broker, tmp_path_factory) as site:
        old, recent, gone = pods = [pod(name, "none", schedulerName=BY_HAND) for name in ("old", "recent", "gone")]
        site.create(*pods)

        def decision(manifest, message):
            about = {"namespace": "default"} | {key: site.get(manifest)["metadata"][key] for key in ("name", "uid")}
            waiting = {"status": "Unschedulable", "waitReason": "Unschedulable", "message": message}
            return {"kind": "Decision", "id": message, "pod": about, "schedulerName": BY_HAND} | waiting

        def notes():
            return Counter(each["message"] for each in json.loads(site.plane.call("GET", EVENTS))["items"])

        def binder():
            return site.new("binder", None, "--cluster", BY_HAND, "--scheduler-name", BY_HAND)

        long_ago_ms = int(time.time() - renewals.RENEW_SECONDS) * 1000
        with binder() as first:
            first.wait_ready(120)
            send(site, decision(gone, "gone"), decision(old, "old"), timestamp_ms=long_ago_ms)
            send(site, decision(recent, "first"))
            until(lambda: notes().keys() == {"gone", "old", "first"})
            send(site, decision(recent, "second"))
            until(lambda: "second" in notes() and not metric(first, "moorline_binder_pending"))
            assert site.await_waiting(recent, "Unschedulable")["message"] == "second"
            until(lambda: committed_offset(site) == 4)
        site.delete(gone)
        site.plane.call("DELETE", EVENTS)

        with binder():
            until(lambda: "old" in notes())
            assert notes()["old"] == 1 and not notes().keys() & {"gone", "first"}


def committed_offset(site):
    async def read():
        async with Connection(site.broker.address).admin() as admin:
            offsets = await admin.list_consumer_group_offsets(site.topics.named(f"binder-{BY_HAND}"))
            return sum(max(0, each.offset) for each in offsets.values())

    return asyncio.run(read())


class _Ended(Exception):
    pass


class Bench:
    """Renewals on a clock that moves only while they sleep."""

    def __init__(self, monkeypatch):
        self.now, self.events, self.gone = 0.0, [], set()
        monkeypatch.setattr(renewals, "time", SimpleNamespace(monotonic=lambda: self.now))
        clock = SimpleNamespace(sleep=self._sleep, gather=asyncio.gather, Lock=asyncio.Lock)
        monkeypatch.setattr(renewals, "asyncio", clock)
        metrics = SimpleNamespace(reports=defaultdict(lambda: SimpleNamespace(inc=lambda: None)))
        self.renewals = renewals.Renewals(self, Pacing(1, 1), metrics, SURE_TERM)

    def tell(self, name, message="", status="Unschedulable"):
        reference = PodReference("default", name, name)
        decision = Decision(pod=reference, scheduler_name=BY_HAND, status=status, message=message)
        if self.renewals.note(decision):
            self.renewals.write_soon(decision)

    def run_until(self, seconds):
        self._end = seconds
        with suppress(_Ended):
            asyncio.run(self.renewals.run())

    async def mark_waiting(self, decision):
        return decision.pod.name not in self.gone

    async def write_event(self, decision):
        self.events.append((int(self.now + 1e-6), decision.pod.name, decision.message))

    async def _sleep(self, seconds):
        self.now += seconds
        if self.now > self._end:
            raise _Ended


@pytest.fixture
def bench(monkeypatch):
    return Bench(monkeypatch)


def test_an_event_is_renewed_for_as_long_as_the_pod_waits(bench):
    for name in ("waits", "placed", "deleted"):
        bench.tell(name)
    bench.tell("placed", status="Scheduled")
    bench.gone.add("deleted")
    bench.run_until(4000)
    assert [(round(seconds, -1), name) for seconds, name, _ in bench.events] == [(1800, "waits"), (3600, "waits")]


def test_new_messages_for_all_are_written_at_a_bounded_rate_and_only_the_newest(bench):
    for message in ("first", "second", "third"):
        for number in range(500):
            bench.tell(f"p-{number}", message)
    bench.run_until(60)
    assert sorted((name, message) for _, name, message in bench.events) == sorted(
        (f"p-{n}", "third") for n in range(500)
    )
    assert set(Counter(seconds for seconds, _, _ in bench.events).values()) == {renewals.PODS_PER_SECOND}
