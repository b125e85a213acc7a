"""The group's position survives expired offsets and lost messages. test_chaos.py truncates a broker's files."""

import json
from contextlib import closing
from unittest.mock import DEFAULT, Mock

import pytest
from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import CoordinatorNotAvailableError
from kafka.record import default_records

from bildtext.errors import UnavailableError
from bildtext.stream.checkpoints import Checkpoint, GroupPosition
from bildtext.stream.clients import OffsetReader, OutgoingMessage, open_admin_client
from bildtext.stream.kafka.topics import create_missing_topics
from bildtext.stream.lag import GroupLag, wait_until_idle
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.rollback import Rollback
from bildtext.stream.worker.group_offsets import Checkpointer
from support.driven_worker import DrivenWorker
from support.servers import wait_until
from support.wire_files import build_article_xml, build_photo_xml


class Group:
    """Commits and checkpoints as a worker does, for partition 0 of the photos topic."""

    def __init__(self, environment, admin_client, reader, checkpointer):
        self.environment, self.admin_client = environment, admin_client
        self.partition = TopicPartition(environment.topics.photos, 0)
        self.lag = GroupLag(environment.cluster, admin_client, reader)
        self.update_checkpoint = checkpointer.update_checkpoint

    def send_files(self, *files):
        messages = [OutgoingMessage(self.partition.topic, None, file, 0) for file in files]
        self.environment.cluster.producer.send_messages(messages)

    def commit_offset(self, offset, metadata=""):
        wait_until(lambda: self.lag.count_workers() == 0)
        offsets = {self.partition: OffsetAndMetadata(offset, metadata, -1)}
        self.admin_client.alter_group_offsets(self.environment.settings.group, offsets)

    def get_uncommitted_range(self):
        return self.lag.get_uncommitted_ranges(self.partition.topic)[self.partition]

    def recreate_topic(self, topic):
        self.admin_client.delete_topics([topic])
        wait_until(lambda: topic not in self.admin_client.list_topics())
        create_missing_topics(self.environment.settings, self.environment.topics.configs)
        self.environment.cluster.producer.close()


@pytest.fixture
def group(environment):
    with (
        open_admin_client(environment.settings) as admin_client,
        OffsetReader(environment.settings) as reader,
        closing(Checkpointer(environment.cluster)) as checkpointer,
    ):
        yield Group(environment, admin_client, reader, checkpointer)


def test_a_worker_resumes_after_expired_offsets_and_reads_every_codec(environment, group):
    group.send_files(build_photo_xml("archived"))
    group.commit_offset(1)
    group.update_checkpoint()
    group.admin_client.delete_groups([environment.settings.group])
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        resource = ConfigResource("TOPIC", group.partition.topic, {"compression.type": codec})
        group.admin_client.alter_configs([resource])
        wait_until(
            lambda codec=codec: (
                codec in str(group.admin_client.describe_configs([ConfigResource("TOPIC", group.partition.topic)]))
            )
        )
        group.send_files(build_photo_xml(codec))
    assert group.get_uncommitted_range() == range(1, 5)
    assert len(environment.read_new_messages(group.partition.topic)) == 5

    environment.start_worker()
    wait_until_idle(environment.cluster)
    assert set(environment.read_latest_records()) == {(codec, None) for codec in codecs}

    # The running worker has read up to offset 5, and must not drop the lower offsets of the new log.
    group.recreate_topic(group.partition.topic)
    group.send_files(build_photo_xml("after the loss"))
    wait_until_idle(environment.cluster)
    assert ("after the loss", None) in environment.read_latest_records()


def test_a_commit_beyond_the_end_of_the_log_is_replaced_by_the_checkpoint(group):
    group.send_files(b"1", b"2")
    group.commit_offset(10)
    assert group.get_uncommitted_range() == range(2)
    group.commit_offset(1)
    generation = group.update_checkpoint().generation
    for metadata in ("", generation):
        group.commit_offset(10, metadata)
        assert group.get_uncommitted_range() == range(1, 2)
    assert group.update_checkpoint().generation != generation
    group.send_files(*[b"new"] * 10)
    assert group.get_uncommitted_range() == range(1, 12)


def test_the_loss_of_an_effect_repeats_its_input_before_anything_is_published(environment, group):
    generation = group.update_checkpoint().generation
    group.send_files(build_article_xml("a"))
    environment.process_files(build_photo_xml("p"))
    group.commit_offset(1, generation)
    group.update_checkpoint()
    assert group.lag.find_problems() == []

    group.recreate_topic(environment.topics.jobs)
    assert any(f"lost the end of {environment.topics.jobs}" in problem for problem in group.lag.find_problems())
    assert group.get_uncommitted_range().start == 0
    generation = group.update_checkpoint().generation
    index_epoch = IndexEpoch(environment.cluster)
    assert index_epoch.get_current_epoch() is None
    index_epoch.ensure_index(lambda: None)
    index_epoch.invalidate_index()  # the jobs must survive a repeated rebuild
    index_epoch.ensure_index(lambda: None)
    jobs = group.lag.reader.read_messages(group.lag.reader.get_offset_ranges(environment.topics.jobs))
    assert [message.key for message in jobs] == [b"p"]
    with pytest.raises(UnavailableError, match="processed again"):
        Rollback(environment.cluster).check_hold()

    # The uncommitted message may hold a withdrawal that the look-ahead has published and the state topic has lost.
    group.commit_offset(1, generation)
    group.update_checkpoint()
    with pytest.raises(UnavailableError, match="processed again"):
        Rollback(environment.cluster).check_hold()
    with DrivenWorker(environment) as worker:
        worker.scan_all()
    group.update_checkpoint()
    Rollback(environment.cluster).check_hold()
    assert group.lag.find_problems() == []


