"""The page's requests."""

import asyncio
import json
import logging
import shutil
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from trialbook.errors import InputError
from trialbook.web.files import Upload, answer_files
from trialbook.web.forms import FILE_OPTIONS, page_facts, slots_of, template
from trialbook.web.guards import refused
from trialbook.web.live_model import LiveModel
from trialbook.web.one_case import answer_case
from trialbook.web.plain_words import in_plain_words

Tell = Callable[[dict[str, Any]], None]

_LOG = logging.getLogger("trialbook")
_FAULT = "Something went wrong that is not your doing. Tell the model's owner, whose log says more."
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class _Abandoned(BaseException):
    """Whoever sent the files has gone."""


class Site:
    def __init__(self, live: LiveModel, upload_limit: int) -> None:
        self._live = live
        self._upload_limit = upload_limit

    def app(self) -> Starlette:
        routes = [
            Route("/model", self.model),
            Route("/report", self.report),
            Route("/template/{slot:int}", self.template),
            Route("/case", self.case, methods=["POST"]),
            Route("/files", self.files, methods=["POST"]),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        handlers: dict[Any, Any] = {
            InputError: lambda _, error: refused(422, in_plain_words(str(error))),
            Exception: lambda _, error: refused(500, _FAULT),
        }
        return Starlette(routes=routes, exception_handlers=handlers)

    def model(self, request: Request) -> Response:
        return _json(page_facts(self._live.now()) | {"upload_limit": self._upload_limit})

    def report(self, request: Request) -> Response:
        report = self._live.now().report
        if not report:
            return refused(404, "This model has no report.")
        return HTMLResponse(report, headers={"Content-Security-Policy": "sandbox allow-scripts"})

    def template(self, request: Request) -> Response:
        slots = slots_of(self._live.now().answers)
        if request.path_params["slot"] >= len(slots):
            return refused(404, "There is no such template.")
        return Response(template(slots[request.path_params["slot"]]), media_type=_WORKBOOK)

    async def case(self, request: Request) -> Response:
        async with request.form(max_files=0, max_fields=25_000) as form:
            values = {name: str(value) for name, value in form.items()}
        return _json(await run_in_threadpool(lambda: answer_case(self._live.now(), values)))

    async def files(self, request: Request) -> Response:
        """Answer with a line of JSON for each step. The files are deleted before it ends."""
        form = await request.form(max_files=100, max_fields=100)
        options = {name: str(form[name]) for name in FILE_OPTIONS if form.get(name)}

        def work(tell: Tell) -> None:
            with tempfile.TemporaryDirectory(prefix="trialbook-") as folder:
                uploads = _saved(form, Path(folder))
                answer_files(self._live.now(), uploads, options, tell)

        return StreamingResponse(_lines_of(work), media_type="application/x-ndjson")


def _saved(form: FormData, folder: Path) -> dict[str, Upload]:
    uploads = {}
    for number, (slot, given) in enumerate(form.multi_items()):
        if not isinstance(given, UploadFile):
            continue
        path = folder / str(number)
        with given.file, path.open("wb") as file:
            shutil.copyfileobj(given.file, file)
        if given.filename:  # a browser sends a place that was left empty too
            uploads[slot] = Upload(given.filename, path)
    return uploads


async def _lines_of(work: Callable[[Tell], None]) -> AsyncIterator[str]:
    """Do the work in a thread of its own, which stops at its next step if the reader goes."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()
    is_abandoned = threading.Event()

    def send(line: str | None) -> None:
        if not is_abandoned.is_set():
            loop.call_soon_threadsafe(lines.put_nowait, line)

    def tell(step: dict[str, Any]) -> None:
        if is_abandoned.is_set():
            raise _Abandoned
        send(json.dumps(step) + "\n")

    def run() -> None:
        try:
            work(tell)
        except _Abandoned:
            pass
        except InputError as error:
            send(json.dumps({"error": in_plain_words(str(error))}) + "\n")
        except Exception:
            _LOG.exception("A file could not be answered.")
            send(json.dumps({"error": _FAULT}) + "\n")
        send(None)

    threading.Thread(target=run, daemon=True).start()
    try:
        while line := await lines.get():
            yield line
    finally:
        is_abandoned.set()


def _json(content: dict[str, Any]) -> Response:
    return Response(json.dumps(content, allow_nan=False), media_type="application/json")
