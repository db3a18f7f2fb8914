"""What `why --quota` says of one quota."""

from typing import Any

from streams.engine.cluster.cluster import Cluster
from streams.engine.explain.summary import Summary
from streams.model.base.quantity import format_amount
from streams.model.kinds.pod.objects import Shape
from streams.plugins.elastic_quota.books import Books
from streams.plugins.elastic_quota.quota import Quota
from streams.plugins.elastic_quota.reports import quota_facts

_MOST_BORROWERS = 10


def summarize(cluster: Cluster, books: Books, quota: Quota) -> Summary:
    """A parent's pods are those of all the quotas under it."""
    facts = quota_facts(quota) | {
        "parent": quota.parent.name if quota.parent and quota.parent.parent else None,
        "request": {name: format_amount(name, quota.request(name)) for name in quota.resources()},
        "borrowed": _borrowed(quota),
        "borrowers": _borrowers_beside(quota),
    }
    if problem := quota.closure or (quota.problem and f"it is detached: {quota.problem}"):
        facts["stopped"] = problem

    def is_under(shape: Shape) -> bool:
        account = books.account(shape)
        if account.fault and account.quota.built_in:  # that only stands in for a quota that cannot hold the pod
            return books.tree.name_for(shape.namespace, shape.quota_name, shape.queue) == quota.name
        return quota in account.quota.lineage()

    waiting = [pod for pod in cluster.pods.values() if pod.pending and is_under(pod.object.shape)]
    return Summary({"quota": facts}, waiting)


def _borrowed(quota: Quota) -> dict[str, str]:
    beyond = {} if quota.built_in else {name: quota.used[name] - least for name, least in quota.guarantee.items()}
    return {name: format_amount(name, amount) for name, amount in sorted(beyond.items()) if amount > 0}


def _borrowers_beside(quota: Quota) -> list[dict[str, Any]]:
    """The siblings that borrow a resource of which this quota leaves some of its guarantee unused."""
    unused = {name for name, least in quota.guarantee.items() if quota.used[name] < least}
    found = []
    for sibling in quota.parent.children if quota.parent else ():
        if borrowed := {name: amount for name, amount in _borrowed(sibling).items() if name in unused}:
            found.append({"name": sibling.name, "borrowed": borrowed})
    return found[:_MOST_BORROWERS]
