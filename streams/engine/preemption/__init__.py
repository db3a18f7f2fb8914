"""Makes room for one pod by choosing victims."""
