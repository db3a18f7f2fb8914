"""A number with its noun. It imports nothing, since `moorline --help` loads it."""


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
