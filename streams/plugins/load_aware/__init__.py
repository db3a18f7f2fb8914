"""Keeps pods off nodes that are really busy, and prefers idle ones."""
