"""The metrics of the whole feed that are read from Kafka and Redis."""

import re
from datetime import UTC, datetime, timedelta
from time import time

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kafka import OffsetAndMetadata, TopicPartition

from bildtext.commands.status_report import print_status
from bildtext.local.status import collect_status
from bildtext.schema.record import ArticleRef, PhotoRef, Record
from bildtext.stream.clients import OffsetReader, OutgoingMessage, Producer, open_admin_client
from bildtext.stream.dead_letters import DeadLetterReader, list_open_dead_letters, retry_dead_letters
from bildtext.stream.lag import GroupLag
from bildtext.stream.recovery import IndexEpoch, delete_keys_with_prefix
from bildtext.stream.redis.record_counts import RecordCounts
from support.servers import wait_until
from support.wire_files import build_article_xml, build_photo_xml

TOMORROW = datetime.now(UTC) + timedelta(days=1)


def get_counts(cluster):
    """Return the numbers of waiting photos and of records held by an embargo."""
    counts = RecordCounts(cluster.redis, cluster.prefix).get_counts()
    return counts.photos_waiting, counts.held["embargo"]


def test_waiting_and_held_counts_follow_the_records_and_survive_a_rebuild(environment):
    files = [
        *map(build_photo_xml, "abc"),
        build_photo_xml("secret", embargo=TOMORROW),
        build_photo_xml("too", embargo=TOMORROW),
    ]
    environment.process_files(*files)
    environment.process_files(*files)
    assert get_counts(environment.cluster) == (3, 2)
    environment.process_files(
        build_article_xml("story", links=["a"]), build_photo_xml("b", version=2, status="canceled")
    )
    assert get_counts(environment.cluster) == (1, 2)
    environment.process_files(build_photo_xml("too", version=2))
    assert get_counts(environment.cluster) == (2, 1)

    delete_keys_with_prefix(environment.cluster.redis, environment.cluster.prefix)
    IndexEpoch(environment.cluster).ensure_index(lambda: None)
    assert get_counts(environment.connect_cluster()) == (2, 1)


def test_a_worker_that_has_lost_its_lease_changes_no_count(environment):
    leases, published_records = environment.cluster.leases, environment.cluster.published_records
    lost_lease, current_lease = leases.acquire_lease(["p"]), leases.acquire_lease(["p"])
    published_records.mark_records_committed(
        current_lease, [Record(photo=PhotoRef("p", 2), status="held", reasons=("embargo",))]
    )
    published_records.mark_records_committed(lost_lease, [Record(photo=PhotoRef("p", 1), status="ready")])
    assert get_counts(environment.cluster) == (0, 1)


records = st.builds(
    Record,
    photo=st.builds(PhotoRef, st.sampled_from(["p", 'q"', "ß/1"]), st.just(1)),
    article=st.sampled_from([None, ArticleRef("a", 1, "link", 1)]),
    status=st.sampled_from(["ready", "review", "held", "withdrawn"]),
    reasons=st.just(("embargo",)),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(history=st.lists(st.tuples(records, st.sampled_from([0, 47, 49])), max_size=12))
def test_only_each_keys_last_record_counts_and_waiting_ends_with_the_window(environment, history):
    delete_keys_with_prefix(environment.cluster.redis, environment.cluster.prefix)
    environment.cluster.published_records.restore_records(
        [(record, time() - 3600 * hours) for record, hours in history]
    )
    latest = {record.key: (record, hours) for record, hours in history}.values()
    waiting = [
        record for record, hours in latest if record.status in ("ready", "review") and not record.article and hours < 48
    ]
    assert get_counts(environment.cluster) == (len(waiting), sum(record.status == "held" for record, _ in latest))


def test_lag_counts_decisions_but_not_a_transaction_marker(environment):
    upstream = Producer(environment.settings, f"{environment.settings.group}-upstream")
    [(partition, offset)] = upstream.send_messages(
        [OutgoingMessage(environment.topics.photos, None, build_photo_xml("p"))]
    )
    upstream.close()
    environment.send_files(b"{}", topic=environment.topics.reviews)
    with open_admin_client(environment.settings) as admin_client, OffsetReader(environment.settings) as reader:
        group_lag = GroupLag(environment.cluster, admin_client, reader)
        wait_until(lambda: group_lag.get_lag_by_topic()[environment.topics.photos])
        offsets = {TopicPartition(environment.topics.photos, partition): OffsetAndMetadata(offset + 1, "", -1)}
        admin_client.alter_group_offsets(environment.settings.group, offsets)
        assert {topic: lag for topic, lag in group_lag.get_lag_by_topic().items() if lag} == {
            environment.topics.reviews: 1
        }


def test_a_retried_dead_letter_is_no_longer_open(environment):
    dead_letter_reader = DeadLetterReader(environment.topics.dead_letters)

    def count_open_dead_letters():
        with OffsetReader(environment.settings) as reader:
            return len(dead_letter_reader.read_open_dead_letters(reader))

    environment.cluster.producer.send_messages(
        [OutgoingMessage(environment.topics.dead_letters, b"stray", b"somebody else's message")]
    )
    environment.process_files(b"garbage", b"more garbage")
    assert count_open_dead_letters() == 2
    retry_dead_letters(environment.cluster, list_open_dead_letters(environment.cluster)[:1])
    assert count_open_dead_letters() == 1


def test_status_of_a_cluster_has_lag_and_rates(environment, capsys):
    environment.process_files(build_photo_xml("p"), build_photo_xml("secret", embargo=TOMORROW))
    status = collect_status(environment.settings)
    assert (status.healthy, status.problems) == (False, ["no worker is in the group"])
    assert (status.lag[environment.topics.photos], status.photos_waiting, status.held["embargo"]) == (2, 1, 1)
    last_minute, last_15_minutes = status.rates
    assert (last_minute.messages_per_minute[environment.topics.photos], last_minute.records_per_minute["held"]) == (
        2,
        1,
    )
    assert last_15_minutes.messages_per_minute[environment.topics.photos] == 2 / 15
    assert last_minute.mean_latency_seconds > 0

    print_status(status)
    output = capsys.readouterr().out
    assert re.search(rf"{environment.topics.photos} +2 +2.0 +0.1", output), output
    assert "no worker is in the group" in output
