"""TLS, mTLS, SASL and ACLs on a real broker."""

import json
import os
from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka import admin as kafka

from interwoven import InterwovenError, Publisher
from interwoven.producers.topics import replication
from interwoven.schemas.settings import settings_from
from tests.feeds import LEARN_UNTIL, biased, rig
from tests.programs import Broker, Cluster, eventually, free_ports, get, interwoven

PASSWORD = "c0rrect-hörse=,battery"

PROPERTIES = """
listeners=PLAINTEXT://127.0.0.1:{0},SASL_SSL://127.0.0.1:{1},SSL://127.0.0.1:{2},CONTROLLER://127.0.0.1:CONTROLLER_PORT
advertised.listeners=PLAINTEXT://127.0.0.1:{0},SASL_SSL://127.0.0.1:{1},SSL://127.0.0.1:{2}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_monitor="plain-secret";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
"""


def write_certificate(authority, name, path, password=None):
    issued = authority.issue_cert(name, common_name=name)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    text = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    path.write_bytes(text + issued.cert_chain_pems[0].bytes())


def allowed(user, operation, kind, name):
    resource = kafka.ResourcePattern(kafka.ResourceType[kind], name, kafka.ACLResourcePatternType.PREFIXED)
    return kafka.ACL(f"User:{user}", "*", kafka.ACLOperation[operation], kafka.ACLPermissionType.ALLOW, resource)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """An administrator has made the topics. `monitor` has the rights that the docs list, and `nobody` has none."""
    folder, authority, stranger = tmp_path_factory.mktemp("secured"), trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    stranger.cert_pem.write_to_path(folder / "other-ca.pem")
    write_certificate(authority, "127.0.0.1", folder / "broker.pem")
    write_certificate(authority, "client", folder / "client.pem", b"key-secret")
    write_certificate(stranger, "client", folder / "stranger.pem")
    ports = free_ports(3)
    properties = PROPERTIES.format(*ports, folder=folder, security="org.apache.kafka.common.security")
    with Broker(folder / "kafka", ports[0], properties + "ssl.principal.mapping.rules=RULE:^.*$/monitor/\n") as broker:
        cluster = Cluster(broker.address, "safe", folder)
        cluster.create_topics()
        with cluster.admin() as admin:
            rights = [("READ", "TOPIC", "safe."), ("WRITE", "TOPIC", "safe."), ("READ", "GROUP", "safe.workers")]
            admin.create_acls([allowed("monitor", *right) for right in rights])
            for user, mechanism in [("monitor", "SHA_256"), ("monitor", "SHA_512"), ("nobody", "SHA_512")]:
                credential = kafka.UserScramCredentialUpsertion(
                    user, kafka.ScramMechanism[f"SCRAM_{mechanism}"], PASSWORD
                )
                admin.alter_user_scram_credentials([credential])
        yield SimpleNamespace(
            folder=folder,
            sasl=f"127.0.0.1:{ports[1]}?ca={folder}/ca.pem",
            mtls=f"127.0.0.1:{ports[2]}?ca={folder}/ca.pem",
        )


def test_every_command_works_over_scram_without_admin_rights_and_shows_no_secret(secured, tmp_path, monkeypatch):
    monkeypatch.setenv("INTERWOVEN_PASSWORD", PASSWORD)
    cluster = Cluster(f"sasl_ssl://monitor@{secured.sasl}", "safe", tmp_path)
    biased(rig(), "flow", 20, 1400).to_csv(tmp_path / "rig.csv")
    try:
        assert "created" not in cluster.run("topics", "create").stdout
        cluster.run("publish", tmp_path / "rig.csv")
        worker = cluster.worker("--learn-until", LEARN_UNTIL, log_level="debug")
        eventually(worker.monitored)
        assert "ack applied" in cluster.run("asset", "ack", "rig").stdout
        metrics = get(worker.port, "/metrics")
        assert worker.stop() == 0
        assert json.loads(cluster.alerts())["acknowledged_at"]
        assert "monitoring" in cluster.run("asset", "status", "rig").stdout
        assert len(worker.log("saved")) > 0
        assert "c0rrect" not in metrics + worker.process.log.read_text()
    finally:
        cluster.stop()


def test_the_other_ways_in(secured, tmp_path, monkeypatch):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
    monkeypatch.setenv("INTERWOVEN_PASSWORD", "plain-secret")
    monkeypatch.setenv("INTERWOVEN_KEY_PASSWORD", "key-secret")
    for bootstrap in [
        f"SASL_SSL://monitor@{secured.sasl}&mechanism=PLAIN",
        f"sasl_ssl://monitor@{secured.sasl}&mechanism=scram-sha-256&password_file={tmp_path}/password",
        f"ssl://{secured.mtls}&cert={secured.folder}/client.pem",
    ]:
        with Publisher(bootstrap, "safe") as publisher:
            publisher.send("other", "2024-01-01", {"x": 1})


def test_each_way_of_being_refused_is_named(secured, monkeypatch):
    monkeypatch.setattr("interwoven.producers.client.connecting.CONNECT_SECONDS", 2)
    sasl, mtls, folder = f"sasl_ssl://monitor@{secured.sasl}", f"ssl://{secured.mtls}", secured.folder
    for bootstrap, password, cause in [
        (sasl, "wrong", "refused the user 'monitor'"),
        (sasl, "", "set INTERWOVEN_PASSWORD"),
        (sasl.replace("ca.pem", "other-ca.pem"), PASSWORD, "certificate that is not trusted"),
        (sasl.partition("?")[0], PASSWORD, "certificate that is not trusted"),
        (sasl.replace("127.0.0.1", "localhost"), PASSWORD, "Hostname mismatch"),
        (sasl.replace("ca.pem", "none.pem"), PASSWORD, "No such file"),
        (sasl.replace("monitor", "nobody"), PASSWORD, "no rights on safe.readings"),
        (mtls, "", "accepts this client's certificate"),
        (f"{mtls}&cert={folder}/stranger.pem", "", "accepts this client's certificate"),
        (f"{mtls}&cert={folder}/client.pem", "", "an encrypted key needs INTERWOVEN_KEY_PASSWORD"),
    ]:
        monkeypatch.setenv("INTERWOVEN_PASSWORD", password)
        with pytest.raises(InterwovenError, match=cause):
            Publisher(bootstrap, "safe")


def test_a_worker_with_a_wrong_password_exits_without_showing_it(secured):
    flags = ["--bootstrap", f"sasl_ssl://monitor@{secured.sasl}", "--metrics-port", 0]
    done = interwoven("worker", *flags, check=False, env=os.environ | {"INTERWOVEN_PASSWORD": "hunter2"})
    assert (done.returncode, "refused the user" in done.stderr, "hunter2" in done.stderr) == (1, True, False)


@pytest.mark.parametrize(
    "address", ["ann:hunter2@a:1", "ann@a:1?password=hunter2", "ann:hunter2?x@a:1", "ann@a:1?hunter2"]
)
def test_a_password_in_the_setting_is_refused_and_not_repeated(address):
    with pytest.raises(InterwovenError) as refusal:
        settings_from({"bootstrap": f"sasl_ssl://{address}"})
    assert "hunter2" not in str(refusal.value)


def test_a_real_cluster_gets_three_replicas_of_which_a_write_needs_two():
    found = [(count, own["min.insync.replicas"]) for count, own in (replication(n, None) for n in (1, 2, 3, 9))]
    assert found == [(1, "1"), (2, "1"), (3, "2"), (3, "2")]
