import json
import subprocess
import sys

import pytest
import yaml
from jsonschema import Draft7Validator, ValidationError

from streams.kafka import topics
from streams.kafka.producer import input_of_kind
from streams.model import records
from streams.model.codec.writing import write_event, write_tick
from streams.model.kinds.registry import KINDS
from streams.model.records import encode_record, record_key
from streams.model.schemas.asyncapi import INPUT_TOPICS, OUTPUT_TOPICS
from streams.model.schemas.generate import generate
from tests.model.samples import EVENTS, NOON, NOON_US, OBJECTS, container, label, manifest, only, pod, pod_group
from tests.schema_check import SCHEMAS, validate_event, validate_record

STAMP = {"id": "1", "cluster": "east", "time": NOON}
POD = records.PodReference("ml", "w-0", "u")
AMOUNTS = dict.fromkeys(("min", "max", "request", "used", "runtime", "guarantee"), {"cpu": "1"})  # noqa: RUF024
KEYS_AND_RECORDS = [
    (b"ml/w-0", records.Decision(**STAMP, pod=POD, scheduler_name="s", status="Scheduled", node="n1")),
    (
        b"ml/w-0",
        records.Eviction(
            **STAMP, pod=POD, scheduler_name="s", node="n", reason="QuotaReclaim", message="", for_pod=POD
        ),
    ),
    (b"Node/n1", records.MetricCleanup(**STAMP, object=records.ObjectReference("Node", "", "n1"), series=[])),
    (b"east/a", records.QuotaStatus(**STAMP, name="a", parent="", deleted=True, **AMOUNTS)),
    (b"east/ml/job", records.GangStatus(**STAMP, name="ml/job", deleted=True)),
    (None, records.DeadLetter(**STAMP, source=records.Source(), field="", message="", payload="")),
    (b"k", records.DeadLetter(**STAMP, source=records.Source(), field="", message="", payload="", key="k")),
]


def test_the_committed_schemas_are_those_of_the_model():
    files = [path for path in SCHEMAS.rglob("*") if path.suffix in (".json", ".yaml")]
    committed = {path.relative_to(SCHEMAS).as_posix(): path.read_text(encoding="utf-8") for path in files}
    assert committed == generate(), "run: python -m streams.model.schemas schemas"


def test_each_schema_is_valid():
    schemas = [json.loads(text) for name, text in generate().items() if name.endswith(".json")]
    assert [Draft7Validator.check_schema(schema) for schema in schemas] == [None] * len(schemas)


def test_there_is_a_sample_of_every_kind():
    assert {sample["kind"] for sample in OBJECTS} == KINDS.keys()


@pytest.mark.parametrize("sample", EVENTS, ids=label)
def test_an_event_is_valid_as_sent_and_as_exported(sample):
    validate_event(sample)
    validate_event(json.loads(write_event(only(sample), cluster="east", time_us=NOON_US)))


def test_lists_and_ticks_are_valid():
    validate_event({"kind": "List", "items": OBJECTS})
    validate_event(json.loads(write_tick("east", NOON_US)))


@pytest.mark.parametrize(
    "event",
    [
        pod(containers=[container(requests={"cpu": "two"})]),
        {"type": "ADDED", "object": pod_group(minMember=-1)},
        {"kind": "List", "items": [pod({"name": "a/b"})]},
        {"type": "TICK"},
        manifest("Deployment"),
    ],
    ids=label,
)
def test_a_bad_event_is_invalid(event):
    with pytest.raises(ValidationError):
        validate_event(event)


@pytest.mark.parametrize(("key", "record"), KEYS_AND_RECORDS)
def test_a_record_is_valid_and_has_its_key(key, record):
    sent = json.loads(encode_record(record))
    validate_record(sent)
    assert record_key(record) == key
    del sent["id"]
    with pytest.raises(ValidationError, match="'id' is a required property"):
        validate_record(sent)


def test_what_replay_prints_is_valid():
    node = manifest("Node", status={"allocatable": {"cpu": 1, "pods": 9}})
    large = pod({"name": "large"}, containers=[container(requests={"cpu": 2})])
    events = [{"type": "ADDED", "object": each, "time": NOON} for each in (node, pod(), large, pod(priority="high"))]
    events.append({"type": "DELETED", "object": node, "time": "2026-01-02T00:00:00Z"})
    command = [sys.executable, "-c", "from streams.cli.main import main; main()", "replay", "--explain", "-"]
    result = subprocess.run(command, input="\n".join(map(json.dumps, events)), capture_output=True, text=True)
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    seen = {record.get("status", record["kind"]) for record in printed}
    assert seen == {"Scheduled", "UnschedulableAndUnresolvable", "DeadLetter", "MetricCleanup"}, result.stderr
    for record in printed:
        validate_record(record)


def test_asyncapi_has_the_topics_that_the_workers_use():
    assert INPUT_TOPICS.keys() == topics.INPUTS.keys()
    for name, kind in KINDS.items():
        assert kind.topic == input_of_kind(name)
    for record_type in records.Record.__subclasses__():
        assert record_type.__name__ in OUTPUT_TOPICS[topics.OUTPUT_OF_KIND[record_type.__name__]][1]


def test_asyncapi_refers_to_files_that_exist():
    messages = yaml.safe_load((SCHEMAS / "asyncapi.yaml").read_text())["components"]["messages"]
    assert [name for name, message in messages.items() if not (SCHEMAS / message["payload"]["$ref"]).is_file()] == []
