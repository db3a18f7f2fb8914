"""The commands. Each imports what is slow to load only once it runs."""
