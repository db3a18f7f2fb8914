"""Writes how gangs and quotas stand into the `status` of their objects."""
