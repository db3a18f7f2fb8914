"""Volumes, their claims and classes, and what CSI drivers say of nodes."""
