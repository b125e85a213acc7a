"""Verifies the output topics against a feed's expectations. It imports nothing of bildtext."""

import itertools
import json
import re
from collections import Counter, defaultdict

from kafka import KafkaConsumer, TopicPartition

from support.chaos.feed import build_marker


def read_topic(bootstrap_servers, topic):
    """Return all committed messages of `topic`."""
    consumer = KafkaConsumer(
        bootstrap_servers=bootstrap_servers, isolation_level="read_committed", auto_offset_reset="earliest"
    )
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
    consumer.assign(partitions)
    ends, messages = consumer.end_offsets(partitions), []
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        messages += [message for batch in consumer.poll(200).values() for message in batch]
    consumer.close()
    return messages


def _get_state(record):
    """Return the state, photo version and article version of `record`, in the form of `Feed.expected`."""
    kind = {"ready": "text", "review": "text", "held": "held"}.get(record["status"]) or record["reasons"][0]
    return kind, record["photo"]["version"], record["article"] and record["article"]["version"]


def _matches_versions(key, record):
    """Return True if the caption comes from the versions that `record` names; a held or withdrawn one has no text."""
    kind, photo_version, article_version = _get_state(record)
    if kind != "text":
        return not any(record[name] for name in ("caption", "wire_caption", "draft", "scene", "alt_text", "entities"))
    has_article_marker = key[1] is None or build_marker(int(key[1][1:]), article_version) in record["caption"]
    return has_article_marker and f"Steg {photo_version}" in record["caption"]


def count_violations(bootstrap_servers, topic, feed, logs=""):
    """Compare `topic` and its NewsML topic with `feed`, and count violations by kind. Duplicates are allowed."""
    json_messages, newsml_messages = (
        read_topic(bootstrap_servers, topic),
        read_topic(bootstrap_servers, f"{topic}.newsml"),
    )
    history = defaultdict(list)
    for message in json_messages:
        history[tuple(json.loads(message.key))].append(json.loads(message.value))
    violations = Counter(lost=0, stale=0, resurrected=0, embargo_leaks=0, duplicates=0)

    violations["lost"] += len(feed.expected.keys() - history.keys())
    violations["lost"] += Counter(message.key for message in json_messages) != Counter(
        message.key for message in newsml_messages
    )
    for key, records in history.items():
        states = [_get_state(record) for record in records]
        expected_state = feed.expected.get(key)
        violations["stale"] += states[-1] != expected_state if expected_state else states[-1][0] != "superseded"
        violations["stale"] += sum(not _matches_versions(key, record) for record in records)
        text_versions = [(photo, article or 0) for kind, photo, article in states if kind == "text"]
        violations["stale"] += sum(new[0] < old[0] or new[1] < old[1] for old, new in itertools.pairwise(text_versions))
        kinds = [kind for kind, *_ in states]
        violations["resurrected"] += "canceled" in kinds and "text" in kinds[kinds.index("canceled") :]
        violations["duplicates"] += sum(old == new for old, new in itertools.pairwise(records))

    for message in json_messages + newsml_messages:
        ends = [feed.embargo_ends.get(number) for number in set(re.findall(r"\b7\d{6}\b", message.value.decode()))]
        violations["embargo_leaks"] += any(end and message.timestamp < end.timestamp() * 1000 for end in ends)
    violations["embargo_leaks"] += "Euro für Schulen" in logs
    return dict(violations)
