"""A model → the text of a SELECT, checked in SQLite and in DuckDB."""

import math
import sqlite3
from collections.abc import Callable
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd

from trialbook.errors import InputError, one_line
from trialbook.exporting.description.whole_model import Description, describe
from trialbook.exporting.self_check import Export, Vectors, checked_difference, refuse_clashes
from trialbook.exporting.sql_file.expressions import Cell, case, joined, sql
from trialbook.exporting.sql_file.graph import SqlGraph
from trialbook.exporting.sql_file.query import ROW_NUMBER, select
from trialbook.exporting.trial_rows import trial_rows
from trialbook.families.registry import BASELINE, CUSTOM, SCORECARD
from trialbook.lists import joined as in_words
from trialbook.models.model import Model
from trialbook.sql.engine import connect
from trialbook.tasks.classification.decision import ClassDecision

SQL_FAMILIES = (SCORECARD, "logistic", "linear", "gd", "xgboost", "lightgbm")

_TOLERANCE = 1e-4  # XGBoost adds its trees up in single precision, and a database in double
_SINGLE_ROUNDING = 2e-7  # of a probability near 1
_MOST_CHARACTERS = 20_000_000


def as_sql(model: Model) -> Export:
    _refuse_other_families(model)
    graph = SqlGraph()
    description = describe(model, graph)
    answers = _answers(model, graph, description)
    refuse_clashes(model, [ROW_NUMBER, *answers])
    query = select(answers, graph.readable)
    if len(query) > _MOST_CHARACTERS:
        raise InputError(
            f"The query would have {len(query) / 1e6:.0f} million characters, and the limit is "
            f"{_MOST_CHARACTERS / 1e6:.0f}. Export one family's model, or export it as ONNX."
        )
    inputs = trial_rows(model, description)
    table = _as_table(model, inputs)
    runs: dict[str, Callable[[str, pd.DataFrame], pd.DataFrame]] = {
        f"SQLite {sqlite3.sqlite_version}": run_in_sqlite,
        f"DuckDB {duckdb.__version__}": run_in_duckdb,
    }
    differences = []
    for database, run in runs.items():
        try:
            result = run(query, table).iloc[:, -len(answers) :]
        except (sqlite3.Error, duckdb.Error) as error:
            raise InputError(
                f"The export was not written, since {database} cannot run it: "
                f"{one_line(error)[:200]}. Export the model as ONNX."
            ) from None
        vectors = _as_vectors(model, result.set_axis(list(answers), axis=1))
        differences.append(checked_difference(model, inputs, vectors, database, _tolerance(model)))
    return Export(query.encode(), list(answers), len(table), max(differences))


def run_in_sqlite(query: str, table: pd.DataFrame) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("input_rows", connection, index=False)
        return pd.DataFrame(connection.execute(query).fetchall())


def run_in_duckdb(query: str, table: pd.DataFrame) -> pd.DataFrame:
    with connect() as connection:
        connection.register("input_rows", table)
        return connection.execute(query).df()


def _refuse_other_families(model: Model) -> None:
    """What no export can carry is refused later, for that reason."""
    model.answers().check_export()
    families = dict.fromkeys(member.family for member in model.members)
    others = [name for name in families if name not in (*SQL_FAMILIES, BASELINE, CUSTOM)]
    if others:
        linear = "logistic" if model.task.classes else "linear"
        raise InputError(
            f"SQL cannot carry {in_words(others)}, of which this model is made. Compare again with "
            f"`--families {SCORECARD} {linear} xgboost lightgbm`, or export it as ONNX."
        )


def _answers(model: Model, graph: SqlGraph, description: Description) -> dict[str, Cell]:
    """Give them under the names that `predict` gives."""
    cells = {name: graph.cells(tensor)[0] for name, (tensor, _) in description.outputs.items()}
    classes = model.task.classes
    if not classes:
        return {name: sql(*joined("", [cell]), needs_a_name=True) for name, cell in cells.items()}
    answers = {"prediction": cells["prediction"]}
    for label, cell in zip(classes, cells["probabilities"], strict=True):
        answers[f"probability_{label}"] = sql(*joined("", [cell]), needs_a_name=True)
    if "prediction_set" in cells:
        members = zip(cells["prediction_set"], classes, strict=True)
        texts = [case([(is_in, f"|{label}")], "", is_double=False) for is_in, label in members]
        answers["prediction_set"] = sql("substr(", *joined(" || ", texts), ", 2)", is_double=False)
    return answers


def _as_table(model: Model, inputs: Vectors) -> pd.DataFrame:
    table = pd.DataFrame(inputs)
    for column in model.columns:
        if column.kind == "date":
            dates = np.round(inputs[column.name] * 1e6).astype("datetime64[us]")
            table[column.name] = pd.Series(dates.astype(str)).mask(np.isnat(dates))
    return table


def _as_vectors(model: Model, result: pd.DataFrame) -> Vectors:
    classes = model.task.classes
    if not classes:
        return {name: values.to_numpy(float) for name, values in result.items()}
    probabilities = result[[f"probability_{label}" for label in classes]].to_numpy(float)
    vectors = {"prediction": result["prediction"].to_numpy(), "probabilities": probabilities}
    if "prediction_set" in result:
        # A label may hold the separator itself, so the texts are compared whole.
        assert isinstance(model.decision, ClassDecision)
        expected = model.task.output_columns(probabilities, model.decision)["prediction_set"]
        differs = result["prediction_set"].to_numpy() != expected
        vectors["prediction_set"] = model.decision.sets(probabilities) ^ differs[:, None]
    return vectors


def _tolerance(model: Model) -> float:
    """A calibration that softens probabilities magnifies the rounding of one that is near 1."""
    calibration = getattr(model.decision, "calibration", None)
    if not calibration or all(member.family != "xgboost" for member in model.members):
        return _TOLERANCE
    magnified = _SINGLE_ROUNDING**calibration.sharpness * math.exp(abs(calibration.shift))
    return _TOLERANCE + magnified
