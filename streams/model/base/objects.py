"""What all stored objects share."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct

from streams.model.base.limits import MOST_NAME_CHARACTERS

# Millicores for `cpu`, whole units for every other resource.
Amounts = Mapping[str, int]


def object_key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


class Object(Struct, frozen=True, kw_only=True, gc=False):
    kind: ClassVar[str]

    name: str
    namespace: str = ""  # empty for a kind that has none
    uid: str = ""
    resource_version: int | None = None  # None if absent or not a number
    created_us: int | None = None

    @property
    def key(self) -> str:
        return object_key(self.namespace, self.name)


def read_pod_key(text: str) -> str:
    """A pod's key from what a person types. With no namespace it is in `default`. Raises ValueError."""
    parts = text.split("/")
    if len(parts) > 2 or not all(0 < len(part) <= MOST_NAME_CHARACTERS and part.isprintable() for part in parts):
        raise ValueError(f"must be NAMESPACE/POD, each of 1 to {MOST_NAME_CHARACTERS} printable characters")
    return text if len(parts) == 2 else f"default/{text}"
