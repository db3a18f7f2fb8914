"""Node, and the reports on its load: NodeMetric and NodeMetrics."""
