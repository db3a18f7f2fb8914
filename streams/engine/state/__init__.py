"""Pods, nodes and the policy, as the engine holds them."""
