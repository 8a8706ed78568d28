"""TLS, SASL, access control and a policy for topics, on a broker of their own."""

import os
import shutil
import ssl
import subprocess
from contextlib import closing

import pytest
from kafka import TopicPartition, admin

from stream_gp._apps.kafka.client import Cluster
from stream_gp._apps.kafka.settings import KafkaSettings
from tests.support import relays, require
from tests.support.broker import HOW_TO_GET, Broker, available, jars
from tests.support.ports import reserve_port
from tests.support.prometheus import fetch
from tests.support.service import Reference, Site, feed, tracked_feed
from tests.support.workers import until, value

PASSWORD, KEY_PASSWORD = "sasl-s3cret", "key-s3cret"
MODULES = "org.apache.kafka.common.security"
# As on a serverless cluster, a topic may set little but its cleanup policy.
FEW_SETTINGS = """
import org.apache.kafka.common.errors.PolicyViolationException;

public class FewSettings implements org.apache.kafka.server.policy.CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("banned") || request.topic().matches("few.*events"))
            throw new PolicyViolationException("ask your administrator");
        for (String name : request.configs().keySet())
            if (!request.topic().startsWith("__") && !name.equals("cleanup.policy"))
                throw new PolicyViolationException(name + " cannot be set");
    }
    public void configure(java.util.Map<String, ?> configs) {}
    public void close() {}
}
"""


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    require(shutil.which("openssl"), "install OpenSSL (apt install openssl)")
    folder = tmp_path_factory.mktemp("keys")
    common = "openssl req -new -x509 -newkey rsa:2048 -addext subjectAltName=IP:127.0.0.1"
    for name, options in {
        "ca": "-nodes",  # as the usual recipe makes it, it lists no key usage
        "broker": "-nodes -CA ca.crt -CAkey ca.key",
        "client": f"-passout pass:{KEY_PASSWORD}",
    }.items():
        command = f"{common} {options} -subj /CN={name} -keyout {name}.key -out {name}.crt"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    pair = [(folder / name).read_text() for name in ("broker.key", "broker.crt")]
    (folder / "broker.pem").write_text("".join(pair))
    return folder


@pytest.fixture(scope="module")
def secured(keys):
    require(available(), HOW_TO_GET)
    require(shutil.which("javac"), "install a JDK (apt install default-jdk-headless)")
    (keys / "FewSettings.java").write_text(FEW_SETTINGS)
    subprocess.run(["javac", "-cp", jars() / "*", "FewSettings.java"], cwd=keys, check=True)
    ports = {"SASL_SSL": reserve_port(), "SSL": reserve_port()}
    sasl = "listener.name.sasl_ssl"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "client.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        f"{sasl}.plain.sasl.jaas.config": (
            f'{MODULES}.plain.PlainLoginModule required user_robot="{PASSWORD}";'
        ),
        f"{sasl}.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        "create.topic.policy.class.name": "FewSettings",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain listener, which the tests themselves use
    }
    with Broker(listeners=ports, properties=properties, plugins=keys) as broker:
        broker.addresses = {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
        yield broker


@pytest.fixture
def site(secured, tmp_path):
    with closing(Site(secured, tmp_path)) as opened:
        yield opened


def login(site, keys, **changes):
    options = {
        "topic": site.topic,
        "bootstrap_servers": site.broker.addresses["SASL_SSL"],
        "security_protocol": "SASL_SSL",
        "ssl_cafile": keys / "ca.crt",
        "sasl_username": "robot",
        "sasl_password": PASSWORD,
    }
    return options | changes


def grant(site, *kinds):
    """The rights that docs/operations.md lists."""
    rights = {
        "TOPIC": (site.topic, ["READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS"]),
        "GROUP": (site.group, ["READ"]),
        "TRANSACTIONAL_ID": (site.state, ["WRITE"]),
    }
    acls = [
        admin.ACL(
            "User:robot",
            "*",
            admin.ACLOperation[operation],
            admin.ACLPermissionType.ALLOW,
            admin.ResourcePattern(
                admin.ResourceType[kind], rights[kind][0], admin.ACLResourcePatternType.PREFIXED
            ),
        )
        for kind in kinds
        for operation in rights[kind][1]
    ]
    assert not site.admin.create_acls(acls)["failed"]


def deny(site, operation, topic):
    resource = admin.ResourcePattern(admin.ResourceType.TOPIC, topic)
    right = admin.ACLOperation[operation], admin.ACLPermissionType.DENY
    assert not site.admin.create_acls([admin.ACL("User:robot", "*", *right, resource)])["failed"]


def test_a_worker_serves_over_tls_and_scram_and_shows_no_secret(site, keys):
    scram = admin.UserScramCredentialUpsertion("robot", "SCRAM-SHA-512", PASSWORD)
    site.admin.alter_user_scram_credentials([scram])
    grant(site, "TOPIC", "GROUP", "TRANSACTIONAL_ID")
    options = login(site, keys, sasl_mechanism="SCRAM-SHA-512", log_level="debug")
    variables = {f"STREAM_GP_{name.upper()}": str(value) for name, value in options.items()}
    site.arguments = []
    worker = site.spawn(env=os.environ | variables)
    until(worker.ready)
    site.send(feed(), 300)
    site.assert_exact(worker)
    shown = [worker.metrics(), fetch(worker.url)]
    worker.stop()
    shown += [worker.log.read_text(), repr(KafkaSettings(**login(site, keys)))]
    assert "kafka.net" in shown[2]  # the client's own log was on
    assert not any(PASSWORD in text for text in shown)


def test_plain_logins_and_client_certificates(site, keys):
    certificate = {
        "bootstrap_servers": site.broker.addresses["SSL"],
        "security_protocol": "SSL",
        "sasl_username": None,
        "ssl_certfile": keys / "client.crt",
        "ssl_keyfile": keys / "client.key",
        "ssl_password": KEY_PASSWORD,
    }
    for changes in ({}, certificate):
        with closing(Cluster(KafkaSettings(**login(site, keys, **changes)))) as cluster:
            assert cluster.brokers() == 1
    with pytest.raises(ValueError, match="STREAM_GP_SSL_PASSWORD"):
        Cluster(KafkaSettings(**login(site, keys, **certificate | {"ssl_password": None})))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sasl_password": "wrong-s3cret"}, "username or password"),
        ({"ssl_cafile": None}, "certificate verify failed"),
        ({"sasl_password": None}, "STREAM_GP_SASL_PASSWORD"),
        ({"security_protocol": "PLAINTEXT"}, "--security-protocol"),
    ],
)
def test_a_failed_login_names_its_cause(site, keys, changes, cause):
    with pytest.raises((OSError, ValueError), match=cause) as failure:
        Cluster(KafkaSettings(**login(site, keys, timeout=6, **changes)))
    assert "s3cret" not in str(failure.value)


