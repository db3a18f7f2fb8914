"""One cluster's whole state, and the moves that change it."""
