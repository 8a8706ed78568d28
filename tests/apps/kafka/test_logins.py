"""OAuth and Kerberos against a real broker, and MSK's IAM against a stand-in. All on loopback."""

import base64
import json
import os
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from importlib.util import find_spec

import pytest

from stream_gp._apps.kafka.client import Cluster
from stream_gp._apps.kafka.settings import KafkaSettings
from tests.support import require
from tests.support.broker import HOW_TO_GET, Broker, available
from tests.support.ports import reserve_port
from tests.support.service import feed
from tests.support.workers import until

SECRET = "dummy-s3cret"
PORTS = {name: reserve_port() for name in ("SASL_PLAINTEXT", "BEHIND", "front", "kdc")}
KRB5_CONF = f"""
[libdefaults]
default_realm = TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
[realms]
TEST = {{
    kdc = 127.0.0.1:{PORTS["kdc"]}
    kdc_listen = 127.0.0.1:{PORTS["kdc"]}
    kdc_tcp_listen = 127.0.0.1:{PORTS["kdc"]}
    database_name = FOLDER/principals
    key_stash_file = FOLDER/stash
}}
"""


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    """A Kerberos realm with a keytab for the broker and one for the worker."""
    require(shutil.which("krb5kdc"), "install a KDC (apt install krb5-kdc krb5-admin-server)")
    require(find_spec("gssapi"), "apt install libkrb5-dev, then pip install -e '.[kerberos]'")
    folder = tmp_path_factory.mktemp("realm")
    (folder / "krb5.conf").write_text(KRB5_CONF.replace("FOLDER", str(folder)))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("KRB5_CONFIG", "KRB5_KDC_PROFILE"):
            patch.setenv(name, str(folder / "krb5.conf"))
        patch.setenv("KRB5CCNAME", "MEMORY:")
        patch.setenv("JAVA_TOOL_OPTIONS", f"-Djava.security.krb5.conf={folder}/krb5.conf")
        commands = [["kdb5_util", "create", "-s", "-P", SECRET]]
        for principal, keytab in (("kafka/127.0.0.1", "broker"), ("robot", "worker")):
            commands.append(["kadmin.local", "addprinc", "-randkey", principal])
            commands.append(["kadmin.local", "ktadd", "-k", folder / keytab, principal])
        for command in commands:
            subprocess.run(command, check=True, capture_output=True)
        with subprocess.Popen(["krb5kdc", "-n"], stderr=subprocess.DEVNULL) as kdc:
            yield folder
            kdc.terminate()


@pytest.fixture(scope="module")
def broker(realm):
    require(available(), HOW_TO_GET)
    sasl = "listener.name.sasl_plaintext"
    listeners = {name: PORTS[name] for name in ("SASL_PLAINTEXT", "BEHIND")}
    port = reserve_port()
    advertised = {"PLAINTEXT": port, **listeners, "BEHIND": PORTS["front"]}
    properties = {
        "advertised.listeners": ",".join(f"{n}://127.0.0.1:{p}" for n, p in advertised.items()),
        "listener.security.protocol.map": (
            "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,BEHIND:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT"
        ),
        "sasl.enabled.mechanisms": "OAUTHBEARER,GSSAPI",
        "sasl.kerberos.service.name": "kafka",
        "connections.max.reauth.ms": 600_000,  # so a session ends when its token does
        f"{sasl}.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
        f"{sasl}.gssapi.sasl.jaas.config": (
            "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true "
            f'isInitiator=false keyTab="{realm}/broker" principal="kafka/127.0.0.1@TEST";'
        ),
    }
    with Broker(port, listeners, properties) as running:
        yield running


