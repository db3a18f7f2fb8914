"""Prefers nodes whose resources fill evenly."""
