"""Builders of small event files."""

import json


def at(second):
    return f"2026-01-01T00:00:{second:02}Z"


def node(name="n1", **status):
    allocatable = {"cpu": "4", "memory": "8Gi", "pods": "9999"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name},
        "status": {"allocatable": allocatable, **status},
    }


def pod(name, cpu="1", **metadata):
    spec = {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def added(manifest, second=None, **fields):
    return {"type": "ADDED", "object": manifest, **({} if second is None else {"time": at(second)}), **fields}


def tick(second, **fields):
    return {"type": "TICK", "time": at(second), **fields}


def write(path, *documents):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return str(path)
