"""Finds a node for one pod, and makes the outcome stand."""
