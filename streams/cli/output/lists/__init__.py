"""`moorline status` and `moorline get` as text, made from their JSON."""
