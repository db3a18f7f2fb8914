"""Repairs to aiokafka's private parts, each with its reason. tests/pipeline/test_hooks.py guards them."""
