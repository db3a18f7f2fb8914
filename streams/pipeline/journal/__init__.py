"""The journal and its checkpoints: their stored form, and how they are written and read back."""
