"""The steps, called directly against real servers, so that a failure can be injected at an exact point."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Timer

import pytest

from bildtext.errors import BildtextError, UnavailableError
from bildtext.stream import dead_letters, publisher
from bildtext.stream.clients import OffsetReader, OutgoingMessage, Producer
from bildtext.stream.kafka import tail
from bildtext.stream.recovery import delete_keys_with_prefix
from bildtext.stream.redis.published_records import PublishedRecords
from support.servers import get_record_key, wait_until
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip

PHOTO = build_photo_zip("p")
ARTICLE = build_article_xml("a", links=["p"])
CORRECTION = build_article_xml("a", version=2, links=["p"], body="Die Stadt Kiel hat zwei neue Fähren bestellt.")
CANCELLATION = build_article_xml("a", version=3, status="canceled", headline="", body="")
QUOTING_PHOTO = build_photo_zip("q", caption="Ein Schiff legt ab. (zu dpa: «Kiel eröffnet eine neue Fähre»)")


class SimulatedCrash(BaseException):
    """Not an `Exception`, so that no handler of the worker catches it."""


def read_status_history(environment):
    """Return (photo guid, article guid, status, *reasons) for each published record, in order."""
    return [
        (*get_record_key(record), record["status"], *record["reasons"])
        for record in environment.read_published_records()
    ]


def flush_redis(environment):
    delete_keys_with_prefix(environment.cluster.redis, environment.cluster.prefix)


def expire_retention(environment):
    """Delete every Redis key that has a time to live."""
    redis = environment.cluster.redis
    redis.delete(*[key for key in redis.scan_iter(f"{environment.cluster.prefix}*") if redis.ttl(key) > 0])


def test_each_change_is_published_once_on_both_topics(environment):
    for file in (PHOTO, ARTICLE, ARTICLE, PHOTO, CORRECTION, ARTICLE, CANCELLATION, CANCELLATION, CORRECTION):
        environment.process_files(file)
    assert read_status_history(environment) == [
        ("p", None, "ready"),
        ("p", "a", "ready"),
        ("p", None, "withdrawn", "superseded"),
        ("p", "a", "ready"),
        ("p", None, "ready"),
        ("p", "a", "withdrawn", "canceled"),
    ]
    assert "zwei neue Fähren" in environment.read_published_records()[3]["caption"]
    with OffsetReader(environment.settings) as reader:
        json_messages, newsml_messages = (
            list(reader.read_messages(reader.get_offset_ranges(topic)))
            for topic in (environment.topics.captions, environment.topics.newsml)
        )
    assert [(message.partition, message.key) for message in json_messages] == [
        (message.partition, message.key) for message in newsml_messages
    ]
    assert [json.loads(message.key) for message in json_messages[:2]] == [["p", None], ["p", "a"]]
    assert "Fähre" not in newsml_messages[-1].value.decode()
    assert len(list(tail.read_latest_values(environment.settings, environment.topics.captions))) == 2


def test_the_state_topic_has_no_pixels(environment):
    environment.process_files(PHOTO)
    [stored] = [json.loads(message.value) for message in environment.read_new_messages(environment.topics.state)]
    assert stored["copy"]["item"]["rendition"] is None
    assert stored["copy"]["features"]["embedding"]


def test_an_emptied_redis_is_rebuilt_from_kafka(environment):
    environment.process_files(PHOTO, ARTICLE, QUOTING_PHOTO, build_photo_xml("gone", version=2, status="canceled"))
    before = read_status_history(environment)
    flush_redis(environment)
    environment.process_files(PHOTO, build_photo_zip("gone", version=5))
    assert read_status_history(environment) == before
    flush_redis(environment)
    environment.process_files(CORRECTION)
    assert {
        key: "zwei neue Fähren" in record["caption"]
        for key, record in environment.read_latest_records().items()
        if key[1]
    } == {
        ("p", "a"): True,
        ("q", "a"): True,
    }


def test_corrections_and_withdrawals_work_long_after_the_retention(environment):
    environment.process_files(PHOTO, ARTICLE, QUOTING_PHOTO)
    for change, expected in ((CORRECTION, ("ready", 2)), (CANCELLATION, ("withdrawn", 3)), (ARTICLE, ("withdrawn", 3))):
        expire_retention(environment)
        environment.process_files(change)
        latest = environment.read_latest_records()
        assert [(latest[photo, "a"]["status"], latest[photo, "a"]["article"]["version"]) for photo in "pq"] == [
            expected
        ] * 2


def test_an_embargo_ends_on_time_even_if_redis_is_lost_meanwhile(environment):
    environment.process_files(build_photo_zip("warm-up", seed=3))
    embargo_end = datetime.now(UTC) + timedelta(seconds=6)
    environment.process_files(PHOTO, build_article_xml("a", links=["p"], embargo=embargo_end))
    flush_redis(environment)
    environment.process_files(build_photo_zip("warm-up", seed=3))
    wait_until(lambda: environment.process_files() or environment.read_latest_records()["p", "a"]["status"] == "ready")
    assert read_status_history(environment).index(("p", "a", "held", "embargo")) < read_status_history(
        environment
    ).index(("p", "a", "ready"))
    [released] = [
        message
        for message in environment.read_new_messages(environment.topics.captions)
        if b"in Betrieb" in message.value
    ]
    assert released.timestamp >= embargo_end.timestamp() - 0.001


@pytest.mark.parametrize("method_name", ["mark_records_pending", "mark_records_committed"])
def test_a_record_that_was_sent_just_before_a_crash_is_still_superseded(environment, monkeypatch, method_name):
    def raise_crash(*_):
        raise SimulatedCrash

    with monkeypatch.context() as patch, pytest.raises(SimulatedCrash):
        patch.setattr(PublishedRecords, method_name, raise_crash)
        environment.process_files(PHOTO)
    environment.process_files(ARTICLE)
    assert {key for key, record in environment.read_latest_records().items() if record["status"] != "withdrawn"} == {
        ("p", "a")
    }


def test_former_photos_are_found_again_after_a_crash_before_the_jobs(environment, monkeypatch):
    environment.process_files(PHOTO, ARTICLE)
    unlinked = build_article_xml("a", version=2, headline="Wetter", body="Es regnet.")
    with monkeypatch.context() as patch, pytest.raises(SimulatedCrash):
        patch.setattr(environment.cluster.jobs, "enqueue_jobs", lambda *_: (_ for _ in ()).throw(SimulatedCrash))
        environment.process_files(unlinked)
    environment.process_files(unlinked)
    assert environment.read_latest_records()["p", "a"]["reasons"] == ["superseded"]


def test_a_worker_that_read_before_its_successor_does_not_publish(environment, monkeypatch):
    """The successor finds nothing to publish here, so Kafka's fencing alone would not stop the first worker."""
    environment.process_files(PHOTO, ARTICLE)
    intake, stale_runner = environment.build_runners(environment.connect_cluster())
    environment.send_files(build_article_xml("b", links=["p"]))
    intake.run(environment.read_new_messages(*environment.topics.inputs))
    build_newsml = publisher.build_newsml_item

    def build_after_successor(*arguments):
        monkeypatch.undo()
        environment.process_files(build_article_xml("b", version=2, headline="Wetter", body="Es regnet."))
        return build_newsml(*arguments)

    monkeypatch.setattr(publisher, "build_newsml_item", build_after_successor)
    stale_runner.run(environment.read_new_messages(environment.topics.jobs))
    assert read_status_history(environment) == [("p", "a", "ready")]


