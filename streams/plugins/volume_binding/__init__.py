"""Keeps a pod on nodes that can reach its volumes."""
