"""The scheduling rules, one plugin a folder or module."""
