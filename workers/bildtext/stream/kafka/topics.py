"""The topics' names, their retention configuration and their creation."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from datetime import timedelta
from functools import partial
from typing import Self

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from bildtext.errors import BildtextError, UnavailableError
from bildtext.retry import call_with_retry
from bildtext.settings import Settings
from bildtext.stream.client_workarounds import fetch_unknown_topics, list_broker_ids
from bildtext.stream.clients import open_admin_client
from bildtext.stream.kafka.topic_creation import CreationFailure, TopicCreator

log = logging.getLogger(__name__)

type TopicConfig = Mapping[str, str]


def _format_milliseconds(**duration: float) -> str:
    """Convert `timedelta` keyword arguments to a string of whole milliseconds."""
    return str(int(timedelta(**duration).total_seconds() * 1000))


# Replays read the input topics as an archive. Retention uses the producer's timestamps, so any limit would also
# delete a backfill of older items before the workers reach it.
_ARCHIVE_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_QUEUE_CONFIG = {"cleanup.policy": "delete", "retention.ms": _format_milliseconds(days=400), "retention.bytes": "-1"}
# Compaction must run in bounded time, because it removes withdrawn and corrected text.
COMPACTED_CONFIG = {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": _format_milliseconds(hours=1),
    "max.compaction.lag.ms": _format_milliseconds(days=1),
}
_MAX_COMPACTION_LAG = timedelta(days=31)
_CREATION_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Topics:
    """The topic names of one feed. The setting `topic_<field>` overrides each default."""

    articles: str
    photos: str
    jobs: str
    state: str
    captions: str
    newsml: str
    dead_letters: str
    reviews: str

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Resolve the names. Raises `BildtextError` if two topics other than articles and photos share a name."""
        names: dict[str, str] = {}
        for role in (field.name for field in fields(cls)):
            default = f"{settings.topic_prefix}.{role.replace('_', '-')}"
            default = derive_newsml_topic(names["captions"]) if role == "newsml" else default
            name = getattr(settings, f"topic_{role}") or default
            conflicting_role = next((other for other in names if names[other] == name), None)
            if conflicting_role and role != "photos":
                raise BildtextError(
                    f"wrong setting topic_{conflicting_role} or topic_{role}: they cannot both be {name}"
                )
            names[role] = name
        return cls(**names)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The distinct names of the articles and photos topics."""
        return tuple(dict.fromkeys((self.articles, self.photos)))

    @property
    def configs(self) -> dict[str, dict[str, str]]:
        """The cleanup and retention configuration with which each topic is created, by topic name."""
        archived = (*self.inputs, self.reviews)
        compacted = (self.state, self.captions, self.newsml, self.dead_letters)
        return (
            dict.fromkeys(archived, _ARCHIVE_CONFIG)
            | {self.jobs: _QUEUE_CONFIG}
            | dict.fromkeys(compacted, COMPACTED_CONFIG)
        )

    def get_newsml_topic(self, json_topic: str) -> str:
        """Return the name of the topic that holds the records of `json_topic` in NewsML-G2."""
        return self.newsml if json_topic == self.captions else derive_newsml_topic(json_topic)

    def format_error(self, topic: str, description: str) -> str:
        """Return the error message "<topic> <description>", prefixed with the setting that names `topic`, if any."""
        role = next((role for role, name in asdict(self).items() if name == topic), None)
        return f"wrong setting topic_{role}: {topic} {description}" if role else f"the topic {topic} {description}"


def derive_newsml_topic(json_topic: str) -> str:
    """Return the default name of the NewsML-G2 topic that accompanies `json_topic`."""
    return f"{json_topic}.newsml"


def create_missing_topics(settings: Settings, configs: Mapping[str, TopicConfig]) -> None:
    """Create the topics in `configs` that do not exist, and block until all are available.

    Raises `BildtextError` naming every topic that the ACLs hide, whose configuration would lose data or keep withdrawn
    text, or that is missing while `settings.create_topics` is false; or with Kafka's reason for rejecting a topic.
    """
    topics = Topics.from_settings(settings)
    with open_admin_client(settings) as admin_client:
        error_types = {
            topic["name"]: errors.for_code(topic["error_code"]) for topic in admin_client.describe_topics(list(configs))
        }
        missing = [name for name in configs if error_types[name] is errors.UnknownTopicOrPartitionError]
        denied = [name for name in configs if error_types[name] is errors.TopicAuthorizationFailedError]
        error_messages = [topics.format_error(name, "is closed to this Kafka user by the ACLs") for name in denied]
        if not settings.create_topics:
            error_messages += [
                topics.format_error(name, "does not exist, and create_topics is false") for name in missing
            ]
        error_messages += _find_retention_errors(
            admin_client, topics, {name: configs[name] for name in configs if name not in missing + denied}
        )
        if error_messages:
            raise BildtextError("; ".join(error_messages))
        if missing:
            creator = TopicCreator(admin_client, settings)
            for name in missing:
                if failure := creator.create_topic(name, configs[name]):
                    error_class = (
                        UnavailableError if issubclass(failure.error_type, errors.RetriableError) else BildtextError
                    )
                    raise error_class(_format_creation_error(topics, name, failure))
        _wait_for_topics(admin_client, list(configs))


def _wait_for_topics(admin_client: KafkaAdminClient, names: Collection[str]) -> None:
    """Block until the topics `names` have leaders and every reachable broker knows them: a client may ask any."""

    def check_broker(broker_id: int) -> None:
        with suppress(errors.KafkaError):
            if unknown := fetch_unknown_topics(admin_client, broker_id, names):
                raise UnavailableError(f"Kafka is not available: broker {broker_id} lacks {', '.join(unknown)}")

    admin_client.wait_for_topics(names, timeout_ms=1000 * _CREATION_TIMEOUT_SECONDS)
    if len(broker_ids := list_broker_ids(admin_client)) > 1:
        for broker_id in broker_ids:
            call_with_retry(partial(check_broker, broker_id), timeout_seconds=_CREATION_TIMEOUT_SECONDS)


def _format_creation_error(topics: Topics, name: str, failure: CreationFailure) -> str:
    """Return the error message for a topic that Kafka did not create, with the broker's reason."""
    if failure.error_type is errors.InvalidReplicationFactorError:
        return f"wrong setting replication_factor: Kafka refuses to create {name}: {failure.reason}"
    return topics.format_error(name, f"does not exist, and Kafka refuses to create it: {failure.reason}")


