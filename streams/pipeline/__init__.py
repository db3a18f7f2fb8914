"""The worker: a Faust app that merges the inputs into a journal, and runs the engines over it."""
