"""Chromium, as found on PATH, and MLflow's UI on loopback. Neither calls anywhere else."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.durability.services import HOST, Server

PATIENCE_MS = 180_000

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def mlflow_ui(folder, browser, **options):
    """A page on a bare `mlflow ui` in that folder, with MLflow's assistant kept shut."""
    words = ("mlflow", "ui", "--host", HOST, "--port", "{port}", "--workers", 1)
    no_jobs = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with Server("http", folder, *words, env=no_jobs) as server:
        server.wait_until_up()
        page = browser.new_page(base_url=server.url, **options)
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script("localStorage['mlflow.assistant.fab.autoOpenedOnFirstLoad_v1'] = true")
        page.route(
            lambda url: not url.startswith(f"{server.url}/") or "/assistant/" in url,
            lambda route: route.abort(),
        )
        yield page
