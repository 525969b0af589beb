"""The socket, and who may reach it."""

import gc
import ipaddress
import os
import socket
from contextlib import suppress

import uvicorn

from trialbook.errors import InputError
from trialbook.runtime import interrupts
from trialbook.settings import Settings
from trialbook.web.guards import Guarded, Rules
from trialbook.web.live_model import LiveModel
from trialbook.web.one_case import warm_up
from trialbook.web.routes import Site

PASSWORD_VARIABLE = "TRIALBOOK_PASSWORD"

_SHORTEST_PASSWORD = 8


def serve(model_uri: str, settings: Settings) -> None:
    family, address = _address(settings.host, settings.port)
    rules = rules_for(settings, address[0])
    live = LiveModel(model_uri)
    with suppress(InputError):  # which a user's own row will meet too, with the message
        warm_up(live.now())
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"Port {settings.port} of {settings.host} cannot be opened: "
            f"{os.strerror(error.errno or 0)}. Give another --port or --host."
        ) from None
    with listener, interrupts.raising():
        print(f"The page of {live.now().name} is at {_link(settings.host, listener)}", flush=True)
        site = Guarded(Site(live, settings.upload_limit).app(), rules)
        gc.freeze()  # or a visitor now and then waits while all that was imported is searched
        try:
            uvicorn.Server(configuration(site)).run([listener])
        finally:
            gc.unfreeze()


def configuration(site: Guarded) -> uvicorn.Config:
    return uvicorn.Config(
        site, ws="none", lifespan="off", log_level="warning", timeout_graceful_shutdown=2
    )


def rules_for(settings: Settings, address: str) -> Rules:
    password = os.environ.get(PASSWORD_VARIABLE) or None
    is_private = ipaddress.ip_address(address).is_loopback
    if not (is_private or password):
        raise InputError(
            f"--host {settings.host} lets others reach the model, so it needs a password. Set the "
            f"variable {PASSWORD_VARIABLE}, or leave out --host."
        )
    if password and len(password) < _SHORTEST_PASSWORD:
        raise InputError(
            f"{PASSWORD_VARIABLE} is too short. Give it at least {_SHORTEST_PASSWORD} characters."
        )
    names = {"localhost", settings.host}
    if not is_private:
        names |= {socket.gethostname(), socket.getfqdn()}
    return Rules({name.lower() for name in names}, password, settings.upload_limit)


def _address(host: str, port: int) -> tuple[socket.AddressFamily, tuple[str, int]]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise InputError(
            f"--host {host} is not known. Give this machine's name or address, or leave it out."
        ) from None
    family, *_, address = min(found)  # IPv4 comes first
    return family, (str(address[0]), port)


def _link(host: str, listener: socket.socket) -> str:
    address, port, *_ = listener.getsockname()
    if ipaddress.ip_address(address).is_unspecified:
        host = socket.gethostname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
