"""Bytes become events, and events become bytes again."""
