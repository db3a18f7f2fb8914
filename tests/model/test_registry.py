"""A kind that is in the registry needs no other list."""

import json

import pytest
import yaml

from streams.kafka.producer import route
from streams.kube.bridge.resources import resources_stored_as
from streams.model.base.fields import read_metadata
from streams.model.base.meta import StoredManifest
from streams.model.base.objects import Object
from streams.model.codec import writing
from streams.model.codec.reading import read_event
from streams.model.codec.writing import read_object, read_written, write_event
from streams.model.events import Delete, Sync
from streams.model.kinds.kind import Kind
from streams.model.kinds.registry import KINDS
from streams.model.schemas.generate import generate
from tests.model.samples import KAFKA
from tests.scenario import Scenario

EVENT = {"apiVersion": "example.com/v1", "kind": "PowerPolicy", "metadata": {"name": "night"}, "watts": 300}


class PowerPolicy(StoredManifest, frozen=True, kw_only=True):
    watts: int = 0


class PowerCap(Object, frozen=True, kw_only=True):
    kind = "PowerPolicy"

    watts: int


def build_power_cap(policy):
    return PowerCap(**read_metadata(policy.metadata, namespaced=False), watts=policy.watts)


@pytest.fixture
def new_kind(monkeypatch):
    kind = Kind(PowerPolicy, ("example.com/v1",), build_power_cap, plural="powerpolicies")
    monkeypatch.setitem(KINDS, "PowerPolicy", kind)
    monkeypatch.setattr(writing, "_read_slim", writing._make_slim_reader())


def from_kafka(event):
    (only,) = read_event(json.dumps(event).encode(), KAFKA).events
    return only


def test_a_new_kind_is_read_from_kafka_the_journal_and_a_row(new_kind):
    upsert = from_kafka(EVENT)

    assert upsert.object == PowerCap(name="night", watts=300)
    assert read_written(write_event(upsert)) == upsert
    assert read_object("PowerPolicy", upsert.source) == upsert.object


def test_a_new_kind_can_be_listed_and_deleted(new_kind):
    deletion = Delete("PowerPolicy", "", "night")

    assert from_kafka({"type": "SYNC", "phase": "begin", "kind": "PowerPolicy"}) == Sync("begin", "PowerPolicy")
    assert from_kafka({"type": "DELETED", "object": EVENT}) == read_written(write_event(deletion)) == deletion
    assert read_event(None, KAFKA, key=b"PowerPolicy/night").events == [deletion]


def test_a_new_kind_outlives_a_restart(new_kind):
    scenario = Scenario()
    scenario.at(0, EVENT)
    scenario.restart()
    assert scenario.table("objects") == {"PowerPolicy/night": EVENT}

    scenario.at(1, {"type": "DELETED", "object": EVENT})
    assert scenario.table("objects") == {}


def test_the_bridge_knows_where_to_list_a_new_kind(new_kind):
    (resource,) = resources_stored_as("PowerPolicy")

    assert resource.path == "/apis/example.com/v1/powerpolicies"
    assert not resource.is_polled and not resource.is_required


def test_a_new_kind_is_in_the_schemas(new_kind):
    files = generate()

    assert "watts" in json.loads(files["events/PowerPolicy.json"])["properties"]
    assert "PowerPolicy" in json.loads(files["events/Sync.json"])["properties"]["kind"]["enum"]
    assert "PowerPolicy" in yaml.safe_load(files["asyncapi.yaml"])["channels"]["resources"]["messages"]


@pytest.mark.parametrize("name", KINDS)
def test_a_producer_sends_each_kind_where_the_registry_says(name):
    topic, key = route({"kind": name, "metadata": {"namespace": "ml", "name": "x"}})

    assert topic == KINDS[name].topic
    assert key.endswith(b"ml/x") == KINDS[name].namespaced


def test_a_kind_whose_objects_could_never_be_deleted_is_refused_loudly():
    kind = Kind(PowerPolicy, ("example.com/v1",), build_power_cap, plural="powerpolicies", namespaced=True)
    with pytest.raises(TypeError, match="namespaced"):
        kind.read(json.dumps(EVENT).encode(), "")
