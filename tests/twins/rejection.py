from dataclasses import dataclass, field
from typing import NamedTuple


class Rejection(NamedTuple):
    messages: list[str]
    resolvable: bool


@dataclass
class Prose:
    """Stands for a message whose wording is free, as long as it has this start and names these things."""

    start: str = ""
    naming: list[str] = field(default_factory=list)

    def fits(self, message):
        return message.startswith(self.start) and all(word in message for word in self.naming)


def refused(reasons, wait_reason, *, resolvable):
    status = "Unschedulable" if resolvable else "UnschedulableAndUnresolvable"
    return {"status": status, "node": None, "reasons": reasons, "waitReason": wait_reason}
