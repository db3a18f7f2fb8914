"""One attempt of a job in one candidate. It leaves the world as it found it."""

from tests.twins.gang import NAME as COSCHEDULING
from tests.twins.gang.attempt import member_order
from tests.twins.topology.member import NAME, Outcome, rooms_upwards, try_member


class Attempt:
    def __init__(self, job, domain, order, walks, *, is_tight=False):
        self.job, self.domain, self.order, self.is_tight = job, domain, order, is_tight
        self.tried = {}  # outcomes by pod key, in the order tried
        for is_wanted in walks:
            for pod in order:
                if pod.key not in self.tried and is_wanted(pod):
                    self.tried |= self.try_with_partition(pod)
        self.is_met = job.unit.is_met()
        self.undo(self.tried)

    def try_with_partition(self, pod):
        job, partition = self.job, self.job.unit.partition_of(pod)
        if partition is None:
            return self.place([pod], self.domain.nodes)
        members = [each for each in self.order if job.unit.partition_of(each) is partition]
        if not job.request_of(partition):
            outcomes = self.place(members, self.domain.nodes)
        elif job.partition_candidates(partition, self.domain):
            outcomes = self.place_in_best_domain(partition, members)
        else:
            return {each.key: Outcome(plugins={NAME}) for each in members}
        if job.unit.gang_of(pod).is_ready(partition):
            return outcomes
        self.undo(outcomes)
        # A member that had a node until now has no reasons of its own, and gets those of the first that had none.
        cause = next(outcome.plugins for outcome in outcomes.values() if not outcome.node)
        return {key: Outcome(plugins=(each.plugins or cause) | {COSCHEDULING}) for key, each in outcomes.items()}

    def place_in_best_domain(self, partition, members):
        job, trials = self.job, []
        rooms = rooms_upwards(job.world, member_order(job.world, members)[0])
        for domain in job.partition_candidates(partition, self.domain):
            closeness = job.tree.closeness(domain, job.peers()) if job.request else []
            outcomes = self.place(members, domain.nodes & self.domain.nodes, partition)
            rank = -len(placed(outcomes)), domain.tier, [-count for count in closeness], rooms(domain), domain.name
            trials.append((rank, outcomes))
            self.undo(outcomes)
        outcomes = min(trials, key=lambda trial: trial[0])[1]
        for key, node in placed(outcomes).items():
            self.put(key, node)
        return outcomes

    def place(self, members, allowed, asking_partition=None):
        job, outcomes = self.job, {}
        for pod in members:
            circles = [job.tree.peers(asking_partition.members)] if asking_partition else []
            circles += [job.peers()] if job.request else []
            left = (len(members) if asking_partition else len(self.order) - len(self.tried)) - len(outcomes)
            outcomes[pod.key] = try_member(job.world, job.tree, pod, allowed, circles, left, self.is_tight)
            self.put(pod.key, outcomes[pod.key].node)
        return outcomes

    def put(self, key, node):
        world = self.job.world
        world.pods[key].node, world.pods[key].load_time_us = node, world.now_us if node else None

    def undo(self, outcomes):
        for key in outcomes:
            self.put(key, None)


def placed(outcomes):
    return {key: outcome.node for key, outcome in outcomes.items() if outcome.node}
