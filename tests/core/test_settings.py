import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.errors import BildtextError
from bildtext.settings import SETTING_NAMES, Settings, load_settings
from bildtext.stream import clients
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.topics import Topics
from bildtext.stream.redis.store import build_key_prefix
from bildtext.stream.worker import faust_workarounds


def get_error_message(**settings):
    with pytest.raises(BildtextError) as raised:
        Topics.from_settings(load_settings(**settings))
    return str(raised.value)


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"kafka": "user:geheim@broker:9092"}, "kafka: give host:port"),
        ({"kafka": "SASL_SSL://broker:9092"}, "kafka: give host:port"),
        ({"triton": "triton:80001"}, "triton: give host:port"),
        ({"kafka_password": "geheim"}, "kafka_username"),
        ({"kafka_pasword": "geheim"}, "did you mean kafka_password?"),
        ({"kafka_ca_file": "geheim"}, "kafka_ca_file"),
        ({"kafka_sasl_mechanism": "PLAIN", "kafka_tls": False}, "kafka_sasl_mechanism"),
        ({"kafka_key_file": __file__}, "kafka_certificate_file"),
        ({"triton": "triton:8001", "triton_tls": False, "triton_ca_file": __file__}, "triton_tls"),
        ({"redis": "redis://cache", "redis_ca_file": __file__}, "rediss://"),
        ({"redis": "redis://:geheim@cache", "redis_password": "geheim"}, "redis_password"),
        ({"redis": "redis://:geheim/x@cache"}, "redis_password"),
        ({"redis": "redis://me:123/geheim@cache"}, "redis_password"),
        ({"redis": "redis://me:123#geheim@cache"}, "redis_password"),
        ({"redis": "cache:6379"}, "redis: give"),
        ({"topic_state": "wire.captions"}, "topic_state or topic_captions"),
        ({"topic_photos": "x", "topic_reviews": "x"}, "topic_photos or topic_reviews"),
        ({"retention_days": "inf"}, "retention_days"),
    ],
)
def test_an_error_names_the_setting_but_not_its_value(settings, expected_text):
    assert expected_text in get_error_message(**settings)
    assert "geheim" not in get_error_message(**settings)


@pytest.mark.parametrize("variable", ["BILDTEXT_KAFAK", "BILDTEXT_KAFKA_SSL", "BILDTEXT_CREATE_TOPIC"])
def test_a_misspelled_variable_is_rejected(monkeypatch, variable):
    monkeypatch.setenv(variable, "geheim")
    assert variable in get_error_message()


def test_unrelated_variables_are_ignored(monkeypatch):
    variables = dict.fromkeys(("WIREQ", "PICTURE_HOSTS", "DATA", "TEST_DATA", "TRITON_SERVICE_HOST"), "x")
    for name, value in (variables | {"TRITON_PORT": "tcp://10.0.0.1:8001", "TRITON_PORT_8001_TCP_ADDR": "x"}).items():
        monkeypatch.setenv(f"BILDTEXT_{name}", value)
    assert load_settings() == Settings()


def test_a_kafka_password_enables_tls_unless_it_is_disabled():
    def get_protocols(**changes):
        settings = load_settings(kafka="a:1, b:2", kafka_username="u", kafka_password="p", **changes)
        return {
            clients.build_kafka_security_options(settings)["security_protocol"],
            faust_workarounds.build_credentials(settings).protocol.value,
        }

    assert (get_protocols(), get_protocols(kafka_tls=False)) == ({"SASL_SSL"}, {"SASL_PLAINTEXT"})


def test_feeds_with_different_state_topics_have_different_key_prefixes():
    def get_prefix(**names):
        return Cluster(load_settings(redis="redis://127.0.0.1:1", **names)).prefix

    assert get_prefix() == get_prefix(topic_state="wire.state") == build_key_prefix("wire")
    assert get_prefix(topic_state="sport") != get_prefix()


def test_the_local_stacks_workers_inherit_nothing_of_an_existing_cluster(tmp_path, monkeypatch):
    (tmp_path / "bildtext.toml").write_text('kafka_tls = true\ncreate_topics = false\nlanguage = "en"')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BILDTEXT_REDIS_PASSWORD", "geheim")
    local = load_settings().copy_for_local_stack()
    with mock.patch.dict(os.environ, local.to_environment()):
        assert load_settings() == local
    assert (local.get_tls_config("kafka"), local.create_topics, local.redis_password, local.language) == (
        None,
        True,
        None,
        "en",
    )


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_password_reaches_a_child_process_unchanged(password):
    settings = load_settings(kafka_username="u", kafka_password=password, redis_password=password)
    with mock.patch.dict(os.environ, settings.to_environment()):
        assert load_settings() == settings


def test_the_documentation_names_every_setting():
    documentation = "".join(
        (Path(__file__).parents[2] / "docs" / page).read_text() for page in ("running.md", "deploying.md")
    )
    assert [name for name in SETTING_NAMES if f"`{name}`" not in documentation] == []


def test_an_aliased_setting_is_read_and_reported_under_its_documented_name(tmp_path, monkeypatch):
    (tmp_path / "bildtext.toml").write_text("patience_seconds = 7")
    monkeypatch.chdir(tmp_path)
    assert load_settings().stall_timeout_seconds == 7
    monkeypatch.setenv("BILDTEXT_PATIENCE_SECONDS", "8")
    assert load_settings().stall_timeout_seconds == 8
    assert load_settings(patience_seconds=9).to_environment()["BILDTEXT_PATIENCE_SECONDS"] == "9.0"
    assert "wrong setting patience_seconds: Input should be greater than 0" in get_error_message(patience_seconds=0)
    assert "did you mean patience_seconds?" in get_error_message(patience_second=1)


def test_a_variable_without_the_prefix_is_ignored(monkeypatch):
    monkeypatch.setenv("PATIENCE_SECONDS", "8")
    assert load_settings().stall_timeout_seconds == 600


def test_flags_override_variables_and_variables_override_the_file(tmp_path, monkeypatch):
    (tmp_path / "custom.toml").write_bytes('\ufefflanguage = "en"\r\npartitions = 3\r\ngroup = "file"\r\n'.encode())
    monkeypatch.setenv("BILDTEXT_CONFIG", str(tmp_path / "custom.toml"))
    monkeypatch.setenv("BILDTEXT_PARTITIONS", "4")
    monkeypatch.setenv("BILDTEXT_GROUP", "variable")
    settings = load_settings(group="flag", language=None)
    assert (settings.language, settings.partitions, settings.group) == ("en", 4, "flag")


@pytest.mark.parametrize(
    ("line", "expected_text"), [("partitons = 3", "partitons"), ('kafka = "broker"', "kafka"), ("= 1", "custom.toml")]
)
def test_an_error_in_the_file_names_the_setting_or_the_file(tmp_path, monkeypatch, line, expected_text):
    (tmp_path / "custom.toml").write_text(line)
    monkeypatch.setenv("BILDTEXT_CONFIG", str(tmp_path / "custom.toml"))
    with pytest.raises(BildtextError, match=expected_text):
        load_settings()
