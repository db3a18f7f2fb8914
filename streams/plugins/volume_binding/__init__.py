"""Keeps a pod on nodes that can reach its volumes, and finds volumes for its claims that have none."""
