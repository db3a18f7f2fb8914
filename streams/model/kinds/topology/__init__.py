"""HyperNode: one domain of the network."""
