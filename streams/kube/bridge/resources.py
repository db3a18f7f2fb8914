"""The API resources that the bridge reads: one for each kind and API version that the model knows."""

from typing import NamedTuple

from streams.model.kinds.registry import KINDS

_IRREGULAR_PLURALS = {"NodeMetrics": "nodes", "PriorityClass": "priorityclasses", "StorageClass": "storageclasses"}


class Resource(NamedTuple):
    kind: str
    api_version: str

    @property
    def plural(self) -> str:
        return _IRREGULAR_PLURALS.get(self.kind, f"{self.kind.lower()}s")

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def name(self) -> str:
        """As kubectl writes it."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @property
    def path(self) -> str:
        return f"/{'apis' if self.group else 'api'}/{self.api_version}/{self.plural}"

    @property
    def is_polled(self) -> bool:
        """metrics-server cannot be watched."""
        return self.kind == "NodeMetrics"

    @property
    def is_required(self) -> bool:
        return self.kind in ("Node", "Pod")


def resources_stored_as(stored_kind: str) -> list[Resource]:
    """Where two of them have an object of the same name, the earlier one counts."""
    kinds = {name: kind for name, kind in KINDS.items() if kind.stored_as == stored_kind}
    return [Resource(name, api_version) for name, kind in kinds.items() for api_version in kind.api_versions]
