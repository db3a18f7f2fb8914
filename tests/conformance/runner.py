"""Loads conformance cases and replays them."""

import json
import tempfile
import warnings
from pathlib import Path

from streams import replay_files

CASES = Path(__file__).parent / "cases"


def load_cases(suite="*"):
    files = sorted(CASES.glob(f"{suite}.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def run_case(case, *, explain=True):
    """The records, in their JSON form. Raises ConfigError."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # many cases name plugins that Moorline lacks
        events, config = Path(folder, "events.jsonl"), None
        events.write_text("".join(json.dumps(event) + "\n" for event in case["events"]))
        if case.get("config"):
            config = Path(folder, "config.json")
            config.write_text(json.dumps(case["config"]))
        return list(replay_files(events, config=config, explain=explain))
