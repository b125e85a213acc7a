"""Withdrawals, embargoes, rejections and expiries reach the topics of replays that have ended."""

import json
import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest
from kafka.record import default_records
from rich.progress import Progress

from bildtext.desk.stream.decisions import DecisionWriter
from bildtext.errors import UnavailableError
from bildtext.pipeline.captioning import CaptionResult
from bildtext.pipeline.decision_builder import DecisionRequest
from bildtext.replay import process, run
from bildtext.replay.time_range import ReplayRequest
from bildtext.schema.record import ArticleRef, PhotoRef, Record
from bildtext.stream.clients import OutgoingMessage, open_admin_client
from bildtext.stream.kafka import tail
from bildtext.stream.kafka.topics import COMPACTED_CONFIG, create_missing_topics
from bildtext.stream.publisher import Publisher, build_messages
from bildtext.stream.recovery import IndexEpoch, delete_keys_with_prefix
from bildtext.stream.retraction import registry, retractor
from bildtext.stream.worker.review_step import ReviewStep
from support.wire_files import build_article_xml, build_photo_xml

TOMORROW = datetime.now(UTC) + timedelta(days=1)


@pytest.fixture
def replay_into(environment, monkeypatch):
    """A function that replays all input into a topic in this process, and returns the error lines."""
    monkeypatch.setattr(run, "_open_process_pool", lambda *_: ThreadPoolExecutor(1))

    def run_in_process(topic):
        error_lines = []
        request = ReplayRequest(None, None, topic)
        replay_process = process.ReplayProcess(environment.settings, request)
        monkeypatch.setattr(run, "_get_replay_process", lambda *_: replay_process)
        with closing(replay_process.cluster), closing(replay_process.captioner), replay_process._reader:
            run.run_replay(environment.settings, request, 1, Progress(disable=True), error_lines.append)
        return error_lines

    return run_in_process


def build_linked_files(*guids):
    """Return a photo for each guid, and an article "<guid>-article" that links it."""
    articles = [build_article_xml(f"{guid}-article", links=[guid], headline=guid, body="") for guid in guids]
    return [*articles, *(build_photo_xml(guid, caption=f"Die Fähre {guid} liegt im Hafen.") for guid in guids)]


def read_textless_reasons(environment, topic):
    """Return each photo's reason for having no text, or None, and assert that the NewsML-G2 topic agrees."""
    records = list(map(json.loads, tail.read_latest_values(environment.settings, topic)))
    newsml = b"".join(tail.read_latest_values(environment.settings, topic, f"{topic}.newsml")).decode()
    for record in records:
        assert (f"Fähre {record['photo']['guid']} liegt" in newsml) == bool(record["caption"])
    return {record["photo"]["guid"]: None if record["caption"] else record["reasons"][0] for record in records}


def test_every_restriction_reaches_every_replay_topic_also_after_redis_is_lost(environment, replay_into):
    cluster, topics = environment.cluster, [f"march-{environment.settings.group}", f"{environment.topics.captions}.x"]
    environment.process_files(*build_linked_files("killed", "orphan", "embargoed", "rejected", "expired", "sound"))
    for topic in topics:
        assert replay_into(topic) == []

    environment.process_files(
        build_photo_xml("killed", version=2, status="canceled"),
        build_photo_xml("embargoed", version=2, embargo=TOMORROW),
        build_photo_xml("expired", version=2, item_meta="<expires>2020-01-01T00:00:00Z</expires>"),
    )
    live_record = Record.from_json(json.dumps(environment.read_latest_records()["rejected", "rejected-article"]))
    DecisionWriter(cluster).write_decision(live_record, DecisionRequest("Ada", "reject"))
    index_epoch = IndexEpoch(cluster)
    decisions = environment.read_new_messages(environment.topics.reviews)
    ReviewStep(cluster, index_epoch).process_batch(decisions, index_epoch.get_current_epoch())
    environment.process_files()
    expected = {"killed": "canceled", "embargoed": "embargo", "rejected": "rejected", "expired": "expired"}
    expected |= {"orphan": None, "sound": None}
    assert [read_textless_reasons(environment, topic) for topic in topics] == [expected, expected]

    delete_keys_with_prefix(cluster.redis, cluster.prefix)
    with open_admin_client(environment.settings) as admin_client:
        admin_client.delete_topics([topics[1], f"{topics[1]}.newsml"])
    environment.process_files(
        build_article_xml("orphan-article", version=2, status="withheld"),
        build_photo_xml("embargoed", version=3, status="canceled"),
    )
    assert read_textless_reasons(environment, topics[0]) == expected | {"orphan": "withheld", "embargoed": "canceled"}
    assert len(environment.read_published_records(topics[0])) == 6 + 4 + 2


