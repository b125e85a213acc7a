"""What bildtext asks of a Kafka cluster and of Redis, and what it refuses."""

from contextlib import closing
from unittest.mock import DEFAULT, Mock

import pytest
from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType
from pydantic import SecretStr
from redis import Redis, ResponseError

from bildtext.errors import BildtextError
from bildtext.local import redis
from bildtext.local.service import LOOPBACK, find_free_ports
from bildtext.settings import Settings
from bildtext.stream import preflight
from bildtext.stream.client_workarounds import fetch_unknown_topics, list_broker_ids
from bildtext.stream.clients import open_admin_client
from bildtext.stream.kafka import topics
from bildtext.stream.kafka.topics import COMPACTED_CONFIG, create_missing_topics
from support.servers import wait_until


@pytest.fixture
def settings(stack):
    return stack.settings.model_copy(update={"partitions": 1})


@pytest.fixture
def topic(tmp_path):
    return tmp_path.name


@pytest.mark.parametrize(
    ("broker_count", "setting", "expected"),
    [(1, None, (-1, None)), (2, None, (-1, None)), (3, None, (3, "2")), (5, None, (3, "2")), (3, 2, (2, None))],
)
def test_three_brokers_give_three_replicas(settings, topic, monkeypatch, broker_count, setting, expected):
    describe_cluster, requests = KafkaAdminClient.describe_cluster, []

    def describe_larger_cluster(admin_client):
        metadata = describe_cluster(admin_client)
        return metadata | {"brokers": metadata["brokers"] * broker_count}

    def record_request(_, new_topics, **options):
        requests.append(new_topics[topic])
        return {"topics": [{"error_code": 0}]}

    monkeypatch.setattr(KafkaAdminClient, "describe_cluster", describe_larger_cluster)
    monkeypatch.setattr(KafkaAdminClient, "create_topics", record_request)
    monkeypatch.setattr(KafkaAdminClient, "wait_for_topics", lambda *_, **__: None)
    create_missing_topics(settings.model_copy(update={"replication_factor": setting}), {topic: COMPACTED_CONFIG})
    [request] = requests
    assert (request["replication_factor"], request["configs"].get("min.insync.replicas")) == expected


@pytest.mark.parametrize(("limit", "expected"), [(8_388_608, "8388608"), (0, "1048588")])
def test_a_topic_gets_the_message_size_that_the_broker_allows(settings, topic, monkeypatch, limit, expected):
    create_topics = KafkaAdminClient.create_topics

    def apply_policy(admin_client, new_topics, **options):
        if int(new_topics[topic]["configs"].get("max.message.bytes", 0)) > limit:
            return {"topics": [{"error_code": errors.PolicyViolationError.errno, "error_message": "too large"}]}
        return create_topics(admin_client, new_topics, **options)

    monkeypatch.setattr(KafkaAdminClient, "create_topics", apply_policy)
    create_missing_topics(settings, {topic: COMPACTED_CONFIG})
    with open_admin_client(settings) as admin_client:
        configs = admin_client.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)], config_filter="all")
    assert configs["topic"][topic]["max.message.bytes"]["value"] == expected


def test_creation_waits_until_every_reachable_broker_knows_the_topic(settings, topic, monkeypatch):
    with open_admin_client(settings) as admin_client:
        assert fetch_unknown_topics(admin_client, *list_broker_ids(admin_client), [topic]) == [topic]
    fetch = Mock(wraps=fetch_unknown_topics, side_effect=[errors.KafkaConnectionError(), [topic], DEFAULT])
    monkeypatch.setattr(topics, "fetch_unknown_topics", fetch)
    monkeypatch.setattr(topics, "list_broker_ids", lambda admin_client: list_broker_ids(admin_client) * 2)
    create_missing_topics(settings, {topic: COMPACTED_CONFIG})
    assert fetch.call_count == 3


def test_a_failed_creation_quotes_the_broker(settings, topic):
    with pytest.raises(BildtextError, match="refuses to create it: Unknown topic config name: colour"):
        create_missing_topics(settings, {topic: {"colour": "red"}})
    with pytest.raises(BildtextError, match=r"wrong setting replication_factor.*only 1 broker"):
        create_missing_topics(settings.model_copy(update={"replication_factor": 3}), {topic: {}})


@pytest.mark.parametrize(
    "config",
    [
        COMPACTED_CONFIG | {"cleanup.policy": "delete", "retention.ms": "-1"},
        {"cleanup.policy": "compact"},
        COMPACTED_CONFIG | {"max.compaction.lag.ms": str(10**12)},
    ],
)
def test_an_output_topic_that_never_compacts_is_refused(settings, topic, config):
    create_missing_topics(settings, {topic: config})
    with pytest.raises(BildtextError, match="withdrawn text"):
        create_missing_topics(settings, {topic: COMPACTED_CONFIG})
    create_missing_topics(settings.model_copy(update={"topic_state": topic}), {topic: COMPACTED_CONFIG})


@pytest.mark.server
def test_an_evicting_redis_is_refused_without_the_config_command(tmp_path):
    [port] = find_free_ports(1)
    service = redis.build_service(tmp_path, port, "secret")
    with (tmp_path / "redis.conf").open("a") as configuration:
        configuration.write('maxmemory 50mb\nmaxmemory-policy volatile-lru\nrename-command CONFIG ""\n')
    url = f"redis://:secret@{LOOPBACK}:{port}"
    with service.start(tmp_path / "log") as process, closing(Redis.from_url(url)) as client:
        try:
            wait_until(service.is_ready)
            with pytest.raises(ResponseError):
                client.config_get("maxmemory")
            with pytest.raises(BildtextError, match="from volatile-lru to noeviction"):
                preflight.check_servers(Settings(redis=SecretStr(url)), "redis")
        finally:
            process.kill()
