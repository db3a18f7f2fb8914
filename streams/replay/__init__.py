"""Files in, records out: the engine with no broker."""
