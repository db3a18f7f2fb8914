"""The demo's story, a module a chapter. To add one, write its `play` and list it here.

A chapter may say beforehand what it does to the cluster. What Moorline did, it must take from the records and
metrics that came back. It leaves the nodes as it found them; its pods and other objects are deleted for it.
"""

from collections.abc import Awaitable, Callable

from streams.demo.chapters import (
    borrowing,
    burst,
    dead_agent,
    devices,
    fair_share,
    gang,
    hot_node,
    lost_node,
    rebalance,
    reclaim,
)
from streams.demo.stage import Stage

CHAPTERS: dict[str, Callable[[Stage], Awaitable[None]]] = {
    "A hot node": hot_node.play,
    "A dead metrics agent": dead_agent.play,
    "A burst of pods": burst.play,
    "A borrowed quota, and a deleted one": borrowing.play,
    "A gang starts whole": gang.play,
    "A job loses a node": lost_node.play,
    "A team gets its share back": reclaim.play,
    "Shared GPUs, and a claim to a device": devices.play,
    "Fair share lets a newcomer in": fair_share.play,
    "A node that stays hot is cooled": rebalance.play,
}
