"""Input becomes events, and events become JSON again."""

from streams.model.faults import Fault
from streams.model.parse.reading import Parsed, read_event
from streams.model.parse.usual import read_usual
from streams.model.parse.writing import read_object, read_written, write_event, write_tick

__all__ = ["Fault", "Parsed", "read_event", "read_object", "read_usual", "read_written", "write_event", "write_tick"]
