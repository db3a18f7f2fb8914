"""A folder for each family of kinds: `wire` is the JSON, `objects` what the engine sees, and `read` the way between."""
