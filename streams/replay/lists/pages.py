"""Which lists there are, and one page of any."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from streams.engine.base.stages import Stages
from streams.engine.engine import Engine
from streams.engine.state.lister import Item, Lister, QuotaItem
from streams.model.records import Eviction, EvictionPlan
from streams.replay.lists.evictions import LatestEvictions
from streams.replay.lists.gangs import read_gangs
from streams.replay.lists.nodes import read_domains, read_nodes
from streams.replay.lists.pending import read_pending
from streams.replay.lists.staging import collect

Json = dict[str, Any]
Items = Sequence[Item | Eviction | EvictionPlan]

_QUOTAS_PER_STAGE = 20
_MOST_CLUSTERS_NAMED = 20


def _read_quotas(engine: Engine) -> Stages[list[QuotaItem]]:
    listers = engine.cluster.plugins.overriding(Lister.list_quotas)
    return collect((quota for lister in listers for quota in lister.list_quotas()), _QUOTAS_PER_STAGE)


_READERS: dict[str, Callable[[Engine], Stages[Items]]] = {
    "pending": read_pending,
    "quotas": _read_quotas,
    "gangs": read_gangs,
    "nodes": read_nodes,
    "domains": read_domains,
}
LISTS = (*_READERS, "evictions")


def read_list(name: str, engine: Engine, evictions: LatestEvictions) -> Stages[Items]:
    if name == "evictions":
        return evictions.of(engine.cluster.name)
    return (yield from _READERS[name](engine))


def in_namespace(items: Items, namespace: str | None) -> Items:
    if namespace is None:
        return items
    return [
        item
        for item in items
        if (
            item.is_in(namespace)
            if isinstance(item, Item)
            else namespace in (item.pod.namespace, item.for_pod.namespace)
        )
    ]


def page_of(items: Sequence[Any], offset: int, limit: int) -> Json:
    end = offset + limit
    return {
        "total": len(items),
        "offset": offset,
        "next": end if end < len(items) else None,
        "items": items[offset:end],
    }


def unknown_cluster(cluster: str | None, known: Collection[str]) -> Json:
    """With no cluster, the caller has named none and there is no default one."""
    names = sorted(known)[:_MOST_CLUSTERS_NAMED]
    listed = ", ".join(map(repr, names)) + (" and more" if len(known) > len(names) else "")
    if not names:
        message = "there is no cluster yet"
    elif cluster is None:
        message = f"name a cluster: {listed}"
    else:
        message = f"cluster {cluster!r} is unknown; there {'is' if len(names) == 1 else 'are'} {listed}"
    return {"error": message, "clusters": names}
