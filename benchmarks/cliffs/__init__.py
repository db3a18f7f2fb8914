"""Ordinary clusters in which one batch could cost far more than its size suggests."""
