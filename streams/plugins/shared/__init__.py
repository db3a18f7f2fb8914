"""What several plugins use, and the engine does not."""
