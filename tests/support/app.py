"""The page's server on loopback, in a thread of the test's own process."""

import base64
import json
import socket
import threading
from contextlib import contextmanager

import requests
import uvicorn

from trialbook.settings import Settings
from trialbook.web.guards import Guarded
from trialbook.web.live_model import LiveModel
from trialbook.web.routes import Site
from trialbook.web.server import configuration, rules_for


@contextmanager
def serving_app(model_uri, **options):
    """Give its URL. The socket takes connections from the start, so nothing need wait for it."""
    settings = Settings.of(options, "app")
    site = Site(LiveModel(model_uri), settings.upload_limit).app()
    server = uvicorn.Server(configuration(Guarded(site, rules_for(settings, "127.0.0.1"))))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def send_files(url, files, **options):
    """`files` has a name and bytes by slot. Give the reply's parts, with all `steps` in a list."""
    reply = {"steps": []}
    for line in requests.post(f"{url}/files", options, files=files).iter_lines(2**20):
        message = json.loads(line)
        if "step" in message:
            reply["steps"].append(message)
        else:
            reply |= message
    if "download" in reply:
        reply["content"] = base64.b64decode(reply["download"]["base64"])
    return reply
