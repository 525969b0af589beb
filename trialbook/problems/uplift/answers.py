"""Each row's effects, and the treatment that it should get."""

from typing import Any

import pandas as pd

from trialbook.errors import InputError
from trialbook.problems.table.answers import TableAnswers


class UpliftAnswers(TableAnswers):
    def schema(self) -> dict[str, Any]:
        schema = super().schema()
        schema["params"]["top"] = "N or SHARE%: only the rows that it pays most to treat"
        return schema

    def names_beside(self, cells: pd.DataFrame) -> dict[str, str]:
        """A trial's own column is often named `treatment`."""
        return {"treatment": "treatment_advised"} if "treatment" in cells.columns else {}

    def check_export(self) -> None:
        raise InputError(
            "An export cannot carry whom to treat. Serve it with `mlflow models serve`."
        )


ANSWERS = UpliftAnswers
