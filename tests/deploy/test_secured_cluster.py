"""Workers and commands against servers that require TLS, passwords and ACLs."""

import os
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import SecretStr

from bildtext.errors import BildtextError
from bildtext.local.service import find_free_ports
from bildtext.local.triton_environment import get_unsupported_reason
from bildtext.models.factory import build_triton_captioner
from bildtext.stream import clients, preflight
from bildtext.stream.clients import open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka import tail
from bildtext.stream.kafka.topics import Topics, create_missing_topics
from bildtext.stream.redis.client import create_redis_client
from bildtext.stream.worker import faust_workarounds
from support.secured_servers import PASSWORD, SecuredServers, build_worker_acls
from support.servers import COMMAND, is_ready, parse_json_lines, run_command, wait_until
from support.wire_files import build_article_xml, build_photo_zip

pytestmark = [pytest.mark.server, pytest.mark.skipif(bool(get_unsupported_reason()), reason="needs Triton")]

WRONG_PASSWORD = "falsches-Passwort"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with SecuredServers.run_servers(tmp_path_factory.mktemp("secured")) as secured_servers:
        yield secured_servers


@pytest.fixture
def settings(servers):
    name = f"t{uuid.uuid4().hex[:8]}"
    return servers.build_settings(topic_prefix=name, group=name)


def capture_error(action, *arguments):
    """Call `action`, assert that it raises `BildtextError` without a password, and return the error message."""
    with pytest.raises(BildtextError) as exception_info:
        action(*arguments)
    assert not any(secret in str(exception_info.value) for secret in (PASSWORD, WRONG_PASSWORD))
    return str(exception_info.value)


def check_worker(settings):
    with closing(Cluster(settings)) as cluster:
        preflight.check_worker(cluster)


def test_a_worker_with_minimal_acls_captions_over_tls_and_survives_a_redis_outage(servers, tmp_path):
    [port] = find_free_ports(1)
    names = {"articles": "agency", "photos": "agency", "captions": "cms.json", "newsml": "cms.xml", "state": "memory"}
    settings = servers.build_settings(
        create_topics=False, metrics_port=port, **{f"topic_{role}": name for role, name in names.items()}
    )
    servers.create_topics(settings)
    servers.grant_acls("captions", build_worker_acls(settings))
    servers.grant_acls("intern", {("TOPIC", "agency"): "WRITE"})
    ingest_environment = settings.model_copy(update={"kafka_username": "intern", "metrics_port": None}).to_environment()
    (tmp_path / "a.xml").write_bytes(build_article_xml("a", links=["p"]))
    (tmp_path / "p.zip").write_bytes(build_photo_zip("p"))

    log, url = tmp_path / "worker.log", f"http://127.0.0.1:{port}/metrics"
    with log.open("wb") as output:
        worker = subprocess.Popen([*COMMAND, "worker"], env=os.environ | settings.to_environment(), stderr=output)
    try:
        wait_until(lambda: worker.poll() is not None or is_ready(url))
        assert worker.poll() is None, log.read_text()
        servers.stop_server("redis")
        try:
            run_command("ingest", tmp_path / "a.xml", tmp_path / "p.zip", environment=ingest_environment)
            wait_until(lambda: "Redis is not available" in log.read_text())
        finally:
            servers.start_server("redis")
        wait_until(lambda: is_ready(url))
        records = parse_json_lines(
            run_command("tail", "--until-idle", "--latest", "--format", "jsonl", environment=settings.to_environment())
        )
    finally:
        worker.kill()
        worker.wait()
    assert [(record["photo"]["guid"], record["article"]["guid"], bool(record["caption"])) for record in records] == [
        ("p", "a", True)
    ]
    assert any(
        b'residref="a"' in item for item in tail.read_current_values(servers.admin_settings, "cms.xml", follow=False)
    )
    assert "geheim" not in log.read_text()