def test_an_unregistered_topic_with_a_pair_that_the_live_topic_lacks_is_retracted(environment, monkeypatch):
    cluster, topic = environment.cluster, f"{environment.topics.captions}.replay"
    create_missing_topics(environment.settings, dict.fromkeys((topic, f"{topic}.newsml"), COMPACTED_CONFIG))
    record = Record(
        photo=PhotoRef("p", 1), article=ArticleRef("other", 1, "similarity", 1), status="ready", caption="x"
    )
    results = [CaptionResult(record), CaptionResult(replace(record, photo=PhotoRef("unknown", 1), article=None))]
    cluster.producer.send_messages(build_messages(results, topic, None, cluster.producer))
    environment.process_files(*build_linked_files("p"), build_article_xml("other", headline="Wahl", body="Es regnet."))

    with monkeypatch.context() as patch:
        patch.setattr(retractor, "_RETRY_DELAY", timedelta(0))
        patch.setattr(retractor, "build_messages", raise_unavailable)
        environment.process_files(
            build_article_xml("other", version=2, headline="Wahl", body="", status="canceled"),
            *build_linked_files("later"),
        )
    assert ("later", "later-article") in environment.read_latest_records()
    environment.process_files()
    statuses = {key: record["status"] for key, record in environment.read_latest_records(topic).items()}
    assert statuses == {("p", "other"): "withdrawn", ("unknown", None): "ready"}


def test_a_local_stack_registers_replay_topics_of_any_name_but_no_live_topic(environment):
    topic = f"april-{environment.settings.group}"
    create_missing_topics(environment.settings, dict.fromkeys((topic, f"{topic}.newsml"), COMPACTED_CONFIG))
    registry.register_existing_topics(environment.settings)
    keys = [message.key for message in environment.read_new_messages(environment.topics.state)]
    registered = registry.find_replay_topics(environment.topics, keys, [])
    assert registered & {topic, f"{topic}.newsml", "wire.captions", environment.topics.captions} == {topic}


def test_an_undecodable_replay_topic_does_not_block_a_rebuild(environment, monkeypatch, caplog):
    cluster, topic = environment.cluster, f"{environment.topics.captions}.replay"
    create_missing_topics(environment.settings, dict.fromkeys((topic, f"{topic}.newsml"), COMPACTED_CONFIG))
    cluster.producer.send_messages([OutgoingMessage(topic, b"key", b"value")])
    monkeypatch.setattr(default_records.DefaultRecordBatch, "_maybe_uncompress", Mock(side_effect=OSError))
    assert IndexEpoch(cluster).ensure_index(lambda: None)
    assert f"withdrawals will not reach the replay topic {topic}" in caplog.text


def raise_unavailable(*_):
    raise UnavailableError("Kafka is not available")


def test_a_kill_that_overtakes_a_replay_wins_and_a_failing_photo_is_held(environment, replay_into, monkeypatch):
    topic = f"{environment.topics.captions}.replay"
    environment.process_files(*build_linked_files("killed", "failing", "sound"))
    caption_photos, publish_changes = process.caption_photos, Publisher.publish_changes

    def caption_or_raise(photo_guids, *arguments, failed):
        if "failing" in photo_guids and not failed:
            raise ValueError("embargoed text")
        return caption_photos(photo_guids, *arguments, failed=failed)

    def publish_after_a_kill(publisher, photos, *arguments):
        if publisher.json_topic == topic and "killed" in [photo.guid for photo in photos]:
            environment.process_files(build_photo_xml("killed", version=2, status="canceled"))
        return publish_changes(publisher, photos, *arguments)

    monkeypatch.setattr(process, "caption_photos", caption_or_raise)
    monkeypatch.setattr(Publisher, "publish_changes", publish_after_a_kill)
    assert replay_into(topic) == ["failing: bildtext failed on it with ValueError"]
    assert read_textless_reasons(environment, topic) == {"killed": "canceled", "failing": "failed", "sound": None}


def test_the_process_pool_kills_no_other_child():
    context = multiprocessing.get_context("spawn")
    event = context.Event()
    child = context.Process(target=event.wait)
    child.start()
    with run._open_process_pool(None, 1):
        pass
    child.terminate()
    child.join()
    assert child.exitcode == -signal.SIGTERM
