"""Topic names, credentials and clients, for every command that reaches a broker."""
