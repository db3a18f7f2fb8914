"""What follows for a gang from a cycle: its status, a warning, or the eviction of what is left of it."""
