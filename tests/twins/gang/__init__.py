"""Coscheduling, in layers. Each uses only those before it.

definition  which gang a pod is in, what state it is in, and what defines a gang
partition   the parts of a gang that start whole or not at all
unit        linked gangs, their need, and why they are incomplete
attempt     the walks over a unit's members, with a given way of trying one
spare       spare turns, for lone pods too, since a unit can be their rival
turn        which attempts are made, and the Decisions that follow

`status` and `expected_start` stand on these, and make no Decision.
"""

from tests.twins.gang.definition import NAME, gang_of
from tests.twins.gang.turn import possible_turns
from tests.twins.gang.unit import Unit

__all__ = ["NAME", "Unit", "gang_of", "possible_turns"]
