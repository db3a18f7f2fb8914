"""A job's turn: every candidate is tried, one wins, and the members are told."""

from tests.twins.gang import NAME as COSCHEDULING
from tests.twins.gang import Unit
from tests.twins.gang.attempt import differ_in_requests, member_order, second_order, walk_for_extras, walks_for_need
from tests.twins.profile import args_of, profile_for
from tests.twins.topology import request
from tests.twins.topology.attempt import Attempt, placed
from tests.twins.topology.member import NAME, Outcome, rooms_upwards, survey
from tests.twins.topology.tree import Tree


class Job:
    """The unit of the member that starts the turn. Like a Unit, it sees later placements but no later event."""

    def __init__(self, world, leader):
        self.world, self.unit, self.priority = world, Unit(world, leader), world.priority(leader)
        self.tree = Tree(world, args_of(profile_for(world.config, leader.json), NAME))
        self.request = request.of_job(self.tree, self.unit)
        self.notes = set()  # what the turn came across, so that a test can tell what its histories reach

    def peers(self):
        return self.tree.peers(pod for gang in self.unit.gangs.values() for pod in gang.members)

    def request_of(self, partition):
        return partition and request.of_spec(self.tree, partition.policy)

    def candidates(self):
        return request.candidates(self.tree, self.request, self.peers()) if self.request else [self.tree.root]

    def partition_candidates(self, partition, within):
        peers = self.tree.peers(partition.members)
        found = request.candidates(self.tree, self.request_of(partition), peers)
        return [domain for domain in found if peers or within in domain.lineage]

    def hyper_node(self):
        """A partition policy's request counts even while the policy takes no member."""
        definitions = [gang.definition for gang in self.unit.gangs.values() if gang.definition]
        asked = [request.of_spec(self.tree, policy) for each in definitions for policy in each.partition_policies]
        anchor = self.tree.anchor(self.peers())
        return (anchor.name or None) if anchor and (self.request or any(asked)) else None

    def turn(self):
        """Outcomes by pod key, in the order of the output."""
        pending = member_order(self.world, self.unit.pending())
        outcomes = {pod.key: Outcome(plugins={COSCHEDULING}, is_resolvable=False) for pod in pending}
        members = self.unit.startable(pending)
        if not members or not self.unit.is_complete():
            return outcomes
        if len(members) < len(pending):
            self.notes.add("a partition is left out")
        made = self.search(members)
        rest = {key: outcome for key, outcome in (outcomes | made).items() if not outcome.node}
        untried = {pod.key for pod in members} - made.keys()
        return {key: made[key] for key in placed(made)} | {key: rest[key] for key in rest if key not in untried}

    def search(self, members):
        if not self.candidates():
            self.notes.add("no candidate" if self.request.is_valid else "an invalid request")
            return {pod.key: Outcome(plugins={NAME}, is_resolvable=False) for pod in members}
        walks = [*walks_for_need(self.unit), walk_for_extras(self.unit, self.priority)]
        first = [Attempt(self, domain, members, walks) for domain in self.candidates()]
        reverse = second_order(self.world, members)
        last = [each if each.is_met else Attempt(self, each.domain, reverse, walks) for each in first]
        if differ_in_requests(members):
            last = [each if each.is_met else Attempt(self, each.domain, members, walks, is_tight=True) for each in last]
        met = [each for each in last if each.is_met]
        if not met:
            return self.refuse(members, self.best(first, members[0]))
        winner = self.best(met, members[0])
        self.notes |= {"a further attempt wins"} if winner not in first else set()
        for key, outcome in winner.tried.items():
            outcome.is_resolvable = bool(outcome.node) or not self.is_hopeless(self.world.pods[key])
        return winner.tried

    def best(self, attempts, first_member):
        rooms_of = rooms_upwards(self.world, first_member)

        def rank(attempt):
            room, *above = rooms_of(attempt.domain)
            return -len(placed(attempt.tried)), attempt.domain.tier, room, above, attempt.domain.name

        winner, *others = sorted(attempts, key=rank)
        if others and winner.is_met:
            rules = zip(("members", "tier", "room", "room above", "name"), rank(winner), rank(others[0]), strict=True)
            self.notes.add(next(f"won by {rule}" for rule, own, other in rules if own != other))
        return winner

    def refuse(self, members, attempt):
        key, missed = next((key, each) for key, each in attempt.tried.items() if not each.node)
        requests = self.request, self.request_of(self.unit.partition_of(self.world.pods[key]))
        plugins = {COSCHEDULING, *missed.plugins, *(NAME for each in requests if each and each.is_hard)}
        is_resolvable = self.unit.is_complete(without=[pod.key for pod in members if self.is_hopeless(pod)])
        return {pod.key: Outcome(None, plugins, is_resolvable) for pod in members}

    def is_hopeless(self, pod):
        partition, allowed = self.unit.partition_of(pod), set()
        for domain in self.candidates():
            for inner in self.partition_candidates(partition, domain) if self.request_of(partition) else [domain]:
                allowed |= inner.nodes & domain.nodes
        feasible, missed = survey(self.world, pod, allowed)
        return not feasible and not missed.is_resolvable
