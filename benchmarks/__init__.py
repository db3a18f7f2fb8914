"""Measurements of the real pipeline. Run one with `python -m benchmarks.NAME`; docs/benchmarks.md has the method."""
