"""What each request is answered, as a WSGI application."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app

from stream_gp._apps.monitoring.access import Gate, RateLimit
from stream_gp._apps.monitoring.assets import assets, content_policy, sign_in_page
from stream_gp._apps.monitoring.probes import Document, HttpError, Probes, as_json, as_text

MAX_EDIT_BYTES = 256 << 10

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_ERROR_HEADERS = {
    HTTPStatus.UNAUTHORIZED: [("WWW-Authenticate", "Bearer")],
    HTTPStatus.TOO_MANY_REQUESTS: [("Retry-After", "1")],
}


class _Answer(NamedTuple):
    document: Document
    status: HTTPStatus = HTTPStatus.OK
    headers: Iterable[tuple[str, str]] = ()


class Routes:
    def __init__(self, probes: Probes, gate: Gate) -> None:
        self._probes, self._gate = probes, gate
        self._metrics = make_wsgi_app(probes.registry)
        self._edits = RateLimit(burst=50, per_second=5)

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        method, path = request["REQUEST_METHOD"], request["PATH_INFO"]
        allowed = ("POST",) if path == "/edit" else ("GET", "HEAD")
        try:
            self._gate.check_host(request)
            if method not in allowed:
                headers = [("Allow", ", ".join(allowed))]
                answer = _Answer(as_text("not allowed"), HTTPStatus.METHOD_NOT_ALLOWED, headers)
            elif path == "/metrics":
                # The client's app answers no HEAD, and its `name[]` filter would drop our labels.
                plain = request | {"REQUEST_METHOD": "GET", "QUERY_STRING": ""}
                chunks = self._metrics(plain, respond)
                return chunks if method == "GET" else []
            else:
                answer = self._answer(path, request)
        except HttpError as error:
            answer = _refusal(path, error)
        except TimeoutError as error:
            answer = _refusal(path, HttpError(HTTPStatus.SERVICE_UNAVAILABLE, str(error)))
        (body, kind), status, extra = answer
        own = {"Content-Type": kind, "Content-Length": str(len(body))}
        own["Content-Security-Policy"] = content_policy()
        respond(f"{status.value} {status.phrase}", [*(own | _HEADERS).items(), *extra])
        return [] if method == "HEAD" else [body]

    def _answer(self, path: str, request: WSGIEnvironment) -> _Answer:
        probes, gate, query = self._probes, self._gate, dict(parse_qsl(request["QUERY_STRING"]))
        if path == "/healthz":
            return _probe(probes.healthy(), "healthy")
        if path == "/readyz":
            return _probe(probes.ready(), "ready")
        if path == "/edit":
            gate.check_editor(request)
            self._edits.spend(1, "edits")
            probes.edit(query.get("model", ""), _body(request))
            return _Answer(as_json({"done": True}))
        if probes.has_page and path in assets():
            return _Answer(assets()[path], headers=gate.check_page_file(request))
        gate.check_reader(request)
        if probes.has_page and path == "/access.json":
            editable = gate.has_token and probes.takes_edits
            return _Answer(as_json({"editable": editable, "operator": gate.holds_token(request)}))
        if document := probes.document(path, query):
            return _Answer(document)
        raise HttpError(HTTPStatus.NOT_FOUND, "not found")


def _probe(passed: bool, word: str) -> _Answer:
    if not passed:
        raise HttpError(HTTPStatus.SERVICE_UNAVAILABLE, f"not {word}")
    return _Answer(as_text(word))


def _body(request: WSGIEnvironment) -> bytes:
    length = request.get("CONTENT_LENGTH", "")
    if not (length.isascii() and length.isdecimal()):
        raise HttpError(HTTPStatus.LENGTH_REQUIRED, "an edit needs a Content-Length")
    if float(length) > MAX_EDIT_BYTES:
        text = f"an edit may have at most {MAX_EDIT_BYTES:,} bytes"
        raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, text)
    return bytes(request["wsgi.input"].read(int(float(length))))


def _refusal(path: str, error: HttpError) -> _Answer:
    if path == "/edit":
        document = as_json({"done": False, "reason": error.reason, "detail": str(error)})
    elif path == "/" and error.status == HTTPStatus.UNAUTHORIZED:
        document = sign_in_page()
    else:
        document = as_text(str(error))
    return _Answer(document, error.status, _ERROR_HEADERS.get(error.status, ()))
