"""What a pre-bind step is. There is one for each kind of allocation that a Decision can carry."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from streams.kube.binder.permissions import Permission
from streams.model.records import Decision

_T = TypeVar("_T")


class BindRefused(Exception):
    """The placement cannot be carried out. The message goes into the BindResult."""


class Ask(Protocol):
    async def __call__(self, request: Callable[[], Awaitable[_T]], /) -> _T: ...


class Requests(NamedTuple):
    """A step's way to the API server. Before a bind, each of these ends the step if a newer Decision has come.

    `ask` and `poll` run a request from its start again after a 409 or an error that may pass, and raise any other.
    """

    ask: Ask  # in a bind slot
    poll: Ask  # in none, for a wait that may be long
    write: Ask  # once, for each write inside a request, since the reads before it may have been slow


class Writer(Protocol):
    name: str  # the Decision's field, and the word in a BinderStatus
    permissions: tuple[Permission, ...]


class PreBindStep(Writer, Protocol):
    def has_work(self, decision: Decision) -> bool: ...

    async def prepare(self, decision: Decision, requests: Requests) -> None:
        """Returns once the pod may be bound, or raises BindRefused. A later binder may run it again from its start."""


@runtime_checkable
class ReversibleStep(PreBindStep, Protocol):
    async def release(self, decision: Decision, requests: Requests) -> None:
        """Undoes `prepare` for a placement that came to nothing, or frees what a waiting pod's Decision lists.

        `prepare` may have run in part, not at all, or in an earlier binder, and later Decisions may have been carried
        out since. So only the objects tell what there is to give back.
        """
