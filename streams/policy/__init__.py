"""A KubeSchedulerConfiguration becomes profiles of plugins."""
