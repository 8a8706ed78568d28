"""One HTTP server for the metrics, the probes and the status page."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring.access import Gate, is_loopback
from stream_gp._apps.monitoring.probes import Probes
from stream_gp._apps.monitoring.routes import Routes

_LINGER_READS = 256  # of 64 KiB at most, after an answer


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
        with suppress(OSError):  # the client sent nothing, or has left
            super().handle()
            self._linger()

    def _linger(self) -> None:
        """Closing on a refused body that is still unread would reset the answer away."""
        self.connection.shutdown(socket.SHUT_WR)
        self.connection.settimeout(1)
        for _ in range(_LINGER_READS):
            if not self.connection.recv(1 << 16):
                break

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
    exposed = not is_loopback(server.server_name)
    server.set_app(Routes(probes, Gate(settings.operator_token, host, exposed)))
    threading.Thread(target=server.serve_forever, args=(0.1,), name="http", daemon=True).start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
