"""What the JSON of all kinds shares.

A wire type is JSON as far as Moorline reads it. Decoding into one drops every other field, encoding it gives the slim
JSON that is stored, and the published schemas are generated from it.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from streams.model.base import limits
from streams.model.base.quantity import QUANTITY_PATTERN

# Untyped, so that the decoder hands over a number with a fraction as its exact text.
Quantity = Annotated[
    Any, Meta(extra_json_schema={"type": ["string", "number"], "pattern": f"^{QUANTITY_PATTERN}$", "minimum": 0})
]
Quantities = Annotated[dict[str, Quantity], Meta(max_length=limits.MOST_RESOURCE_NAMES)]
Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Duration = Annotated[str, Meta(description="A duration as Go writes it, such as 20.04s or 5m.")]

# The patterns are for the schemas; the parser has a quicker test of its own.
Name = Annotated[
    str, Meta(min_length=1, max_length=limits.MOST_NAME_CHARACTERS, extra_json_schema={"pattern": "^[^/]*$"})
]
OptionalName = Annotated[str, Meta(max_length=limits.MOST_NAME_CHARACTERS, extra_json_schema={"pattern": "^[^/]*$"})]
Id = Annotated[str, Meta(max_length=512)]
Text = Annotated[str, Meta(max_length=limits.MOST_TEXT_CHARACTERS)]
NonEmpty = Annotated[str, Meta(min_length=1, max_length=limits.MOST_TEXT_CHARACTERS)]
Labels = Annotated[dict[str, Text], Meta(max_length=limits.MOST_LABELS)]
LabelKeys = Annotated[tuple[Text, ...], Meta(max_length=limits.MOST_TERMS)]

Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Positive = Annotated[int, Meta(ge=1, le=2**31 - 1)]

PreemptionPolicy = Literal["", "PreemptLowerPriority", "Never"]
TaintEffect = Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"]


class Wire(Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    pass


class OwnerReference(Wire, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: Text = ""
    uid: Text = ""
    controller: bool = False


class ObjectId(Wire, frozen=True):
    name: Name
    namespace: OptionalName = ""
    uid: Id = ""
    resource_version: str = ""


class ObjectMeta(ObjectId, frozen=True):
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: Labels = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()


class Manifest(Wire, frozen=True, tag_field="kind", tag=True):
    """An object with a `kind`, which is the name of its class."""

    api_version: str = ""


class StoredManifest(Manifest, frozen=True, kw_only=True):
    metadata: ObjectMeta


class DeletedObject(Wire, frozen=True):
    """All that a DELETED event needs of its object."""

    metadata: ObjectId


class Present(Wire, frozen=True):
    """An object of which only the presence is read."""
