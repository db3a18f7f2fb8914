"""Prints the history of a seed as input for `moorline replay`."""

import json
import sys

from streams.model.base.times import format_time
from tests.properties.history import play

for cycle in play(int(sys.argv[1])):
    for event in cycle.events or [{"type": "TICK"}]:
        watch_event = event if "type" in event else {"type": "MODIFIED", "object": event}
        print(json.dumps({"time": format_time(cycle.time_us), **watch_event}))
