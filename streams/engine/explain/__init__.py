"""What can be said of a cluster as it stands: why a pod waits, shadow Verdicts, and gauges."""
