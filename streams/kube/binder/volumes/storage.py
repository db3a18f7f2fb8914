"""One try at each request about claims and volumes. An object that is gone raises BindRefused."""

from urllib.parse import quote

from streams.kube.api import MERGE_PATCH, ApiServer
from streams.kube.binder.conditions import Json
from streams.kube.binder.permissions import Caller
from streams.kube.binder.step import BindRefused

CLAIMS = "persistentvolumeclaims"
VOLUMES = "persistentvolumes"


class Storage:
    def __init__(self, api: ApiServer) -> None:
        self._caller = Caller(api)

    async def read_claim(self, namespace: str, name: str) -> Json:
        return await self._read(CLAIMS, namespace, name, f'PVC "{name}"')

    async def read_volume(self, name: str) -> Json:
        return await self._read(VOLUMES, "", name, f'PV "{name}"')

    async def read_node_labels(self, name: str) -> dict[str, str]:
        node = await self._read("nodes", "", name, f"node {name}")
        return dict(node["metadata"].get("labels", {}))

    async def patch(self, read: Json, changes: Json) -> None:
        """Gets a 409 if the object has changed since it was read, so that nobody else's write is overwritten."""
        resource, metadata = CLAIMS if read["kind"] == "PersistentVolumeClaim" else VOLUMES, read["metadata"]
        path = _path(resource, metadata.get("namespace", ""), metadata["name"])
        body = changes | {"metadata": changes.get("metadata", {}) | {"resourceVersion": metadata["resourceVersion"]}}
        await self._caller.call(f"patch {resource}", "PATCH", path, body, MERGE_PATCH)

    async def _read(self, resource: str, namespace: str, name: str, subject: str) -> Json:
        # With no name, the path would be that of a list.
        found = await self._caller.get(resource, _path(resource, namespace, name)) if name else None
        if found is None:
            raise BindRefused(f"{subject} has been deleted")
        return found


def _path(resource: str, namespace: str, name: str) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"/api/v1{scope}/{resource}/{quote(name, safe='')}"
