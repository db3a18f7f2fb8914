"""The role that fills in the lists of `moorline get`, and the items that it gives. docs/routes.md has their JSON."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from streams.engine.state.entities import NodeState, PodState
from streams.engine.state.roles import Role

DomainPath = tuple[str, ...]  # a domain's ancestors from the top, and the domain. The whole cluster's is empty


class Item(Struct, rename="camel", kw_only=True, gc=False):
    def is_in(self, namespace: str) -> bool:
        return True


class Loan(Item):
    quota: str | None  # None is room that is promised to nobody
    amount: int


class QuotaAmounts(Item):
    min: int
    max: int | None
    guarantee: int
    runtime: int | None
    request: int
    used: int
    borrowed: int = 0
    lent: int = 0
    lenders: tuple[Loan, ...] = ()


class QuotaItem(Item):
    name: str
    parent: str | None
    depth: int
    namespaces: list[str]
    built_in: bool
    problem: str | None
    resources: dict[str, QuotaAmounts]

    def is_in(self, namespace: str) -> bool:
        return namespace in self.namespaces


class DomainItem(Item):
    path: DomainPath
    tier: int | None
    nodes: int


class GangFacts(NamedTuple):
    name: str  # with its namespace
    min_member: int | None
    members: dict[str, list[PodState]]  # by state: pending, held, running and succeeded
    problem: str
    earmarked_nodes: int
    expected_start_us: int | None


class NodeLoadFacts(NamedTuple):
    is_expired: bool
    amounts: dict[str, tuple[int, int]]  # by resource: reported and estimated


class Lister(Role):
    """Is asked between steps, and changes nothing. Steps may run between any two items of an iterator."""

    def list_quotas(self) -> Iterator[QuotaItem]:
        """Each before its children."""
        return iter(())

    def list_gangs(self) -> Iterator[GangFacts]:
        return iter(())

    def list_domains(self) -> Sequence[DomainItem]:
        """In any order."""
        return ()

    def domain_of(self, node: NodeState) -> DomainPath:
        """The lowest that holds this known node."""
        return ()

    def load_of(self, node: NodeState) -> NodeLoadFacts | None:
        """Of a known node."""
        return None