def test_the_hold_does_not_expire_during_a_rebuild(environment, group):
    cluster, rollback, ttls = environment.cluster, Rollback(environment.cluster), []
    rollback.record_position(GroupPosition(Checkpoint("", ()), is_saved=False, rescan_offsets={group.partition: 1}))
    with pytest.raises(UnavailableError, match="processed again"):
        rollback.check_hold()
    IndexEpoch(cluster).invalidate_index()
    IndexEpoch(cluster).ensure_index(lambda: ttls.append(cluster.redis.ttl(rollback._hold_key)))
    assert ttls[0] == -1
    assert cluster.redis.ttl(rollback._hold_key) > 0


def test_records_that_only_the_newsml_topic_has_lost_are_published_again(environment, group):
    group.update_checkpoint()
    environment.process_files(build_photo_xml("p"))
    environment.process_files(build_article_xml("a", links=["p"]))
    group.update_checkpoint()
    group.recreate_topic(environment.topics.newsml)
    group.update_checkpoint()
    with DrivenWorker(environment) as worker:
        worker.scan_all()
        group.update_checkpoint()
        worker.run_agent(environment.topics.jobs)
    messages = group.lag.reader.read_messages(group.lag.reader.get_offset_ranges(environment.topics.newsml))
    assert {tuple(json.loads(message.key)) for message in messages} == {("p", None), ("p", "a")}


def test_processes_agree_on_the_epoch_after_the_state_topic_is_recreated(environment, group):
    running, restarted = IndexEpoch(environment.cluster), IndexEpoch(environment.cluster)
    running.ensure_index(lambda: None)
    group.recreate_topic(environment.topics.state)
    assert restarted.ensure_index(lambda: None) == running.get_current_epoch()


def test_an_undecodable_batch_is_named_and_counts_as_lag(environment, group, monkeypatch):
    group.send_files(b"wire text")

    def fail_decoding(_):
        raise OSError("wire text")

    monkeypatch.setattr(default_records.DefaultRecordBatch, "_maybe_uncompress", fail_decoding)
    address = f"{group.partition.topic}/0/0"
    assert group.lag.find_problems() == [f"Kafka is up, but the batch at {address} cannot be decoded (OSError)"]
    assert group.lag.get_lag_by_topic()[group.partition.topic] == 1


def test_an_address_beyond_the_end_of_the_log_has_no_message(environment, group):
    group.send_files(b"1")
    assert group.lag.reader.read_message_at(f"{group.partition.topic}/0/7") is None


def test_the_local_broker_fsyncs_each_message(environment, group):
    configs = group.admin_client.describe_configs([ConfigResource("TOPIC", group.partition.topic)], config_filter="all")
    assert configs["topic"][group.partition.topic]["flush.messages"]["value"] == "1"


def test_a_reader_keeps_the_metadata_of_a_topic_while_it_reads_another(environment, group):
    group.send_files(b"1")
    reader, topics = group.lag.reader, environment.topics
    expected = reader.get_offset_ranges(topics.state, topics.photos)
    list(reader.read_messages(reader.get_offset_ranges(topics.photos)))
    assert reader.get_offset_ranges(topics.state, topics.photos) == expected
    assert reader._consumer._cluster._topics == {topics.state, topics.photos}


def test_a_group_coordinator_that_is_still_starting_is_waited_for(group, monkeypatch):
    for name in ("list_group_offsets", "describe_groups"):
        starting = Mock(wraps=getattr(group.admin_client, name), side_effect=[CoordinatorNotAvailableError(), DEFAULT])
        monkeypatch.setattr(group.admin_client, name, starting)
    assert group.get_uncommitted_range() == range(0)
    assert group.lag.count_workers() == 0


def test_a_feed_that_never_had_input_is_idle_without_a_worker(environment):
    wait_until_idle(environment.cluster)


def test_a_rebuild_deletes_the_index_of_an_earlier_layout(environment):
    cluster = environment.cluster
    cluster.redis.set(key := f"bildtext:1:{environment.settings.topic_prefix}:text", "withdrawn")
    IndexEpoch(cluster).ensure_index(lambda: None)
    assert not cluster.redis.exists(key)
