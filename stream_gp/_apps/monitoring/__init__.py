"""Metrics, probes and the status page."""

from stream_gp._apps.monitoring.edits import EditInbox
from stream_gp._apps.monitoring.monitor import Monitor
from stream_gp._apps.monitoring.probes import Probes
from stream_gp._apps.monitoring.server import serve_http

__all__ = ["EditInbox", "Monitor", "Probes", "serve_http"]
