from tests.twins.load_aware.rules import NAME, reject, score

__all__ = ["NAME", "reject", "score"]
