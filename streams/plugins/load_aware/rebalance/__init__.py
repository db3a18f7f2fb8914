"""LowNodeLoad: cools a node that stays hot, by evicting a pod whose replacement is sure of a cool node.

`heat` reads the reports and `streaks` counts them. The `planner` takes the pods that `eligibility` lets go, and finds
each a node among the `targets`, which are read off the `columns`. `moves` follows each from its Eviction until the
replacement is placed.
"""