def test_only_the_last_producer_of_a_partition_can_publish(environment):
    with (
        closing(environment.cluster.create_transactional_producer(0)) as old_producer,
        closing(environment.cluster.create_transactional_producer(0)) as new_producer,
    ):
        old_producer.connect()
        new_producer.connect()
        with pytest.raises(UnavailableError):
            old_producer.send_messages([OutgoingMessage(environment.topics.captions, b"k", b'"stale"')])
        new_producer.send_messages([OutgoingMessage(environment.topics.captions, b"k", b'"fresh"')])
    assert wait_until(environment.read_published_records) == ["fresh"]


def test_a_reader_waits_for_a_transaction_that_is_still_open(environment):
    with closing(environment.cluster.create_transactional_producer(0)) as transactional_producer:
        producer = transactional_producer.connect()
        producer.begin_transaction()
        producer.send(environment.topics.captions, b'"late"', b"k").get(60)
        commit_timer = Timer(0.5, producer.commit_transaction)
        commit_timer.start()
        assert environment.read_published_records() == ["late"]
        commit_timer.join()


def test_an_outage_is_retried_and_makes_no_dead_letter(environment, monkeypatch):
    send, failures = Producer.send_messages, iter(range(3))

    def send_or_raise(producer, messages):
        if next(failures, None) is not None:
            raise UnavailableError("Kafka is not available")
        return send(producer, messages)

    monkeypatch.setattr(Producer, "send_messages", send_or_raise)
    environment.process_files(PHOTO)
    assert read_status_history(environment) == [("p", None, "ready")]
    assert dead_letters.list_open_dead_letters(environment.cluster) == []


