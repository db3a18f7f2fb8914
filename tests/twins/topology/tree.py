"""The domains that follow from the objects that exist now."""

import re
from dataclasses import dataclass, field

from tests.twins.gang.partition import selects
from tests.twins.objects import dig, labels_of


@dataclass(eq=False)
class Domain:
    name: str
    tier: int
    tier_name: str | None = None
    parent: "Domain | None" = None
    nodes: set = field(default_factory=set)  # those of its descendants too

    @property
    def lineage(self):
        """Itself first, and the root last."""
        return [self, *(self.parent.lineage if self.parent else [])]


class Tree:
    def __init__(self, world, args):
        self.domains, leaves = from_labels(world, args["tiers"]) if args.get("tiers") else from_hyper_nodes(world)
        self.tiers = sorted({domain.tier for domain in self.domains})
        self.root = Domain("", max(self.tiers, default=0) + 1)
        for domain in self.domains:
            domain.parent = domain.parent or self.root
        self.leaves = {name: leaves[name] or self.root for name in world.nodes}
        for name, leaf in self.leaves.items():
            for domain in leaf.lineage:
                domain.nodes.add(name)

    def peers(self, members):
        """The node of each placed member, if it is known."""
        return [pod.node for pod in members if pod.node in self.leaves]

    def anchor(self, peers):
        return next(each for each in self.leaves[peers[0]].lineage if each.nodes >= set(peers)) if peers else None

    def closeness(self, leaf, peers):
        lineage = leaf.lineage[:-1]
        below = [[domain for domain in lineage if domain.tier <= tier] for tier in self.tiers]
        return [sum(peer in domains[-1].nodes for peer in peers) if domains else 0 for domains in below]

    def tier_named(self, name):
        return min((domain.tier for domain in self.domains if domain.tier_name == name), default=None)


def from_labels(world, tiers):
    domains, leaves = {}, {}
    for node_name, node in world.nodes.items():
        values, above = [], None
        for tier, entry in reversed(list(enumerate(tiers, start=1))):
            values.append(labels_of(node).get(entry["nodeLabel"], ""))
            if values[-1]:
                name = "/".join(values)
                above = domains.setdefault(name, Domain(name, tier, entry.get("name", entry["nodeLabel"]), above))
        leaves[node_name] = above
    return list(domains.values()), leaves


def from_hyper_nodes(world):
    specs = {name: each["spec"] for name, each in world.objects["HyperNode"].items()}
    domains = [Domain(name, spec.get("tier", 0), spec.get("tierName")) for name, spec in specs.items()]
    domains.sort(key=lambda domain: (domain.tier, domain.name))

    def first_claimant(among, kind, claims):
        for domain in among:
            if any(each["type"] == kind and claims(each["selector"]) for each in specs[domain.name].get("members", [])):
                return domain
        return None

    for child in domains:
        higher = [domain for domain in domains if domain.tier > child.tier]
        child.parent = first_claimant(higher, "HyperNode", lambda by, child=child: names(by, child.name))
    return domains, {
        name: first_claimant(domains, "Node", lambda by, node=node: matches(by, node))
        for name, node in world.nodes.items()
    }


def names(selector, name):
    return dig(selector, "exactMatch", "name") == name


def matches(selector, node):
    name = node["metadata"]["name"]
    if "regexMatch" in selector:
        return re.search(selector["regexMatch"]["pattern"], name) is not None
    if "labelMatch" in selector:
        return any(selector["labelMatch"].values()) and selects(selector["labelMatch"], labels_of(node))
    return names(selector, name)
