"""What a request must pass before it reaches a model."""

import base64
import binascii
import ipaddress
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MEGABYTE = 1_000_000

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Rules:
    names: Collection[str]  # by which the server may be called, beside an address
    password: str | None
    upload_limit: int  # megabytes

    def refusal(self, method: str, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if not self._is_own(host):  # a stranger's name may be made to point at this machine
            return refused(400, "This page does not go by that name. Use the address it printed.")
        origin = headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            return refused(403, "Another site may not use this page.")
        if self.password and not self._has_password(headers.get("authorization", "")):
            response = refused(401, "This page needs its password, with any user name.")
            response.headers["WWW-Authenticate"] = 'Basic realm="trialbook", charset="UTF-8"'
            return response
        if method in ("GET", "HEAD"):
            return None
        if "transfer-encoding" in headers or "content-length" not in headers:
            return refused(411, "An upload must state its length.")
        if int(headers["content-length"]) > self.upload_limit * MEGABYTE:
            message = f"The limit for one upload is {self.upload_limit} MB. Split the file."
            return refused(413, message)
        return None

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self.names:
                return True
            address = ipaddress.ip_address(name)
        except ValueError:  # it is neither one of the names nor an address
            return False
        # Without a password, the server listens on loopback alone.
        return address.is_loopback or bool(self.password)

    def _has_password(self, authorization: str) -> bool:
        assert self.password
        try:
            login = base64.b64decode(authorization.partition(" ")[2].encode())
        except binascii.Error:
            return False
        return secrets.compare_digest(login.partition(b":")[2], self.password.encode())


def refused(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


class Guarded:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app = app
        self._rules = rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._rules.refusal(scope["method"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_with_headers)
