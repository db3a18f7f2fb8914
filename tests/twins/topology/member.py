"""The node for one member: closeness, then room, and only then the scores."""

from collections import defaultdict
from dataclasses import dataclass, field

from tests.twins.gang.attempt import fullest
from tests.twins.objects import allocatable
from tests.twins.requests import add
from tests.twins.scheduler import rejections_of, scores_of

NAME = "NetworkTopology"


@dataclass
class Outcome:
    node: str | None = None
    plugins: set = field(default_factory=set)  # those in `reasons`
    is_resolvable: bool = True
    scores: dict = field(default_factory=dict)  # this plugin's, by feasible node

    @property
    def status(self):
        return "Scheduled" if self.node else "Unschedulable" if self.is_resolvable else "UnschedulableAndUnresolvable"


def survey(world, pod, allowed):
    """The feasible nodes, and the outcome should there be none."""
    first = {name: next(iter(rejections_of(world, pod, world.nodes[name])), None) for name in sorted(allowed)}
    rejections = [each for each in first.values() if each]
    plugins = {plugin for plugin, _ in rejections} | ({NAME} if world.nodes.keys() - allowed else set())
    missed = Outcome(None, plugins, any(rejection.resolvable for _, rejection in rejections))
    return [name for name, rejection in first.items() if not rejection], missed


def try_member(world, tree, pod, allowed, circles, left, is_tight):
    """`circles` are the peers to be close to: those of its partition, then those of its job, if each has a request."""
    feasible, missed = survey(world, pod, allowed)
    if not feasible:
        return missed
    if not circles:
        return Outcome(fullest(world, pod, feasible) if is_tight else best_scored(world, pod, feasible, feasible, {}))
    closeness = {name: [tree.closeness(tree.leaves[name], peers) for peers in circles] for name in feasible}
    closest = [name for name in feasible if closeness[name] == max(closeness.values())]
    kept = descend(tree, tree.root, {name: copies(world, pod, name) for name in closest}, left)
    scores = {name: score(tree, name, next(filter(None, circles), [])) for name in feasible}
    node = fullest(world, pod, kept) if is_tight else best_scored(world, pod, feasible, kept, scores)
    return Outcome(node, scores=scores)


def best_scored(world, pod, feasible, kept, own_scores):
    """The kept nodes share a leaf and so this plugin's score, whose weight therefore cannot matter."""
    if len(kept) == 1:
        return kept[0]
    assert len({own_scores.get(name) for name in kept}) == 1
    scored = scores_of(world, pod, feasible)
    return min(kept, key=lambda name: (-scored[name]["total"], name))


def descend(tree, domain, rooms, left):
    groups = defaultdict(dict)
    for name, room in rooms.items():
        lineage = tree.leaves[name].lineage
        groups[next((each for each in lineage if each.parent is domain), domain)][name] = room

    def rank(child):
        room = sum(groups[child].values())
        return room < left, room if room >= left else -room, child.name

    chosen = min(groups, key=rank)
    return list(groups[chosen]) if chosen is domain else descend(tree, chosen, groups[chosen], left)


def score(tree, name, peers):
    leaf, top = tree.leaves[name], tree.root.tier
    if not peers or leaf is tree.root:
        return 0
    shared = tree.anchor([name, *peers])
    return 50 * (top - shared.tier) // (top - tree.tiers[0]) + 50 * tree.closeness(leaf, peers)[0] // len(peers)


def copies(world, pod, name):
    size, neighbours = allocatable(world.nodes[name]), world.pods_on(world.nodes[name])
    taken = add(*(other.request for other in neighbours))
    fits = [(size.get(resource, 0) - taken[resource]) // asked for resource, asked in pod.request.items() if asked]
    return min([size.get("pods", 0) - len(neighbours), *fits])


def rooms_upwards(world, pod):
    """A function that gives a domain's room for the pod as of now, followed by that of each ancestor."""
    rooms = {name: copies(world, pod, name) for name in survey(world, pod, set(world.nodes))[0]}
    return lambda domain: [sum(rooms.get(name, 0) for name in each.nodes) for each in domain.lineage]
