"""The files of the schemas folder."""

import json

import yaml

from streams.model.schemas.asyncapi import describe_topics
from streams.model.schemas.json_schema import event_schemas, record_schemas


def generate() -> dict[str, str]:
    """The text of each file, by its path inside the schemas folder."""
    files = {
        f"{folder}/{name}.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
        for folder, schemas in (("events", event_schemas()), ("records", record_schemas()))
        for name, schema in schemas.items()
    }
    return files | {"asyncapi.yaml": yaml.safe_dump(describe_topics(), sort_keys=False, width=120)}
