"""Turns batches of events into records and rows, with no I/O and no clock. Start at engine.py, then cycle.py."""
