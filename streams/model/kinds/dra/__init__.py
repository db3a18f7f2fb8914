"""Dynamic resource allocation: the devices that drivers publish, their classes, and claims to them."""