@contextmanager
def listening(handler, port=0):
    with socketserver.ThreadingTCPServer(("127.0.0.1", port), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def login(site, mechanism, port="SASL_PLAINTEXT", **options):
    options = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": mechanism, **options}
    return KafkaSettings(site.topic, f"127.0.0.1:{PORTS[port]}", **options)


def assert_serves(site, settings):
    site.create()
    site.settings = settings
    site.send(feed(), 100)
    site.assert_exact(worker := site.serve())
    worker.stop()


def token(seconds):
    """An unsigned JSON Web Token, which is what the broker's default validator takes."""
    parts = {"alg": "none"}, {"sub": "robot", "iat": time.time() - 60, "exp": time.time() + seconds}
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join(encoded).decode() + "."


def test_oauth_tokens_are_fetched_and_renewed(site):
    grants = []

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            client = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
            known = client == f"robot:{SECRET}".encode()
            grants.extend([form] * known)
            self.send_response(200 if known else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token(6), "expires_in": 6}).encode())

    with listening(Issuer) as port:
        url = f"http://127.0.0.1:{port}/token"
        options = {"oauth_token_url": url, "oauth_scope": "kafka", "sasl_username": "robot"}
        settings = login(site, "OAUTHBEARER", sasl_password=SECRET, **options)
        with closing(Cluster(settings)) as cluster:
            expired = time.monotonic() + 6
            assert_serves(site, settings)
            until(lambda: cluster.brokers() and time.monotonic() > expired)
        assert len(grants) > 1 and set(grants) == {b"grant_type=client_credentials&scope=kafka"}
        with pytest.raises(OSError, match=r"no token from .*401.*STREAM_GP_SASL_PASSWORD"):
            Cluster(login(site, "OAUTHBEARER", sasl_password="wrong", **options))


def test_a_token_file_is_read_at_each_login(site, tmp_path):
    options = {"oauth_token_file": tmp_path / "token", "oauth_extensions": "logicalCluster=a"}
    settings = login(site, "OAUTHBEARER", timeout=4, **options)
    (tmp_path / "token").write_text(token(-30))
    with pytest.raises(OSError, match="cannot reach Kafka"):
        Cluster(settings)
    (tmp_path / "token").write_text(token(600) + "\n")
    with closing(Cluster(settings)) as cluster:
        assert cluster.brokers() == 1


def test_kerberos(site, realm, monkeypatch):
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(realm / "absent"))
    with pytest.raises(ValueError, match="run kinit"):
        Cluster(login(site, "GSSAPI"))
    monkeypatch.setenv("KRB5_CLIENT_KTNAME", str(realm / "worker"))
    assert_serves(site, login(site, "GSSAPI"))


@pytest.fixture
def aws(monkeypatch):
    """Dummy keys, and no other place in which botocore may look."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)


def msk_front(context, logins):
    """Ends TLS, answers MSK's two SASL requests, and passes all else to the real broker."""
    replies = {
        17: struct.pack(">hih", 0, 1, 11) + b"AWS_MSK_IAM",  # SaslHandshake
        36: b"\0" + struct.pack(">h", 0) + b"\0\3{}" + bytes(9),  # SaslAuthenticate, version 2
    }

    def frame(stream):
        size = stream.read(4)
        return size + stream.read(struct.unpack(">i", size)[0])

    class Front(socketserver.BaseRequestHandler):
        def handle(self):
            with ExitStack() as stack, suppress(OSError, struct.error):
                client = stack.enter_context(context.wrap_socket(self.request, server_side=True))
                behind = socket.create_connection(("127.0.0.1", PORTS["BEHIND"]))
                requests, responses = (
                    client.makefile("rb"),
                    stack.enter_context(behind).makefile("rb"),
                )
                while request := frame(requests):
                    (api,) = struct.unpack_from(">h", request, 4)
                    if api == 36:
                        logins.append(json.loads(request[request.index(b'{"') : -1]))
                    if api in replies:
                        reply = request[8:12] + replies[api]
                        client.sendall(struct.pack(">i", len(reply)) + reply)
                    else:
                        behind.sendall(request)
                        client.sendall(frame(responses))

    return Front


def test_msk_iam_signs_its_login_with_the_keys_in_the_environment(site, aws, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=msk -keyout key -out crt"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context, logins = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(tmp_path / "crt", tmp_path / "key")
    options = {"security_protocol": "SASL_SSL", "ssl_cafile": tmp_path / "crt"}
    settings = login(site, "AWS_MSK_IAM", "front", **options)
    with pytest.raises(ValueError, match="AWS_DEFAULT_REGION"):
        Cluster(settings)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    with listening(msk_front(context, logins), PORTS["front"]):
        assert_serves(site, settings)
    assert logins and all(each["action"] == "kafka-cluster:Connect" for each in logins)
    assert logins[0]["x-amz-credential"].startswith("DUMMYKEY/")
    assert "/eu-west-1/kafka-cluster/" in logins[0]["x-amz-credential"]
    assert len(logins[0]["x-amz-signature"]) == 64 and SECRET not in str(logins)
