"""Commands, flags, tables and progress for people."""
