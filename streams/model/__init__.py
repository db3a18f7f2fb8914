"""Kubernetes JSON becomes small immutable typed objects; records out."""
