"""What in a dump cannot move to Moorline, and what Moorline would ignore.

`dump` keeps each object's JSON whole, and `workloads` says whose each pod is. `ignored` compares that JSON with what
the model reads. `report` adds what the engine's plugins refuse.
"""
