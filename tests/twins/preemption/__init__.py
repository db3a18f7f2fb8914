"""A lone pod's search for victims, by trying every node and every start.

victims      what both searches share: who is never taken, budgets, and plans
items        surplus members, lone pods and whole gangs
by_priority  DefaultPreemption
reclaim      ElasticQuota's rounds, scopes and plans
turn         which search runs, and when a hold is kept
"""

from tests.twins.preemption.turn import lone_turn

__all__ = ["lone_turn"]