@pytest.mark.parametrize("granted", [(), ("TOPIC",), ("TOPIC", "GROUP")])
def test_a_missing_right_stops_the_worker(site, keys, granted):
    if granted:
        grant(site, *granted)
    site.settings = KafkaSettings(**login(site, keys))
    assert "AuthorizationFailed" in site.halt()


def test_a_plain_authority_is_trusted_under_the_strict_checks_of_python_3_13(
    site, keys, monkeypatch
):
    create = ssl.create_default_context

    def strict(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    with closing(Cluster(KafkaSettings(**login(site, keys)))) as cluster:
        assert cluster.brokers() == 1


def test_topics_are_made_on_a_cluster_that_allows_few_settings(site, caplog):
    until((worker := site.serve()).ready)
    site.send(feed(), 100)
    site.assert_exact(worker)
    assert "cannot be set" in caplog.text


@pytest.mark.parametrize("denied", ["policy", "WRITE", "DESCRIBE_CONFIGS", "ALL"])
def test_a_worker_serves_though_the_cluster_refuses_the_events_topic(site, keys, caplog, denied):
    if denied == "policy":
        site.topic = f"few-{site.topic}"
        site.state = f"few-{site.state}"
    else:
        deny(site, denied, f"{site.topic}.events")
    grant(site, "TOPIC", "GROUP", "TRANSACTIONAL_ID")
    site.settings = KafkaSettings(**login(site, keys))
    until((worker := site.serve()).ready)
    site.send(tracked_feed(), 300)
    site.drain(worker)
    assert site.predictions() == Reference().process(site.sent).predictions
    assert "no events are published" in caplog.text and value(worker, "events_topic_up") == 0


def test_an_upgraded_relay_keeps_its_place_with_no_right_to_read_its_output(site, keys):
    source, former = TopicPartition(f"{site.topic}-scan", 0), f"{site.group}-former"
    for name in (site.topic, source.topic):
        site.admin.create_topics({name: {"num_partitions": 1, "replication_factor": 1}})
    site.send(relays.scans([b"r1"], range(20)), topic=source.topic)
    site.send([(b"depot", b"{}")])
    site.set_group_offsets(former, {source: 10})
    deny(site, "READ", site.topic)
    site.state = site.group  # the prefix of its transactional ids
    grant(site, "TOPIC", "GROUP", "TRANSACTIONAL_ID")
    site.settings = KafkaSettings(**login(site, keys))
    relay = relays.Thread(site, "-scan", former_group=former)
    until(lambda: relay.total("stream_gp_relay_records_total") >= 10)
    assert relays.times(site, "r1") == list(range(10, 20))


def test_a_topic_that_is_refused_gives_one_line_with_the_way_out(site):
    site.settings = KafkaSettings("banned", site.broker.address)
    assert site.halt() == (
        "Kafka refused to create topic banned (ask your administrator): "
        "create it yourself, with 1 partition(s) and cleanup.policy=delete"
    )
