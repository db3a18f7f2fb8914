"""The quota tree for `moorline get quotas`, with who borrows from whom."""

from collections.abc import Iterator
from operator import add, sub

from streams.engine.state.lister import Loan, QuotaAmounts, QuotaItem
from streams.plugins.elastic_quota.queues import UNLIMITED
from streams.plugins.elastic_quota.quota import DEVICES_SUFFIX, Quota
from streams.plugins.elastic_quota.tree import Tree

_MOST_LENDERS = 5
_NO_LIMIT = 10**18  # Koordinator writes "no limit" as a number above this


def list_quotas(tree: Tree) -> Iterator[QuotaItem]:
    if not tree.has_objects:
        return
    to_list = _children_of(tree.root)[::-1]
    while to_list:
        quota, item = to_list.pop()
        yield item
        to_list += _children_of(quota)[::-1]
    for quota in tree.quotas.values():
        if quota.problem or (quota.built_in and any(quota.requested.values())):
            yield _item(quota)


def _children_of(parent: Quota) -> list[tuple[Quota, QuotaItem]]:
    """Siblings are read at one moment, so that their loans add up."""
    items = [_item(child) for child in parent.children]
    families: dict[str, list[tuple[Quota, QuotaAmounts]]] = {}
    for child, item in zip(parent.children, items, strict=True):
        for resource, amounts in item.resources.items():
            families.setdefault(resource, []).append((child, amounts))
    for resource, family in families.items():
        if not resource.endswith(DEVICES_SUFFIX):
            _attribute_loans(parent, resource, family)
    return list(zip(parent.children, items, strict=True))


def _item(quota: Quota) -> QuotaItem:
    spec = quota.spec
    return QuotaItem(
        name=quota.name,
        parent=quota.parent.name if quota.parent and quota.depth > 1 else None,
        depth=max(quota.depth, 1),
        namespaces=sorted({spec.namespace, *spec.namespaces} - {""}),
        built_in=quota.built_in,
        problem=quota.problem or None,
        resources={resource: _amounts(quota, resource) for resource in quota.resources()},
    )


def _amounts(quota: Quota, resource: str) -> QuotaAmounts:
    return QuotaAmounts(
        min=quota.spec.min.get(resource, 0),
        max=_limit(quota.spec.max.get(resource, UNLIMITED)),
        guarantee=quota.guarantee.get(resource, 0),
        runtime=_limit(quota.runtime.get(resource, UNLIMITED)),
        request=quota.request(resource),
        used=quota.used.get(resource, 0),
    )


def _limit(amount: int) -> int | None:
    return None if amount >= _NO_LIMIT else amount


def _attribute_loans(parent: Quota, resource: str, family: list[tuple[Quota, QuotaAmounts]]) -> None:
    """Room is pooled. Borrowers are taken to use what is promised to nobody, and then idle guarantees."""
    for _, amounts in family:
        amounts.borrowed = max(0, amounts.used - amounts.guarantee)
    borrowed = sum(amounts.borrowed for _, amounts in family)
    if not borrowed:
        return
    promised = sum(amounts.guarantee for _, amounts in family)
    unpromised = min(borrowed, max(0, parent.guarantee.get(resource, 0) - promised))
    lent = _lent_by_each(borrowed - unpromised, resource, family)
    sources: list[tuple[str | None, int]] = []
    for (quota, amounts), amount in zip(family, lent, strict=True):
        amounts.lent = amount
        sources.append((quota.name, amount))
    rest = borrowed - unpromised - sum(lent)
    sources += [(None, unpromised), (parent.name, rest)] if parent.depth else [(None, unpromised + rest)]
    _hand_out(sources, [amounts for _, amounts in family if amounts.borrowed])


def _lent_by_each(wanted: int, resource: str, family: list[tuple[Quota, QuotaAmounts]]) -> list[int]:
    """Room that a quota's own waiting pods ask for is part of its runtime, so it goes last."""
    idle = [max(0, each.guarantee - max(each.used, quota.floor.get(resource, 0))) for quota, each in family]
    unasked = [max(0, each.guarantee - max(each.used, each.request)) for _, each in family]
    if wanted <= sum(unasked):
        return _in_proportion(wanted, unasked)
    asked = list(map(sub, idle, unasked))
    return list(map(add, unasked, _in_proportion(min(wanted, sum(idle)) - sum(unasked), asked)))


def _hand_out(sources: list[tuple[str | None, int]], borrowers: list[QuotaAmounts]) -> None:
    """The largest borrower takes from the largest source first, which keeps amounts whole and the loans few."""
    left = sorted((source for source in sources if source[1]), key=lambda source: -source[1])[::-1]
    for borrower in sorted(borrowers, key=lambda amounts: -amounts.borrowed):
        loans, wanted = [], borrower.borrowed
        while wanted:
            name, amount = left.pop()
            loans.append(Loan(quota=name, amount=min(amount, wanted)))
            if amount > wanted:
                left.append((name, amount - wanted))
            wanted -= loans[-1].amount
        borrower.lenders = tuple(sorted(loans, key=lambda loan: -loan.amount)[:_MOST_LENDERS])


def _in_proportion(total: int, weights: list[int]) -> list[int]:
    """Whole parts that add up to the total, which is at most the sum of the weights."""
    parts, weight_left = [], sum(weights)
    for weight in weights:
        parts.append(total * weight // weight_left if weight else 0)
        total, weight_left = total - parts[-1], weight_left - weight
    return parts
