"""One history's workload under two policies.

`recording` reads what happened to each pod. A `simulation` runs the engine under one policy: a pod follows the history
for as long as it is treated as it was then, and `stand_ins` plays its part from there on, with `load` moving its
usage along. `measures` sums up a run, `divergence` explains where two runs part, and `report` puts it all together.
"""
