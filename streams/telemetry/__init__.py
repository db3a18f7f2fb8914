"""Prometheus series, made from records and engine state."""
