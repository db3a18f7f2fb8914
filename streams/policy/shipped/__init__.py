"""The policies that come with Moorline. Each is a YAML file in this folder, and is chosen by its name."""

from pathlib import Path


def shipped_policies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
