"""The list of a feed's replay topics. It is kept in the state topic, so that it outlasts Redis."""

import json
from collections.abc import Iterable
from contextlib import closing

from bildtext.settings import Settings
from bildtext.stream.clients import OutgoingMessage, Producer, open_admin_client
from bildtext.stream.kafka.topics import Topics, derive_newsml_topic

_KEY_PREFIX = b'["replay", '


def register_replay_topic(producer: Producer, topics: Topics, replay_topic: str) -> None:
    """Write the key `["replay", replay_topic]` to the state topic, and block until Kafka has acknowledged it."""
    key = json.dumps(["replay", replay_topic]).encode()
    producer.send_messages([OutgoingMessage(topics.state, key, b'{"format": 1}', partition=0)])


def register_existing_topics(settings: Settings) -> None:
    """Register every topic that has a NewsML-G2 twin and is not a feed's live topic. Blocks on Kafka.

    This finds the replay topics of release 0.2 whatever their names, so it suits only a broker that one user owns.
    """
    topics = Topics.from_settings(settings)
    with open_admin_client(settings) as admin_client, closing(Producer(settings)) as producer:
        existing = set(admin_client.list_topics())
        for name in existing - topics.configs.keys():
            is_live = name.endswith(".captions") and f"{name.removesuffix('.captions')}.state" in existing
            if derive_newsml_topic(name) in existing and not is_live:
                register_replay_topic(producer, topics, name)


def is_registration_key(key: bytes | None) -> bool:
    """Return True if the state topic's message with `key` registers a replay topic."""
    return key is not None and key.startswith(_KEY_PREFIX)


def find_replay_topics(topics: Topics, state_keys: Iterable[bytes | None], existing_topics: Iterable[str]) -> set[str]:
    """Return the JSON topics that `state_keys` register, and those of `existing_topics` with a default name.

    Release 0.2 registered none. Only a name that begins with the default, "<captions topic>.replay", ties one of its
    topics to this feed.
    """
    existing = set(existing_topics) - topics.configs.keys()
    registered = {json.loads(key)[1] for key in state_keys if key and is_registration_key(key)}
    return registered | {
        name
        for name in existing
        if name.startswith(f"{topics.captions}.replay") and derive_newsml_topic(name) in existing
    }
