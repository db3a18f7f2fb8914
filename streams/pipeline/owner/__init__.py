"""The owner of a journal partition: it runs the engines, and commits their rows and records together."""
