"""Who may see the status page, and who may edit through it."""

import hmac
import ipaddress
import secrets
import threading
import time
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from http import HTTPStatus
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from stream_gp._apps.monitoring.probes import HttpError

_HOW_TO_SET = "set STREAM_GP_OPERATOR_TOKEN, or operator_token in the settings file"
_CLIENTS = 4096  # addresses whose wrong tokens are counted


class RateLimit:
    """A token bucket."""

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._left, self._at = float(burst), time.monotonic()
        self._lock = threading.Lock()

    def spend(self, cost: int, what: str) -> None:
        with self._lock:
            now = time.monotonic()
            self._left, self._at = min(self._left + (now - self._at) * self._rate, self._burst), now
            if self._left < 1:
                raise HttpError(HTTPStatus.TOO_MANY_REQUESTS, f"too many {what}: wait a moment")
            self._left -= cost


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Gate:
    """Each `check_` method raises an HttpError for a request that may not pass."""

    def __init__(self, token: str | None, host: str, exposed: bool) -> None:
        token = (token or "").strip()  # a secret that was read from a file ends in a newline
        self._digest = sha256(token.encode()).digest() if token else None
        self._host, self._exposed = host.lower(), exposed
        self._guesses = lru_cache(_CLIENTS)(lambda _: RateLimit(burst=30, per_second=1))
        # A browser sends no Authorization for a page's own files, so signing in sets this cookie.
        # It opens those files alone, since every port of the host gets to see a cookie.
        self._cookie = f"stream_gp_page={secrets.token_urlsafe()}"

    @property
    def has_token(self) -> bool:
        return self._digest is not None

    def check_host(self, request: WSGIEnvironment) -> None:
        """Another site could point its own name at loopback, and then read what is served there."""
        if self._exposed or "HTTP_HOST" not in request:
            return
        name = _host_name(request["HTTP_HOST"])
        if name != self._host and not is_loopback(name):
            raise HttpError(
                HTTPStatus.FORBIDDEN, "on loopback, Host must be localhost or 127.0.0.1"
            )

    def check_reader(self, request: WSGIEnvironment) -> None:
        if self._exposed:
            self._check_token(request, "beyond loopback the page needs a token")

    def check_page_file(self, request: WSGIEnvironment) -> list[tuple[str, str]]:
        """Gives the headers to add to the answer."""
        cookies = [each.strip().encode() for each in request.get("HTTP_COOKIE", "").split(";")]
        known = any(hmac.compare_digest(each, self._cookie.encode()) for each in cookies)
        if known or not self._exposed:
            return []
        self.check_reader(request)
        return [("Set-Cookie", f"{self._cookie}; HttpOnly; SameSite=Lax")]

    def check_editor(self, request: WSGIEnvironment) -> None:
        if _is_cross_origin(request):
            raise HttpError(HTTPStatus.FORBIDDEN, "another site's page may not edit")
        self._check_token(request, "edits need a token")

    def holds_token(self, request: WSGIEnvironment) -> bool:
        scheme, _, given = request.get("HTTP_AUTHORIZATION", "").partition(" ")
        if self._digest is None or scheme.lower() != "bearer":
            return False
        # Digests have one length, so not even the token's length shows in the time taken.
        right = hmac.compare_digest(sha256(given.strip().encode()).digest(), self._digest)
        self._guesses(request.get("REMOTE_ADDR")).spend(not right, "wrong tokens")
        return right

    def _check_token(self, request: WSGIEnvironment, why: str) -> None:
        if not self.has_token:
            raise HttpError(HTTPStatus.FORBIDDEN, f"{why}, and none is set: {_HOW_TO_SET}")
        if not self.holds_token(request):
            raise HttpError(HTTPStatus.UNAUTHORIZED, "the operator's token is missing or wrong")


def _host_name(header: str) -> str:
    with suppress(ValueError):
        return (urlsplit(f"//{header}").hostname or "") if "@" not in header else ""
    return ""


def _is_cross_origin(request: WSGIEnvironment) -> bool:
    """Browsers send Sec-Fetch-Site only over HTTPS and to loopback. Other clients send neither."""
    if site := request.get("HTTP_SEC_FETCH_SITE"):
        return bool(site != "same-origin")
    origin = request.get("HTTP_ORIGIN")
    return origin is not None and origin.partition("://")[2] != request.get("HTTP_HOST")
