"""Sums and tables over pods and nodes, kept so that no question loops over them."""
