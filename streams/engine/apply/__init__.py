"""Events change a cluster's state."""
