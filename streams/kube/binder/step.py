"""What a pre-bind step is. There is one for each kind of allocation that a Decision can carry."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol, TypeVar

from streams.kube.binder.permissions import Permission
from streams.model.records import Decision

_T = TypeVar("_T")


class BindRefused(Exception):
    """The placement cannot be carried out. The message goes into the BindResult."""


class Ask(Protocol):
    """Runs `request` from its start again after a 409 or an error that may pass, and raises any other ApiError."""

    async def __call__(self, request: Callable[[], Awaitable[_T]], /) -> _T: ...


class Requests(NamedTuple):
    """A step's way to the API server. Each of these ends the step if a newer Decision has come."""

    ask: Ask  # in a bind slot
    poll: Ask  # in none, for a wait that may be long
    be_in_force: Callable[[], Awaitable[None]]  # before a write, since the reads before it may have been slow


class PreBindStep(Protocol):
    name: str  # the Decision's field, and the word in a BinderStatus
    permissions: tuple[Permission, ...]

    def has_work(self, decision: Decision) -> bool: ...

    async def prepare(self, decision: Decision, requests: Requests) -> None:
        """Returns once the pod may be bound, or raises BindRefused. A later binder may run it again from its start."""
