"""Reserves volumes, or has them made, and waits until Kubernetes has bound each claim.

No write is undone, since a volume may hold data by then. The worker sees the writes, and its next try follows them.
"""

import asyncio
from functools import partial
from weakref import WeakValueDictionary

from streams.kube.binder.conditions import Json
from streams.kube.binder.permissions import Permission
from streams.kube.binder.pods import Pods
from streams.kube.binder.step import BindRefused, Requests
from streams.kube.binder.volumes import rules
from streams.kube.binder.volumes.storage import CLAIMS, VOLUMES, Storage
from streams.model.records import Decision, VolumePromise

_POLL_PAUSE_SECONDS = 1
_POLLS_AT_ONCE_PER_CLASS = 4

_Claims = dict[VolumePromise, Json]  # as last read


class VolumeStep:
    name = "volumes"
    permissions: tuple[Permission, ...] = (
        *(Permission(verb, resource) for resource in (CLAIMS, VOLUMES) for verb in ("get", "patch")),
        Permission("get", "nodes"),
        Permission("get", "pods"),
    )

    def __init__(self, storage: Storage, pods: Pods, timeout_seconds: int) -> None:
        self._storage = storage
        self._pods = pods
        self._timeout_seconds = timeout_seconds
        self._lines: WeakValueDictionary[frozenset[str], asyncio.Semaphore] = WeakValueDictionary()

    def has_work(self, decision: Decision) -> bool:
        return bool(decision.volumes)

    async def prepare(self, decision: Decision, requests: Requests) -> None:
        claims: _Claims = {}
        try:
            async with asyncio.timeout(self._timeout_seconds):
                claims = await requests.ask(partial(self._write, decision, requests))
                while not all(map(rules.is_bound, claims.values())):
                    await asyncio.sleep(_POLL_PAUSE_SECONDS)
                    async with self._line_for(claims):
                        claims = await requests.poll(partial(self._check_progress, decision))
        except TimeoutError:
            raise BindRefused(self._describe_timeout(claims)) from None
        await requests.ask(partial(self._check_reach, decision.node or "", claims))

    def _line_for(self, claims: _Claims) -> asyncio.Semaphore:
        """Pods whose provisioner never answers pile up. They queue behind each other, and not before the rest."""
        awaited = (claim for claim in claims.values() if not rules.is_bound(claim))
        classes = frozenset(claim["spec"].get("storageClassName", "") for claim in awaited)
        return self._lines.setdefault(classes, asyncio.Semaphore(_POLLS_AT_ONCE_PER_CLASS))

    async def _write(self, decision: Decision, requests: Requests) -> _Claims:
        """Everything is read before anything is written, so that one claim's fault ties no other to the node."""
        claims = await self._read_claims(decision)
        writes = [await self._plan(promise, claim, decision.node or "") for promise, claim in _without_volume(claims)]
        for read, patch in writes:
            if patch:
                await requests.write(partial(self._storage.patch, read, patch))
        return claims

    async def _plan(self, promise: VolumePromise, claim: Json, node: str) -> tuple[Json, Json | None]:
        """The object to write to, and its patch if it needs one."""
        if not promise.volume:
            return claim, rules.claim_patch(claim, node)
        volume = await self._storage.read_volume(promise.volume)
        return volume, rules.volume_patch(volume, claim)

    async def _check_progress(self, decision: Decision) -> _Claims:
        await self._pods.check_unbound(decision.pod)
        claims = await self._read_claims(decision)
        for promise, claim in _without_volume(claims):
            if promise.volume:
                rules.check_still_reserved(await self._storage.read_volume(promise.volume), claim)
            else:
                rules.check_still_provisioning(claim, decision.node or "")
        return claims

    async def _check_reach(self, node: str, claims: _Claims) -> None:
        """A provisioner may have made a volume in another zone than the node's."""
        labels = await self._storage.read_node_labels(node)
        for promise, claim in claims.items():
            name = rules.volume_name(claim)
            affinity = rules.node_affinity(await self._storage.read_volume(name))
            if affinity is not None and not rules.selects(affinity, labels):
                raise BindRefused(f'the node affinity of PV "{name}", for PVC "{promise.claim}", excludes node {node}')

    async def _read_claims(self, decision: Decision) -> _Claims:
        claims = {}
        for promise in decision.volumes or ():
            claims[promise] = await self._storage.read_claim(decision.pod.namespace, promise.claim)
            rules.check_claim(claims[promise], promise)
        return claims

    def _describe_timeout(self, claims: _Claims) -> str:
        """`claims` is empty if the writes never got through."""
        unbound = ", ".join(f'PVC "{promise.claim}"' for promise, claim in claims.items() if not rules.is_bound(claim))
        awaited = f"{unbound} to be bound" if unbound else "the API server to take the writes for the pod's volumes"
        return f"timed out after {self._timeout_seconds} s waiting for {awaited}"


def _without_volume(claims: _Claims) -> list[tuple[VolumePromise, Json]]:
    return [(promise, claim) for promise, claim in claims.items() if not rules.volume_name(claim)]
