"""DeviceShare: books each GPU by itself, as Koordinator does."""
