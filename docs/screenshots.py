"""Regenerate the manual's pictures: `python -m docs.screenshots`, from the project's root."""

import contextlib
import io
import json
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import mlflow
from PIL import Image
from playwright.sync_api import Page

import trialbook
from benchmarks.simulations.churn import customers
from tests.support.app import serving_app
from tests.support.browsing import chromium, mlflow_ui

IMAGES = Path(__file__).parent / "images"
WIDTH = 900


def save(screenshot: bytes, name: str) -> None:
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    image.thumbnail((WIDTH, 2 * WIDTH))
    image.quantize(kmeans=1).save(IMAGES / name, optimize=True)


def report(page: Page, run_id: str) -> bytes:
    """Show the opening, and the first of the analyst's questions."""
    page.set_content(mlflow.artifacts.load_text(f"runs:/{run_id}/report.html"))
    end = page.locator("#comparison").evaluate("section => section.getBoundingClientRect().bottom")
    return page.screenshot(full_page=True, clip={"x": 0, "y": 0, "width": 1010, "height": end})


def comparison(page: Page, run_ids: list[str]) -> bytes:
    """Show MLflow's own comparison of the runs, with only their names and metrics open."""
    query = {"runs": run_ids, "experiments": ["0"]}
    encoded = urlencode({key: json.dumps(value) for key, value in query.items()})
    page.goto(f"/#/compare-runs?{encoded}&workflowType=machine_learning")
    for section in ("Visualizations", "Parameters"):
        page.get_by_role("button", name=section).click()
    page.get_by_text("test_accuracy_low").first.wait_for()
    page.mouse.move(0, 0)
    return page.screenshot(animations="disabled")


def app(page: Page) -> bytes:
    """Show the page of a churn model, with a few rows answered and a case that has been changed."""
    trialbook.train("scorecard", customers(3000), register="churn@live")
    rows = customers(5, seed=1).iloc[:, :-1].to_csv(index=False)
    with serving_app("models:/churn@live") as url:
        page.goto(url)
        page.locator("#reasons li").first.wait_for()
        page.get_by_label("price").fill("95")
        file = {"name": "march.csv", "mimeType": "text/csv", "buffer": rows.encode()}
        page.get_by_label("Your rows").set_input_files(file)
        page.get_by_role("link", name="Download").wait_for()
        page.get_by_text("It was").wait_for()
        return page.screenshot(full_page=True)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        with contextlib.chdir(folder):
            result = trialbook.compare()
        page = browser.new_page(viewport={"width": 1010, "height": 800})
        save(report(page, result.run_id), "report.png")
        with contextlib.chdir(folder):
            save(app(browser.new_page(viewport={"width": 1100, "height": 800})), "app.png")
        runs = {row["family"]: row["run_id"] for row in result.leaderboard}
        with mlflow_ui(Path(folder), browser, viewport={"width": 1150, "height": 880}) as page:
            shown = [runs[family] for family in ("logistic", "svm", "xgboost")]
            save(comparison(page, shown), "comparison.png")


if __name__ == "__main__":
    main()
