"""Spreads pods over zones, hosts and other domains."""
