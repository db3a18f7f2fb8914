"""Node selectors and node affinity."""
