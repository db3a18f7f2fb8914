"""A second, naive scheduler: plain loops over raw Kubernetes dicts, with no cache and no code from `streams`.

The engine's plugins are vectorised and incremental, so their faults are stale caches and rounding. A twin has
neither: it works everything out anew from the `World` for each question.

A twin is a module with a `NAME`, listed in `scheduler.TWINS`, and either or both of:

    reject(world, pod, node, args) -> Rejection | None
    score(world, pod, nodes, args) -> list[int] | None     # one for each feasible node; None skips the pod

`pod` is a `world.Pod`, a node is its JSON, and `args` is the plugin's arguments as the configuration gives them.

`claims` and `open_claims` serve the two volume twins. `unsupported` and `quota` are asked before any node. `gang` and
`preemption` stand above `scheduler`, and try pods through it.
"""
