"""Decides which waiting pods get another turn."""
