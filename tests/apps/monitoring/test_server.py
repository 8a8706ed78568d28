import gzip
import urllib.error
import urllib.request

import pytest
from prometheus_client import Gauge

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring import Monitor, Probes, serve_http
from tests.support.feeds import SQUARE, scrape, send
from tests.support.prometheus import fetch


def ask(url, method="GET", **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, None, headers, method=method)) as response:
        return response.read()


def test_probes_follow_the_worker(monitor, url):
    assert (fetch(f"{url}/healthz"), fetch(f"{url}/readyz")) == ("healthy\n", "ready\n")
    monitor.ready = lambda: False
    assert fetch(f"{url}/healthz")
    monitor.healthy = lambda: False
    for path, code in (("readyz", 503), ("healthz", 503), ("page/status.js", 404)):
        with pytest.raises(urllib.error.HTTPError, match=str(code)):
            fetch(f"{url}/{path}")


def test_the_server_is_on_loopback_and_names_a_port_in_use(monitor, url):
    assert url.startswith("http://127.0.0.1:")
    taken = MetricsSettings(metrics_port=int(url.rpartition(":")[2]))
    with pytest.raises(OSError, match="--metrics-port"), serve_http(monitor, taken):
        pass


@pytest.mark.parametrize("path", ["", "metrics", "healthz", "status.json", "status.js"])
def test_every_route_is_read_only(url, path):
    assert ask(f"{url}/{path}")
    assert ask(f"{url}/{path}", "HEAD") == b""
    with pytest.raises(urllib.error.HTTPError, match="405"):
        ask(f"{url}/{path}", "POST")


def test_metrics_are_compressed_on_request(url):
    packed = ask(f"{url}/metrics", **{"Accept-Encoding": "gzip"})
    assert b"stream_gp_models 0.0" in gzip.decompress(packed)


def test_probes_alone_serve_no_page():
    probes = Probes(topic="bags")
    Gauge("stream_gp_things", "Things.", registry=probes.registry).set(3)
    with serve_http(probes, MetricsSettings(metrics_port=0)) as url:
        assert 'stream_gp_things{topic="bags"} 3.0' in fetch(f"{url}/metrics")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(url)


def test_every_series_names_its_deployment(pipeline):
    monitor = Monitor(topic="bags", group="blue")
    monitor.attach(0, pipeline)
    send(pipeline, id=0, points=SQUARE, label=True)
    monitor.committed(0, [0.1])
    metric = scrape(monitor)
    for name in ("labels_total", "models", "latency_seconds_count"):
        assert metric(name, topic="bags", group="blue") == [1]
