"""Keeps a stream of small pods from starving a gang or a large pod: after a long wait, nodes drain for it."""
