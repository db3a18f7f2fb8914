"""Label selectors, node selectors and node affinity, laid out like a kind."""
