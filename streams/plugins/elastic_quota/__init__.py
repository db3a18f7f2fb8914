"""Shares the cluster between teams, which may borrow what others leave idle."""
