"""One try at bringing an object's status into line with a record."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Literal

import orjson

from streams.kube.api import MERGE_PATCH, ApiError, ApiServer
from streams.kube.binder.conditions import Json
from streams.kube.binder.permissions import Caller
from streams.kube.binder.statuses.kinds import Target, changed_fields, find_target
from streams.kube.binder.statuses.records import Status

Outcome = Literal["written", "unchanged", "dropped"]


class StatusObjects:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._caller = Caller(api)
        self._discovered: dict[str, frozenset[str]] = {}  # resources and subresources, by a group version's path

    async def write(self, status: Status, be_sure: Callable[[], Awaitable[None]]) -> Outcome:
        """Raises ApiError. A 409 means that the object or its definition has changed meanwhile."""
        if (target := find_target(status)) is None:
            return "dropped"
        found = await self._caller.get(f"{target.plural}.{target.group}", target.path)
        if found is None or target.uid not in ("", found["metadata"]["uid"]):
            return "dropped"
        fields = changed_fields(status, target, found, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
        if not fields:
            return "unchanged"
        has_subresource = await self._has_subresource(target)
        await be_sure()
        outcome = await self._patch(target, has_subresource, found["metadata"]["resourceVersion"], fields)
        if outcome != "written":
            await self._check_discovery(target, has_subresource)
        return outcome

    async def _patch(self, target: Target, has_subresource: bool, resource_version: str, fields: Json) -> Outcome:
        """With its resourceVersion, a patch can land neither on a namesake nor after a newer one."""
        suffix = "/status" if has_subresource else ""
        permission = f"patch {target.plural}{suffix}.{target.group}"
        patch = {"metadata": {"resourceVersion": resource_version}, "status": fields}
        try:
            answer = await self._caller.call(permission, "PATCH", target.path + suffix, patch, MERGE_PATCH)
        except ApiError as error:
            if error.status == 404:
                return "dropped"
            raise
        return "unchanged" if orjson.loads(answer)["metadata"]["resourceVersion"] == resource_version else "written"

    async def _check_discovery(self, target: Target, had_subresource: bool) -> None:
        """A definition that has lost the subresource answers 404, and one that has gained it ignores the patch."""
        self._discovered.pop(target.discovery_path, None)
        if await self._has_subresource(target) != had_subresource:
            raise ApiError(409, f"the definition of {target.plural}.{target.group} has changed")

    async def _has_subresource(self, target: Target) -> bool:
        names = self._discovered.get(target.discovery_path, frozenset())
        if target.plural not in names:
            listed = orjson.loads(await self._api.call_once("GET", target.discovery_path))["resources"]
            names = self._discovered[target.discovery_path] = frozenset(each["name"] for each in listed)
        return f"{target.plural}/status" in names
