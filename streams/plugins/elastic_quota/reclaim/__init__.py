"""Gets a quota its promised share back, and lets priority count within one quota."""
