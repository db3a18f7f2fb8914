"""Fuzzes one target with atheris: python -m tests.fuzz TARGET [libFuzzer's flags]."""

import sys
import tempfile
from pathlib import Path

import atheris

# Only the parsers guide the search: an instrumented engine is many times slower.
with atheris.instrument_imports(include=["streams"], exclude=["streams.engine"]):
    import streams.model.files.yaml_documents  # noqa: F401 (it loads late, and would go uninstrumented)
    from tests.fuzz.targets import TARGETS

by_name = {target.__name__: target for target in TARGETS}
if len(sys.argv) < 2 or sys.argv[1] not in by_name:
    sys.exit(f"usage: python -m tests.fuzz {'|'.join(by_name)} [libFuzzer's flags]")
target = by_name[sys.argv[1]]

with tempfile.TemporaryDirectory() as corpus:
    for index, seed in enumerate(TARGETS[target]):
        Path(corpus, str(index)).write_bytes(seed)
    flags = ["-max_total_time=45", "-timeout=10", f"-artifact_prefix={tempfile.gettempdir()}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *flags, corpus], target)
    atheris.Fuzz()
