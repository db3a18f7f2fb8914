"""The API resources that the bridge reads: one for each kind and API version that the model knows."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from streams.model.kinds.registry import KINDS

_STABILITY = {"alpha": 0, "beta": 1, "": 2}


class Resource(NamedTuple):
    kind: str
    api_version: str

    @property
    def plural(self) -> str:
        return KINDS[self.kind].plural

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
        return not KINDS[self.kind].watchable

    @property
    def is_required(self) -> bool:
        return KINDS[self.kind].required


def resources_stored_as(stored_kind: str) -> list[Resource]:
    """Where two of them have an object of the same name, the earlier one counts."""
    kinds = {name: kind for name, kind in KINDS.items() if kind.stored_as == stored_kind}
    return [Resource(name, api_version) for name, kind in kinds.items() for api_version in kind.api_versions]


def group_versions(resources: Iterable[Resource]) -> list[list[Resource]]:
    """The versions of one group show the same objects, so they come together, the one to prefer first."""
    by_name: dict[str, list[Resource]] = {}
    for resource in resources:
        by_name.setdefault(resource.name, []).append(resource)
    return [sorted(versions, key=_maturity, reverse=True) for versions in by_name.values()]


def _maturity(resource: Resource) -> tuple[int, int, int]:
    """Kubernetes' own order of versions."""
    parts = re.fullmatch(r"v(\d+)(?:(alpha|beta)(\d+))?", resource.api_version.rpartition("/")[2])
    if parts is None:
        return -1, 0, 0
    major, stability, minor = parts.groups("")
    return _STABILITY[stability], int(major), int(minor or 0)
