"""Moorline: a Kubernetes scheduler that runs as a Kafka stream processor."""
