"""DynamicResources: allocates the devices of ResourceClaims, as kube-scheduler does."""
