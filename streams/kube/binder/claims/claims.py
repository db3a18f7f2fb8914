"""One try at each request about a ResourceClaim. A write gets a 409 if the claim has changed since it was read.

The API server compares opaque configuration byte for byte, and calls any difference a change to an immutable field.
A JSON request encodes the stored configuration anew, so it passes only if that gives the same bytes.
"""

from urllib.parse import quote

import msgspec

from streams.kube.api import MERGE_PATCH, PROTOBUF, ApiError, ApiServer
from streams.kube.binder.claims.protobuf import with_finalizer
from streams.kube.binder.claims.rules import FINALIZER
from streams.kube.binder.conditions import Json
from streams.kube.binder.permissions import Caller
from streams.kube.binder.step import BindRefused
from streams.kube.watching import decode

GROUP = "resource.k8s.io"
CLAIMS = "resourceclaims"

_decode_exactly = msgspec.json.Decoder(float_hook=msgspec.Raw).decode  # a driver's numbers keep their digits


class Claims:
    def __init__(self, api: ApiServer) -> None:
        self._caller = Caller(api)

    async def read(self, namespace: str, name: str) -> Json | None:
        """None if it is gone."""
        return await self._caller.get(CLAIMS, _path(namespace, name)) if name else None  # with no name, it would list

    async def add_finalizer(self, claim: Json) -> Json:
        """Returns the claim as it is then."""
        metadata = claim["metadata"]
        path, version = _path(metadata["namespace"], metadata["name"]), metadata["resourceVersion"]
        patch = {"metadata": {"resourceVersion": version, "finalizers": [*metadata.get("finalizers", ()), FINALIZER]}}
        try:
            written = await self._caller.call(f"patch {CLAIMS}", "PATCH", path, patch, MERGE_PATCH)
        except ApiError as error:
            if error.status != 422:
                raise
            written = await self._add_finalizer_as_protobuf(path, version)
        return decode(written, dict)

    async def patch_status(self, claim: Json, status: Json) -> None:
        metadata = claim["metadata"]
        path = f"{_path(metadata['namespace'], metadata['name'])}/status"
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        await self._caller.call(f"patch {CLAIMS}/status", "PATCH", path, _compact_and_sorted(patch), MERGE_PATCH)

    async def _add_finalizer_as_protobuf(self, path: str, resource_version: str) -> bytes:
        """For a claim whose configuration was created as JSON with spaces."""
        encoded = await self._caller.call(f"get {CLAIMS}", "GET", path, accept=PROTOBUF)
        try:
            changed = with_finalizer(encoded, FINALIZER, resource_version)
        except ValueError as error:
            raise BindRefused(f"the API server's answer for {path} cannot be read: {error}") from None
        return await self._caller.call(f"update {CLAIMS}", "PUT", path, changed, PROTOBUF)


def _compact_and_sorted(patch: Json) -> bytes:
    """The configuration in an allocation must be stored as the API server would encode it, or no later patch passes."""
    return msgspec.json.encode(_decode_exactly(msgspec.json.encode(patch)), order="sorted")


def _path(namespace: str, name: str) -> str:
    return f"/apis/{GROUP}/v1/namespaces/{quote(namespace, safe='')}/{CLAIMS}/{quote(name, safe='')}"