def _find_retention_errors(
    admin_client: KafkaAdminClient, topics: Topics, expected_configs: Mapping[str, TopicConfig]
) -> Iterator[str]:
    """Yield an error message for each topic in `expected_configs` whose actual configuration is unsafe.

    A retention limit on an input or jobs topic is only logged: its messages have had their effect once consumed.
    """
    if not expected_configs:
        return
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in expected_configs]
    for name, configs in admin_client.describe_configs(resources, config_filter="all")["topic"].items():
        actual = {key: config["value"] for key, config in configs.items()}
        may_expire = name in (*topics.inputs, topics.jobs)
        is_output = expected_configs[name] == COMPACTED_CONFIG and name not in (topics.state, topics.dead_letters)
        if not actual:  # the topic was just created, or the user lacks an ACL, which `check_acls` reports
            continue
        cleanup_policy = actual["cleanup.policy"]
        limits = [
            f"{key}={actual[key]}"
            for key in ("retention.ms", "retention.bytes")
            if "delete" in cleanup_policy and actual.get(key, "-1") not in ("-1", expected_configs[name].get(key))
        ]
        if "compact" in cleanup_policy and name in (*topics.inputs, topics.reviews):
            yield topics.format_error(name, "would lose messages that share a key: give it cleanup.policy=delete")
        elif limits and not may_expire:
            fix = "cleanup.policy=compact" if name != topics.reviews else "retention.ms=-1 and retention.bytes=-1"
            yield topics.format_error(name, f"would lose data through {' and '.join(limits)}: give it {fix}")
        elif is_output and not _compacts_in_time(actual):
            fix = ", ".join(f"{key}={value}" for key, value in COMPACTED_CONFIG.items())
            yield topics.format_error(name, f"may keep withdrawn text for ever or too long: give it {fix}")
        elif limits:
            log.warning("%s has %s: what expires before the workers read it is lost", name, " and ".join(limits))


def _compacts_in_time(config: TopicConfig) -> bool:
    """Return True if a topic with `config` is compacted, and compaction comes due within `_MAX_COMPACTION_LAG`.

    Kafka's default `max.compaction.lag.ms` is unlimited: it then compacts only once half of the log is new.
    """
    lags_ms = [int(config.get(key) or 0) for key in ("min.compaction.lag.ms", "max.compaction.lag.ms")]
    return "compact" in config["cleanup.policy"] and max(lags_ms) <= _MAX_COMPACTION_LAG / timedelta(milliseconds=1)
