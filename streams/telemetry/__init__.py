"""Prometheus series, made from records and engine state."""

from streams.telemetry.reading import read_gauges
from streams.telemetry.telemetry import CONTENT_TYPE, Telemetry

__all__ = ["CONTENT_TYPE", "Telemetry", "read_gauges"]
