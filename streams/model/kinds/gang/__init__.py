"""PodGroup, and the labels and annotations that make a pod a member of a gang."""
