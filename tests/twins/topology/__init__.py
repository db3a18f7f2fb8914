"""NetworkTopology by brute force: every candidate domain is tried in full, and the best is picked afterwards.

tree     the domains, from HyperNodes or from node labels
request  what a job or a partition asks for, and the candidates that follow
member   the node for one member
attempt  the walks over a job in one candidate, partition by partition
turn     the winning candidate, and what the members are told

It builds on `gang` and on the filters and scores of `scheduler`. It knows no quota, backoff or preemption.
"""

from tests.twins.topology.turn import Job

__all__ = ["Job"]
