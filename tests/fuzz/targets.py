"""What must hold for any bytes. Each target raises only if it has found a fault."""

import json
import warnings
from contextlib import suppress

import yaml

from streams.engine.engine import Engine
from streams.model.base.limits import LARGEST_AMOUNT
from streams.model.base.quantity import format_amount, parse_amount
from streams.model.base.times import format_time, parse_duration, parse_time
from streams.model.codec.reading import read_event
from streams.model.codec.rejection import LONGEST_PAYLOAD
from streams.model.codec.usual import read_usual
from streams.model.codec.writing import read_written, write_event
from streams.model.events import PolicyChange, Rejected
from streams.model.files.documents import Document, UnreadableFile, split_documents
from streams.model.records import encode_record
from streams.plugins.registry import PLUGINS
from streams.policy import ConfigError, find_config, read_policy
from streams.replay.batching import cut_batches
from streams.replay.inputs import check_policy_change, read_input
from tests.fuzz.world import CONFIG, HISTORY, SAMPLES
from tests.model.samples import KAFKA, OTHER_EVENTS


def quantities(data):
    for resource in ("cpu", "memory"):
        try:
            amount = parse_amount(resource, data.decode(errors="replace"))
        except ValueError as error:
            assert str(error).startswith(("must", "is too large"))
        else:
            assert 0 <= amount <= LARGEST_AMOUNT
            assert parse_amount(resource, format_amount(resource, amount)) == amount


def times(data):
    text = data.decode(errors="replace")
    with suppress(ValueError):
        assert abs(parse_duration(text)) <= 2**63 // 1000 + 1
    try:
        time_us = parse_time(text)
    except ValueError:
        return
    assert parse_time(format_time(time_us)) == time_us


def documents(data):
    with suppress(UnreadableFile):
        for document in split_documents(data.decode(errors="replace"), "in"):
            assert 1 <= document.line <= len(data) + 1
            read_input("in", document)


def parsing(data):
    """Returns the events. With no engine behind it, this tries a hundred times as many inputs as `events`."""
    if usual := read_usual(data):
        (full,) = read_event(data, KAFKA).events
        assert full == usual or full.message.startswith("not valid JSON")  # in a field that no Kafka record needs
    found = read_input("in", Document(1, data)).parsed.events
    for event in found:
        assert read_written(write_event(event)) == event
        if isinstance(event, Rejected):
            assert len(event.payload) <= LONGEST_PAYLOAD
    return found


def events(data):
    """The event arrives amid a history, so that it meets nodes, quotas, gangs and waiting pods."""
    found = parsing(data)
    if any(not isinstance(event, Rejected) or event.subject for event in found):  # others change nothing
        lines = _json(HISTORY)
        run_engine([*lines[:-6], data, *lines[-6:]])


def configurations(data):
    try:
        config = find_config(split_documents(data.decode(errors="replace"), "in"), "in")
    except (ConfigError, UnreadableFile):
        return
    assert read_policy(config.json).profiles


def run_engine(lines):
    """Returns the records. A warning from NumPy, or an Error Decision, is a fault."""
    inputs = [read_input("in", Document(number, line)) for number, line in enumerate(lines, 1)]
    try:
        for event in (event for item in inputs for event in item.parsed.events):
            if isinstance(event, PolicyChange):
                check_policy_change(event, "in")
    except ConfigError:
        return []
    engines, records = {}, []
    with warnings.catch_warnings(action="error"):
        for cluster, batch in cut_batches(inputs):
            engine = engines[cluster] = engines.get(cluster) or Engine(cluster, PLUGINS, read_policy, explain=True)
            records += [json.loads(encode_record(record)) for record in engine.step(batch).records]
            assert engine.gauges()
    errors = [record["message"] for record in records if record.get("status") == "Error"]
    assert not errors, errors
    return records


def _json(values, **options):
    return [json.dumps(value, **options).encode() for value in values]


_CONFIG_MAP = {"kind": "ConfigMap", "data": {"config": yaml.safe_dump(CONFIG)}}

# Each target, with the inputs that it starts from.
TARGETS = {
    quantities: [b"500m", b"1.5Gi", b"+1e-3", b".5E"],
    times: [b"2026-01-01T00:00:00.5+05:30", b"0001-01-01T00:00:00Z", b"-1h30.5m", "1µs".encode()],
    documents: [
        b"\n".join(_json(SAMPLES[:2])),
        b"\n".join(_json(SAMPLES[:2], indent=1)),
        yaml.safe_dump_all(SAMPLES[:2]).encode(),
        b"a: &a {b: [1, 'c']}\nd:\n  <<: *a\n  e: |\n    f\n",
    ],
    parsing: _json([*SAMPLES, *OTHER_EVENTS]),
    events: _json([*SAMPLES, *OTHER_EVENTS]),
    configurations: [*_json([CONFIG]), yaml.safe_dump(CONFIG).encode(), yaml.safe_dump(_CONFIG_MAP).encode()],
}
