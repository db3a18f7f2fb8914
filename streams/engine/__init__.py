"""Cluster state, the queue, the cycle, trial placement and the plugin protocol. No I/O and no clock."""