def test_kafka_accepts_a_client_certificate_instead_of_a_password(servers, settings):
    changes = {"kafka_certificate_file": servers.client_certificate_file, "kafka_key_file": servers.client_key_file}
    changes |= {"kafka": servers.addresses["mutual"], "kafka_username": None, "kafka_password": None}
    settings = settings.model_copy(update=changes)
    servers.create_topics(settings)
    servers.grant_acls("captions", build_worker_acls(settings))
    check_worker(settings)
    assert faust_workarounds.build_credentials(settings).protocol.value == "SSL"


def test_each_wrong_setting_is_named(servers):
    addresses, wrong_password = servers.addresses, SecretStr(WRONG_PASSWORD)
    anonymous = {"kafka_username": None, "kafka_password": None}

    def disable_tls(server):
        return {f"{server}_{part}_file": None for part in ("ca", "certificate", "key")}

    def use_hostname(address):
        return address.replace("127.0.0.1", "localhost")

    cases = [
        ("kafka", {"kafka_password": wrong_password}, "kafka_password"),
        ("kafka", {"kafka_username": "nobody"}, "kafka_username"),
        ("kafka", {"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "kafka_sasl_mechanism"),
        ("kafka", anonymous, "kafka_username"),
        ("kafka", {"kafka": addresses["plain"], "kafka_tls": False}, "takes no password"),
        ("kafka", {"kafka_ca_file": servers.untrusted_ca_file}, "wrong setting kafka_ca_file"),
        ("kafka", {"kafka_ca_file": None}, "wrong setting kafka_ca_file"),
        ("kafka", {"kafka_ca_file": servers.client_key_file}, "kafka_ca_file: this is no PEM certificate"),
        ("kafka", {"kafka_certificate_file": servers.client_certificate_file}, "kafka_key_file"),
        ("kafka", {"kafka": use_hostname(addresses["sasl"])}, "wrong setting kafka: the certificate"),
        ("kafka", {"kafka": addresses["closed"]}, "wrong setting kafka, or the server is down: cannot reach"),
        ("kafka", {"kafka": addresses["plain"]}, "kafka_tls"),
        ("kafka", {"kafka_tls": False}, "see kafka_tls"),
        ("kafka", anonymous | {"kafka": addresses["mutual"]}, "kafka_certificate_file"),
        ("kafka", anonymous | disable_tls("kafka") | {"kafka": addresses["misadvertised"]}, "advertised.listeners"),
        ("redis", {"redis_password": wrong_password}, "redis_password"),
        ("redis", {"redis_password": None}, "redis_password"),
        ("redis", {"redis_ca_file": servers.untrusted_ca_file}, "wrong setting redis_ca_file"),
        ("redis", {"redis_certificate_file": None, "redis_key_file": None}, "redis_certificate_file"),
        (
            "redis",
            {"redis": SecretStr(f"rediss://{use_hostname(addresses['redis'])}")},
            "wrong setting redis: the certificate",
        ),
        ("redis", {"redis": SecretStr(f"rediss://:{WRONG_PASSWORD}@{addresses['closed']}")}, "wrong setting redis, or"),
        ("redis", {"redis": SecretStr(f"redis://{addresses['redis']}")}, "rediss://"),
        ("redis", {"redis": SecretStr(f"rediss://{addresses['redis']}?pasword={WRONG_PASSWORD}")}, "unknown option"),
        ("redis", {"redis": None}, "wrong setting redis"),
        ("triton", {"triton_ca_file": servers.untrusted_ca_file}, "wrong setting triton_ca_file"),
        ("triton", {"triton_certificate_file": None, "triton_key_file": None}, "triton_certificate_file"),
        ("triton", {"triton": use_hostname(addresses["triton"])}, "wrong setting triton: the certificate"),
        ("triton", {"triton": addresses["closed"]}, "wrong setting triton, or"),
        ("triton", disable_tls("triton"), "see triton_tls"),
        ("triton", {"model": "absent"}, "wrong setting model:"),
        ("triton", {"model_version": 999}, "wrong setting model_version"),
    ]

    def check_case(case):
        server, changes, _ = case
        return capture_error(preflight.check_servers, servers.build_settings(startup_seconds=0.1, **changes), server)

    with ThreadPoolExecutor(8) as pool:  # several cases wait for a timeout
        messages = list(pool.map(check_case, cases))
    assert [
        (expected, message) for (*_, expected), message in zip(cases, messages, strict=True) if expected not in message
    ] == []


@pytest.mark.parametrize("server", ["kafka", "redis", "triton"])
@pytest.mark.parametrize("mismatch", ["authority", "host name"])
def test_the_clients_themselves_verify_the_server(servers, server, mismatch):
    valid_settings = servers.build_settings()
    hostname_address = valid_settings.to_environment()[f"BILDTEXT_{server.upper()}"].replace("127.0.0.1", "localhost")
    changes = {server: SecretStr(hostname_address) if server == "redis" else hostname_address}
    invalid_settings = servers.build_settings(
        **changes if mismatch == "host name" else {f"{server}_ca_file": servers.untrusted_ca_file}
    )

    def send_request(settings, timeout_seconds):
        if server == "kafka":
            with open_admin_client(settings, timeout_seconds * 1000) as admin_client:
                return admin_client.describe_cluster()
        with clients.translate_client_errors():
            return (
                create_redis_client(settings).ping()
                if server == "redis"
                else build_triton_captioner(settings).get_model_id()
            )

    assert send_request(valid_settings, 20)
    capture_error(send_request, invalid_settings, 0.5)


def test_a_command_with_a_wrong_password_exits_immediately(servers):
    completed_process = run_command(
        "tail",
        environment=servers.build_settings(kafka_password=SecretStr(WRONG_PASSWORD)).to_environment(),
        check=False,
    )
    assert (completed_process.returncode, "kafka_password" in completed_process.stderr) == (1, True)
    assert not any(word in completed_process.stderr for word in (WRONG_PASSWORD, "Traceback"))


def test_topics_that_are_missing_or_would_lose_data_are_reported_together(servers, settings):
    settings = settings.model_copy(update={"create_topics": False})
    week, compacted = {"retention.ms": "604800000"}, {"cleanup.policy": "compact"}
    servers.create_topics(
        settings,
        articles=compacted,
        photos=week,
        jobs=week,
        state={"cleanup.policy": "compact,delete"},
        captions={},
        newsml={"retention.ms": "-1"},
        dead_letters=None,
        reviews={"retention.ms": "-1", "retention.bytes": "1000000000"},
    )
    servers.grant_acls(
        "captions", build_worker_acls(settings) | {("TOPIC", f"{settings.topic_prefix}*"): "DESCRIBE_CONFIGS"}
    )
    errors_by_setting = dict(
        message.removeprefix("wrong setting ").split(": ", 1)
        for message in capture_error(check_worker, settings).split("; ")
    )
    assert set(errors_by_setting) == {
        f"topic_{role}" for role in ("articles", "state", "captions", "newsml", "dead_letters", "reviews")
    }
    assert "create_topics is false" in errors_by_setting["topic_dead_letters"]
    with open_admin_client(servers.admin_settings) as admin_client:
        assert Topics.from_settings(settings).dead_letters not in admin_client.list_topics()


def test_each_missing_acl_is_named(servers, settings):
    topics = Topics.from_settings(settings)
    assert "closed to this Kafka user" in capture_error(check_worker, settings)
    servers.grant_acls("captions", {("TOPIC", f"{settings.topic_prefix}*"): "READ"})
    assert "refuses to create it" in capture_error(check_worker, settings)
    servers.create_topics(settings)
    error_message = capture_error(check_worker, settings)
    for expected in (
        f"{topics.state} needs the ACL Write and DescribeConfigs",
        f"group: {settings.group} needs",
        "transactional ids",
    ):
        assert expected in error_message


def test_the_replication_factor_is_passed_to_kafka(servers):
    settings = servers.admin_settings.model_copy(update={"topic_prefix": "copies", "replication_factor": 3})
    assert "wrong setting replication_factor" in capture_error(
        create_missing_topics, settings, Topics.from_settings(settings).configs
    )
