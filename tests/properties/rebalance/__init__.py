"""Histories with LowNodeLoad on. The twins know nothing of moves, so these have checks of their own."""
