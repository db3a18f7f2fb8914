"""Keeps each node within the number of volumes that its CSI drivers can attach."""