def test_a_bug_rejects_only_the_message_that_triggers_it_and_quotes_no_text(environment, monkeypatch, caplog):
    build_newsml = publisher.build_newsml_item

    def build_or_raise(record, photo, redactor):
        if photo and photo.guid == "q":
            raise ValueError(photo.caption)
        return build_newsml(record, photo, redactor)

    with monkeypatch.context() as patch:
        patch.setattr(publisher, "build_newsml_item", build_or_raise)
        environment.process_files(PHOTO, QUOTING_PHOTO)
    [dead_letter] = dead_letters.list_open_dead_letters(environment.cluster)
    assert (sorted(read_status_history(environment)), dead_letter.code) == (
        [("p", None, "ready"), ("q", None, "held", "failed")],
        "internal",
    )
    assert "Schiff" not in dead_letter.cause + caplog.text
    dead_letters.retry_dead_letters(environment.cluster, [dead_letter])
    environment.process_files()
    assert environment.read_latest_records()["q", None]["status"] == "ready"
    assert dead_letters.list_open_dead_letters(environment.cluster) == []


def test_too_many_dead_letters_stop_the_worker_also_after_a_restart(environment):
    environment.send_files(*[b"garbage"] * 5, topic=environment.topics.articles)
    invalid_messages = environment.read_new_messages(environment.topics.articles)
    intake, _ = environment.build_runners(environment.connect_cluster(dead_letter_limit=3))
    for message in invalid_messages[:3]:
        intake.run([message])
    for runner in (intake, environment.build_runners(environment.connect_cluster(dead_letter_limit=3))[0]):
        with pytest.raises(BildtextError, match="3 messages in a row"):
            runner.run(invalid_messages[3:])
    open_dead_letters = dead_letters.list_open_dead_letters(environment.cluster)
    assert len(open_dead_letters) == 3

    dead_letters.retry_dead_letters(environment.cluster, open_dead_letters)
    intake.run(environment.read_new_messages(environment.topics.articles))
    assert len(dead_letters.list_open_dead_letters(environment.cluster)) == 3


def test_a_similar_article_requeues_a_photo_only_while_it_has_no_explicit_match(environment):
    text = "Der Leuchtturm Westerhever auf Eiderstedt bekommt einen neuen Anstrich."
    environment.process_files(build_photo_zip("p", caption=text), ARTICLE)
    environment.send_files(build_article_xml("b", headline="Leuchtturm Westerhever wird saniert", body=text))
    environment.build_runners()[0].run(environment.read_new_messages(*environment.topics.inputs))
    assert environment.read_new_messages(environment.topics.jobs) == []
    environment.process_files(CANCELLATION)
    assert environment.read_latest_records()["p", "b"]["article"]["match"] == "similarity"


def test_an_embargo_takes_effect_even_if_the_models_fail_on_its_item(environment, monkeypatch):
    environment.process_files(PHOTO, ARTICLE)
    monkeypatch.setattr("bildtext.pipeline.intake._analyse_articles", lambda articles, *_: [1 / 0 for _ in articles])
    environment.process_files(
        build_article_xml("a", version=2, links=["p"], embargo=datetime.now(UTC) + timedelta(days=1))
    )
    assert environment.read_latest_records()["p", "a"]["status"] == "held"
    assert [dead_letter.code for dead_letter in dead_letters.list_open_dead_letters(environment.cluster)] == [
        "internal"
    ]


def test_a_rebuild_omits_superseded_versions(environment):
    def read_postings():
        redis = environment.cluster.redis
        return {key: redis.zrange(key, 0, -1) for key in redis.scan_iter(f"{environment.cluster.prefix}term:*")}

    for file in (PHOTO, ARTICLE, CORRECTION, build_photo_zip("p", version=2, caption="Ein Schiff legt ab.")):
        environment.process_files(file)
    before = read_postings()
    flush_redis(environment)
    environment.process_files(CORRECTION)
    assert read_postings() == before != {}
