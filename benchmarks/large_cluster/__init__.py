"""One worker with a large, busy cluster."""
