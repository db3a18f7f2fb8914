"""What the binder's account may do: asked beforehand, or learned from a refusal."""

import logging
from typing import NamedTuple

import orjson

from streams.kube.api import JSON, ApiError, ApiServer
from streams.kube.binder.conditions import Json
from streams.kube.watching import decode

log = logging.getLogger(__name__)

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Permission(NamedTuple):
    """In every namespace."""

    verb: str
    resource: str
    group: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}.{self.group}".removesuffix(".")


async def is_allowed(api: ApiServer, permission: Permission) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    attributes = {"verb": permission.verb, "group": permission.group, "resource": resource, "subresource": subresource}
    review = await api.call_once("POST", _REVIEWS, {"spec": {"resourceAttributes": attributes}})
    return bool(orjson.loads(review)["status"]["allowed"])


class Caller:
    """Makes one try at a request, and logs each missing permission once."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._denied: set[str] = set()

    async def call(
        self,
        permission: str,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        content_type: str | None = None,
        accept: str = JSON,
    ) -> bytes:
        try:
            return await self._api.call_once(method, path, body, content_type=content_type, accept=accept)
        except ApiError as error:
            # Admission answers 403 too, but only the authorizer words it so.
            if error.status == 403 and " cannot " in str(error) and permission not in self._denied:
                self._denied.add(permission)
                log.warning("the permission to %s is missing: %s", permission, error)
            raise

    async def get(self, resource: str, path: str) -> Json | None:
        """None if there is no such object."""
        try:
            found: Json = decode(await self.call(f"get {resource}", "GET", path), dict)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return found
