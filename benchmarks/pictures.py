"""The processor time of a default comparison's pictures, and of reasons for a blend with text.

    python -m benchmarks.pictures

See docs/pictures.md.
"""

import contextlib
import os
import tempfile
import time
from pathlib import Path

import pandas as pd

import trialbook
from benchmarks.copies import SHARED
from trialbook.reporting.run_report import model_report

TABLES = SHARED / "tables"
WITH_TEXT = {
    "alexa_reviews.tsv": ("feedback", ["rating"]),
    "employee_salaries.csv": ("current_annual_salary", []),
}
EXPLAINED_ROWS = 1000


def seconds_of_pictures(folder: Path) -> float:
    """Draw the files and the report of every run, from the import of matplotlib on."""
    result = trialbook.compare(TABLES / "titanic_train.csv", target="Survived", plots=False)
    top = result._report
    reports = [top, *(model_report(rival, standing="tied") for rival in top.rivals.values())]
    started = time.process_time()
    from trialbook.reporting.artifact_plan import artifact_plan
    from trialbook.reporting.artifacts import draw
    from trialbook.reporting.html import write_page
    from trialbook.reporting.pages.run import page_of

    for report in reports:
        drawn = draw(artifact_plan(report), report.evaluated.table, folder)
        write_page(page_of(report, result._publication, drawn), folder)
    return time.process_time() - started


def seconds_of_reasons(name: str, target: str, dropped: list[str]) -> float:
    path = TABLES / "wider" / name
    result = trialbook.compare(path, target=target, drop=dropped, plots=False)
    (blend,) = [row for row in result.leaderboard if row["family"] == "blend"]
    rows = pd.read_csv(path, sep=None, engine="python", nrows=EXPLAINED_ROWS)
    started = time.process_time()
    trialbook.predict(blend["model_uri"], rows, explain=3)
    return time.process_time() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        print(f"pictures of Titanic: {seconds_of_pictures(Path('pictures')):.1f} s", flush=True)
        for name, (target, dropped) in WITH_TEXT.items():
            seconds = seconds_of_reasons(name, target, dropped)
            print(f"reasons for {EXPLAINED_ROWS:,} rows of {name}: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
