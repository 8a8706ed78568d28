"""One read-only HTTP server for the metrics, the probes and the status page."""

import socket
import socketserver
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring.probes import Document, Probes

_HEADERS = [
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
    ("Content-Security-Policy", "default-src 'self'; img-src data:"),
]


class _Application:
    def __init__(self, probes: Probes) -> None:
        self._probes, self._metrics = probes, make_wsgi_app(probes.registry)

    def __call__(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        if method not in ("GET", "HEAD"):
            respond("405 Method Not Allowed", [("Allow", "GET, HEAD")])
            return []
        if path == "/metrics":
            # The client's app answers no HEAD, and its `name[]` filter would drop our labels.
            chunks = self._metrics(environ | {"REQUEST_METHOD": "GET", "QUERY_STRING": ""}, respond)
        else:
            status, (body, kind) = self._answer(path, dict(parse_qsl(environ["QUERY_STRING"])))
            headers = [("Content-Type", kind), ("Content-Length", str(len(body))), *_HEADERS]
            respond(f"{status.value} {status.phrase}", headers)
            chunks = [body]
        return chunks if method == "GET" else []

    def _answer(self, path: str, query: dict[str, str]) -> tuple[HTTPStatus, Document]:
        if path == "/healthz":
            return _probe(self._probes.healthy(), "healthy")
        if path == "/readyz":
            return _probe(self._probes.ready(), "ready")
        try:
            document = self._probes.document(path, query)
        except TimeoutError as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, _text(str(error))
        return (HTTPStatus.OK, document) if document else (HTTPStatus.NOT_FOUND, _text("not found"))


def _probe(passed: bool, word: str) -> tuple[HTTPStatus, Document]:
    if passed:
        return HTTPStatus.OK, _text(word)
    return HTTPStatus.SERVICE_UNAVAILABLE, _text(f"not {word}")


def _text(line: str) -> Document:
    return Document(f"{line}\n".encode(), "text/plain; charset=utf-8")


class _Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64  # a browser asks for all of the page's modules at once

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # WSGIServer's own would wait for reverse DNS
        self.server_name, self.server_port = self.socket.getsockname()[:2]
        self.setup_environ()


class _Handler(WSGIRequestHandler):
    timeout = 10

    def handle(self) -> None:
        with suppress(TimeoutError, ConnectionError):  # the client sent nothing, or has left
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes and probes would drown the log."""


@contextmanager
def serve_http(probes: Probes, settings: MetricsSettings) -> Iterator[str]:
    """Serve in the background, and give the address."""
    host, port = settings.metrics_host, settings.metrics_port
    try:
        server = _Server(host, port)
    except OSError as error:
        raise OSError(
            f"cannot serve metrics on {host}:{port} ({error.strerror}); "
            "choose another --metrics-port, or 0 for a free one"
        ) from error
    server.set_app(_Application(probes))
    threading.Thread(target=server.serve_forever, args=(0.1,), name="http", daemon=True).start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
