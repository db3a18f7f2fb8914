"""Checks events and records against the committed schemas. Each function raises jsonschema's ValidationError."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator, FormatChecker
from referencing import Registry, Resource

from streams.model.base.times import parse_time

SCHEMAS = Path(__file__).parent.parent / "schemas"

_FORMATS = FormatChecker(formats=())


@_FORMATS.checks("date-time", raises=ValueError)
def _is_time(value):
    return not isinstance(value, str) or parse_time(value) is not None


@cache
def _validator(folder, name):
    schemas = {path.name: json.loads(path.read_text()) for path in (SCHEMAS / folder).glob("*.json")}
    registry = Registry().with_resources((file, Resource.from_contents(schema)) for file, schema in schemas.items())
    return Draft7Validator(schemas[f"{name}.json"], registry=registry, format_checker=_FORMATS)


def validate_record(record):
    _validator("records", record["kind"]).validate(record)


def validate_event(event):
    _validator("events", "Event").validate(event)
