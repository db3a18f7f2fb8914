"""Pod: what it asks for, and where it may run."""
