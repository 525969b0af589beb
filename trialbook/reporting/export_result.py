"""What `export` gives back."""

from dataclasses import dataclass

from trialbook.reporting.results import Result
from trialbook.reporting.text import grid

_TENSORS = {
    "number": "doubles, with NaN for a gap",
    "date": "doubles: seconds since 1970, with NaN for a gap",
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

    def _lines(self) -> list[str]:
        inputs = [
            [name, _TENSORS.get(kind, 'strings, with "" for a gap')]
            for name, kind in self.inputs.items()
        ]
        classes = [f"Classes, in order: {', '.join(self.classes)}"] if self.classes else []
        return [
            f"Wrote {self.file} ({self.bytes / 1e6:.2f} MB). On {self.checked_rows:,} made-up "
            f"rows, ONNX Runtime's answers are the model's within {self.largest_difference:.1g}.",
            "",
            *grid([["input", "a vector of"], *inputs]),
            "",
            f"Outputs: {', '.join(self.outputs)}",
            *classes,
        ]
