"""What follows for a gang from a cycle: its status, or the eviction of what is left of it."""
