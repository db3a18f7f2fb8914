"""Keeps the pods of a job close on the network."""
