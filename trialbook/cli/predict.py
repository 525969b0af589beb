"""`trialbook predict`, which writes a large table's answers as they come."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trialbook.cli import entry
from trialbook.errors import Notice
from trialbook.runtime import interrupts
from trialbook.settings import Settings


def predict_in_pieces(model_uri: str, table: str, as_json: bool, **options: Any) -> None:
    settings = Settings.of(options, "predict")
    from trialbook.io.writing import write_pieces
    from trialbook.workflows.predict import predict

    output = Path(settings.output) if settings.output else None
    warnings: list[Notice] = []
    rows = 0

    def pieces() -> Iterator[Any]:
        nonlocal rows
        for piece in predict(model_uri, table, settings, warnings, in_pieces=True):
            rows += len(piece)
            yield piece

    records = None
    if as_json and not output:
        records = [record for piece in pieces() for record in _records(piece)]
    else:
        with interrupts.raising():  # so that SIGTERM, too, leaves no half-written file
            write_pieces(pieces(), output)
    entry.warn(warnings)
    if as_json:
        fields = {"rows": rows, "output": output and str(output), "predictions": records}
        print(json.dumps(fields | {"warnings": [asdict(notice) for notice in warnings]}))
    elif output:
        print(f"Wrote {rows:,} rows to {output}.", file=sys.stderr)


def _records(piece: Any) -> list[dict[str, Any]]:
    return json.loads(piece.to_json(orient="records", date_format="iso", double_precision=15))
