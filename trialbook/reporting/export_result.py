"""What `export` gives back."""

from dataclasses import dataclass, field

from trialbook.reporting.results import Result
from trialbook.reporting.text import grid

_TENSORS = {
    "number": "doubles, with NaN for a gap",
    "date": "doubles: seconds since 1970, with NaN for a gap",
    "category": 'strings, with "" for a gap',
}
_COLUMNS = {
    "number": "numbers",
    "date": "dates or timestamps, or text such as 2024-12-31 23:59",
    "category": "text, or any type that reads as it",
}


@dataclass(kw_only=True)
class ExportResult(Result):
    file: str
    bytes: int
    inputs: dict[str, str]  # each column's kind
    outputs: list[str]
    classes: list[str]  # in the order of `probabilities` and `prediction_set`
    checked_rows: int
    largest_difference: float
    _units: dict[str, str] = field(repr=False)  # of the numbers that the table wrote in one

    def _lines(self) -> list[str]:
        is_sql = self.file.lower().endswith(".sql")
        runtime = "SQLite's and DuckDB's" if is_sql else "ONNX Runtime's"
        heading = ["column of input_rows", "holds"] if is_sql else ["input", "a vector of"]
        kinds = _COLUMNS if is_sql else _TENSORS
        inputs = [
            [name, kinds.get(kind, kinds["category"]) + self._units.get(name, "")]
            for name, kind in self.inputs.items()
        ]
        lines = [
            f"Wrote {self.file} ({self.bytes / 1e6:.2f} MB). On {self.checked_rows:,} made-up "
            f"rows, {runtime} answers are the model's within {self.largest_difference:.1g}.",
            "",
            *grid([heading, *inputs]),
            "",
            f"Outputs: {', '.join(self.outputs)}",
        ]
        if self.classes and not is_sql:
            lines.append(f"Classes, in order: {', '.join(self.classes)}")
        return lines
