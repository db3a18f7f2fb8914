"""Reads a JSON array of batches, and prints what each after the first costs. It uses the checkout on `PYTHONPATH`."""

import sys
import time

import orjson

from benchmarks.engine_alone import EngineAlone


def main() -> None:
    setup, *batches = orjson.loads(sys.stdin.buffer.read())
    engine = EngineAlone(setup)
    for batch in batches:
        started = time.process_time()
        outcome = engine.step(batch)
        cpu_ms = (time.process_time() - started) * 1000
        decisions = [record for record in outcome.records if record["kind"] == "Decision"]
        effects = [outcome.pods("Scheduled"), outcome.pods("Preempting"), [each["pod"] for each in outcome.evictions]]
        sys.stdout.buffer.write(orjson.dumps([cpu_ms, len(decisions), effects]) + b"\n")


if __name__ == "__main__":
    main()
