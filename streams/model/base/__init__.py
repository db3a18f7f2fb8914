"""What all kinds share: limits, faults, units, metadata and selectors."""
