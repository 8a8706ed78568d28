"""Who is let in, and what becomes of an edit."""

import http.client
import json
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring import EditInbox, access, edits, serve_http, server
from stream_gp._apps.monitoring.assets import assets
from stream_gp._apps.monitoring.routes import MAX_EDIT_BYTES
from stream_gp._base.settings import SettingsError, resolve
from tests.apps.monitoring.sites import TOKEN
from tests.support.feeds import SQUARE, send

BEARER = {"Authorization": f"Bearer {TOKEN}"}
RENAME = json.dumps({"rename": "dock", "as": "quay"})
OPEN = ["/metrics", "/healthz", "/readyz"]
DATA = ["/status.json", "/alarm.json", "/access.json", "/plan.json", "/map.zip", "/anything"]


@pytest.fixture
def serve(pipeline, monitor, monkeypatch):
    """Starts a server, and gives a function from a request to its status, body and headers."""
    send(pipeline, id=0, points=SQUARE, label="dock")
    monitor.committed(0)
    monitor.editor = pipeline.process

    def start(token=TOKEN, exposed=False):
        if exposed:  # tests listen on loopback alone
            monkeypatch.setattr(server, "is_loopback", lambda _: False)
        settings = MetricsSettings(metrics_port=0, operator_token=token)
        address = stack.enter_context(serve_http(monitor, settings)).removeprefix("http://")

        def ask(path, body=None, **headers):
            connection = http.client.HTTPConnection(address, timeout=30)
            connection.request("GET" if body is None else "POST", path, body, headers)
            with connection.getresponse() as answer:
                return answer.status, answer.read().decode(), answer.headers

        return ask

    with ExitStack() as stack:
        yield start


def landmarks(pipeline):
    return pipeline.models[b"default"].landmarks


def test_on_loopback_a_foreign_host_is_refused(serve):
    ask = serve()
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:9464"):
        assert ask("/status.json", Host=host)[0] == 200
    for host in (
        "example.org",
        "localhost.example.org",
        "127.0.0.1.example.org",
        "a@localhost",
        "[",
    ):
        assert {ask(path, Host=host, **BEARER)[0] for path in ["/", *OPEN, *DATA]} == {403}
        assert ask("/edit?model=default", RENAME, Host=host, **BEARER)[0] == 403


@pytest.mark.parametrize(("token", "code"), [(TOKEN, 401), (None, 403), ("", 403), (" ", 403)])
def test_beyond_loopback_only_metrics_and_probes_are_open(serve, token, code):
    ask = serve(token, exposed=True)
    assert {ask(path, Host="worker")[0] for path in OPEN} == {200}
    assert {ask(path)[0] for path in [*assets(), *DATA]} == {code}
    for given in ("Bearer ", "Bearer None", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é"):
        assert ask("/status.json", Authorization=given)[0] == code
    assert ask("/status.json?token=open+sesame")[0] == code


def test_the_cookie_opens_the_pages_files_and_nothing_else(serve):
    ask = serve(f"{TOKEN}\n", exposed=True)
    assert ask("/status.json", Host="worker", **BEARER)[0] == 200
    cookie = ask("/", **BEARER)[2]["Set-Cookie"].partition(";")[0]
    assert {ask(path, Cookie=f"other=1; {cookie}")[0] for path in assets()} == {200}
    assert {ask(path, Cookie=cookie)[0] for path in DATA} == {401}
    assert ask("/edit?model=default", RENAME, Cookie=cookie)[0] == 401


def test_an_edit_is_carried_out_or_refused_with_its_cause(serve, pipeline):
    ask = serve()
    assert ask("/edit?model=default", RENAME, **BEARER)[:2] == (200, '{"done":true}')
    code, body, _ = ask("/edit?model=default", json.dumps({"forget": "attic"}), **BEARER)
    assert (code, json.loads(body)["reason"]) == (422, "unknown_landmark")
    assert landmarks(pipeline) == ("quay",)


@pytest.mark.parametrize(
    ("model", "body", "headers", "code"),
    [
        ("default", RENAME, {}, 401),
        ("default", RENAME, {"Authorization": "Bearer wrong"}, 401),
        ("default", RENAME, BEARER | {"Origin": "http://example.org"}, 403),
        ("default", RENAME, BEARER | {"Origin": "null"}, 403),
        ("default", RENAME, BEARER | {"Sec-Fetch-Site": "same-site"}, 403),
        ("default", RENAME, BEARER | {"Content-Length": "-1"}, 411),
        ("default", RENAME + " " * MAX_EDIT_BYTES * 8, BEARER, 413),
        ("default", RENAME + RENAME, BEARER, 400),
        ("default", b'{"forget": "\xff"}', BEARER, 400),
        ("default", '{"forget":' + "[" * 100_000, BEARER, 400),
        ("default", json.dumps({"id": 1, "points": SQUARE, "label": "lab"}), BEARER, 400),
        ("misspelt", RENAME, BEARER, 404),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_what_is_no_operators_edit_reaches_no_model(serve, monitor, model, body, headers, code):
    ask, sent = serve(), []
    monitor.editor = lambda *edit: sent.append(edit)
    assert (ask(f"/edit?model={model}", body, **headers)[0], sent) == (code, [])


def test_with_no_token_set_there_are_no_edits(serve, pipeline):
    ask = serve(token=None)
    code, body, _ = ask("/edit?model=default", RENAME, Authorization="Bearer ")
    assert (code, landmarks(pipeline)) == (403, ("dock",))
    assert "STREAM_GP_OPERATOR_TOKEN" in body
    assert not json.loads(ask("/access.json")[1])["editable"]


def test_edits_and_wrong_tokens_are_limited_in_rate(serve, monkeypatch):
    frozen = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(access, "time", frozen)
    ask = serve()
    codes = [ask("/edit?model=default", '{"forget": "x"}', **BEARER)[0] for _ in range(52)]
    assert codes == [422] * 50 + [429] * 2
    codes = [ask("/access.json", Authorization=f"Bearer {n}")[0] for n in range(31)]
    assert codes == [200] * 30 + [429]
    assert ask("/access.json", **BEARER)[0] == 429  # or the answers would still tell guesses apart


@pytest.mark.parametrize(("error", "code"), [(TimeoutError, 504), (ConnectionError, 503)])
def test_an_edit_with_no_outcome_says_whether_it_was_sent(serve, monitor, error, code):
    def fail(key, message):
        raise error

    ask, monitor.editor = serve(), fail
    assert ask("/edit?model=default", RENAME, **BEARER)[0] == code


def test_an_inbox_applies_edits_on_its_owners_thread_unless_they_were_given_up(monkeypatch):
    inbox, applied = EditInbox(), []
    with monkeypatch.context() as impatient:
        impatient.setattr(edits, "_PATIENCE", 0)
        with pytest.raises(ConnectionError):
            inbox.submit(b"key", b"given up")
    sender = threading.Thread(target=inbox.submit, args=(b"key", b"awaited"))
    sender.start()
    while sender.is_alive():
        inbox.apply(lambda _, message: applied.append((message, threading.current_thread())))
        sender.join(0.01)
    assert applied == [(b"awaited", threading.current_thread())]


def test_a_token_that_no_header_can_carry_is_refused_and_not_shown(monkeypatch):
    monkeypatch.setenv("STREAM_GP_OPERATOR_TOKEN", "sésame")
    with pytest.raises(SettingsError, match="STREAM_GP_OPERATOR_TOKEN") as error:
        resolve(MetricsSettings, {}, {})
    assert "same" not in str(error.value)
