"""When a worker is ready, for /readyz and /status."""

from streams.pipeline.owner.owner import Owner


def why_not_ready(owner: Owner) -> str | None:
    return owner.health.trouble() or (None if owner.recovered else "recovering")
