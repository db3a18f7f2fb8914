"""Allocates a pod's ResourceClaims and reserves them for it, or gives them back.

The API server accepts one device in two claims. Only the worker's promise keeps them apart, so what was written for a
promise is taken back before the refusal that ends it.
"""

import asyncio
import logging
from functools import partial
from weakref import WeakValueDictionary

from streams.kube.api import ApiError
from streams.kube.binder.claims import rules
from streams.kube.binder.claims.claims import CLAIMS, GROUP, Claims
from streams.kube.binder.permissions import Permission
from streams.kube.binder.pods import Pods
from streams.kube.binder.step import BindRefused, Requests
from streams.model.records import ClaimEntry, Decision, PodReference

log = logging.getLogger(__name__)


class ClaimStep:
    name = "resourceClaims"
    permissions: tuple[Permission, ...] = (
        *(Permission(verb, CLAIMS, GROUP) for verb in ("get", "patch", "update")),
        Permission("patch", f"{CLAIMS}/status", GROUP),
        Permission("get", "pods"),
    )

    def __init__(self, claims: Claims, pods: Pods) -> None:
        self._claims = claims
        self._pods = pods
        self._lines: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def has_work(self, decision: Decision) -> bool:
        return bool(decision.resource_claims)

    async def prepare(self, decision: Decision, requests: Requests) -> None:
        for entry in decision.resource_claims or ():
            async with self._line_for(decision.pod, entry):
                await requests.ask(partial(self._reserve, decision.pod, entry, requests))

    async def release(self, decision: Decision, requests: Requests) -> None:
        pod = decision.pod
        for entry in decision.resource_claims or ():
            try:
                async with self._line_for(pod, entry):
                    await requests.ask(partial(self._release, pod, entry, requests))
            except ApiError as error:  # the worker sees what stays allocated, and gives it to no other claim
                log.warning(
                    "cannot free ResourceClaim %s/%s of pod %s: %s", pod.namespace, entry.claim, pod.name, error
                )

    def _line_for(self, pod: PodReference, entry: ClaimEntry) -> asyncio.Lock:
        """The pods that share a claim take turns, since of writes that cross each other all but one get a 409."""
        return self._lines.setdefault((pod.namespace, entry.claim), asyncio.Lock())

    async def _reserve(self, pod: PodReference, entry: ClaimEntry, requests: Requests) -> None:
        claim = await self._claims.read(pod.namespace, entry.claim)
        if claim is None:
            raise BindRefused(f'ResourceClaim "{entry.claim}" has been deleted')
        rules.check_claim(claim, entry)
        if rules.needs_finalizer(claim):
            claim = await requests.write(partial(self._claims.add_finalizer, claim))
        if status := rules.reserving_status(claim, entry, pod):
            await requests.write(partial(self._claims.patch_status, claim, status))

    async def _release(self, pod: PodReference, entry: ClaimEntry, requests: Requests) -> None:
        claim = await self._claims.read(pod.namespace, entry.claim)
        if claim and (status := rules.releasing_status(claim, entry, pod, await self._pods.read_node_name(pod))):
            await requests.write(partial(self._claims.patch_status, claim, status))
