from typing import NamedTuple


class Rejection(NamedTuple):
    messages: list[str]
    resolvable: bool
