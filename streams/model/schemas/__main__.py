"""Writes the schemas into the folder that it is given."""

import sys
from pathlib import Path

from streams.model.schemas.generate import generate

if len(sys.argv) != 2:
    sys.exit("usage: python -m streams.model.schemas FOLDER")
for name, text in generate().items():
    path = Path(sys.argv[1], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
