import json

import pytest

from streams.demo import manifests
from streams.demo.guests import Guests
from streams.demo.workload import SIMULATED
from streams.kafka.reader import Output

HELLO = manifests.pod("hello", metadata={"uid": "1"})
REFERENCE = {"namespace": "default", "name": "hello", "uid": "1"}
PLACED = {"kind": "Decision", "id": "d", "pod": REFERENCE, "status": "Scheduled", "node": "n1"}


def after(*sent):
    """None is a tombstone."""
    guests = Guests()
    for event in sent:
        guests.notice(Output("pods", "default", b"default/hello", event and json.dumps(event).encode(), 0))
    return guests


def test_a_guest_is_bound_and_evicted():
    guests = after("no event", {"kind": "List", "items": [HELLO]})

    result, bound = guests.obey(PLACED)
    answer, deletion = guests.obey({"kind": "Eviction", "id": "e", "pod": REFERENCE})

    assert (result["decision"], bound["spec"]["nodeName"]) == ("d", "n1")
    assert (answer["eviction"], deletion["type"], deletion["object"]["metadata"]["uid"]) == ("e", "DELETED", "1")
    assert guests.obey(PLACED | {"status": "Unschedulable"}) == []


@pytest.mark.parametrize(
    "since",
    [manifests.deleted(HELLO), None, manifests.pod("hello", metadata={"uid": "2"})],
    ids=["deleted", "tombstone", "replaced"],
)
def test_a_pod_that_has_gone_is_not_brought_back(since):
    assert after(HELLO, since).obey(PLACED) == []


def test_the_simulations_own_pods_are_no_guests():
    assert after(manifests.pod("hello", labels={SIMULATED: "true"}, metadata={"uid": "1"})).obey(PLACED) == []
