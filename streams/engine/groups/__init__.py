"""The turn of pods that are placed together or not at all."""
