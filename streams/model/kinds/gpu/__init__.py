"""Koordinator's Device: the GPUs of one node."""
