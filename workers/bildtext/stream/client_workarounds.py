"""Workarounds for kafka-python 3.0. Its defects have tests in test_client_workarounds.py that fail once fixed.

- It reads lz4 only through packages that have no wheel for Python 3.15. Workaround: `patch_kafka_python`.
- It raises on the empty control batches that compaction leaves of transaction markers. Workaround: the same.
- `assign` makes a consumer forget the metadata of all other topics, and `end_offsets` then omits their partitions.
  A refresh that is in flight when a topic is added has that effect too. Workaround: the same.
- Its admin client cannot send OffsetsForLeaderEpoch. Workaround: `fetch_epoch_end_offset`.
- Its `wait_for_topics` asks only one broker. Workaround: `list_broker_ids` and `fetch_unknown_topics`.
"""

from collections.abc import Callable, Collection
from typing import Any

import cramjam
from kafka import KafkaAdminClient, TopicPartition, codec, errors
from kafka.cluster import ClusterMetadata
from kafka.consumer.fetcher import Fetcher
from kafka.protocol.consumer import OffsetForLeaderEpochRequest
from kafka.protocol.metadata import MetadataRequest
from kafka.record import default_records


def patch_kafka_python() -> None:
    """Make kafka-python's clients in this process support lz4, skip empty control batches and retain metadata."""
    codec.lz4 = cramjam.lz4
    default_records.lz4_encode = _compress_lz4
    default_records.lz4_decode = lambda data: bytes(cramjam.lz4.decompress(data))
    records_class = Fetcher.PartitionRecords
    records_class._contains_abort_marker = accept_empty_batch(records_class._contains_abort_marker, StopIteration)
    set_topics = ClusterMetadata.set_topics
    ClusterMetadata.set_topics = lambda metadata, topics: set_topics(metadata, {*metadata._topics, *topics})
    Fetcher._group_list_offset_requests = _require_all_leaders(Fetcher._group_list_offset_requests)


def _require_all_leaders(group_by_leader: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Wrap `_group_list_offset_requests` to return no request, which forces a retry, if it would omit a partition."""

    def group_all_or_none(fetcher: Any, timestamps: Any) -> Any:
        requests = group_by_leader(fetcher, timestamps)
        return requests if sum(map(len, requests.values())) == len(timestamps) else {}

    return group_all_or_none


def _compress_lz4(data: bytes) -> bytes:
    """Return `data` as an LZ4 frame with independent blocks, the only kind that brokers accept."""
    compressor = cramjam.lz4.Compressor(block_linked=False)
    compressor.compress(data)
    return bytes(compressor.finish())


def accept_empty_batch(
    contains_abort_marker: Callable[[Any, Any], bool], error_type: type[Exception]
) -> Callable[[Any, Any], bool]:
    """Wrap a client's `_contains_abort_marker`, which raises `error_type` for an empty batch, to return False."""

    def check_batch(partition_records: Any, batch: Any) -> bool:
        try:
            return contains_abort_marker(partition_records, batch)
        except error_type as error:
            if type(error) is not error_type:
                raise
            return False

    return check_batch


def fetch_epoch_end_offset(
    admin_client: KafkaAdminClient, partition: TopicPartition, leader_id: int, leader_epoch: int
) -> int:
    """Return the offset up to which `partition` still holds what was written in `leader_epoch` or earlier.

    Blocks on the broker `leader_id`, and raises `KafkaError` if it is not the partition's leader.
    """
    query = OffsetForLeaderEpochRequest.OffsetForLeaderTopic.OffsetForLeaderPartition(
        partition=partition.partition, current_leader_epoch=-1, leader_epoch=leader_epoch
    )
    request = OffsetForLeaderEpochRequest(replica_id=-1, topics=[(partition.topic, [query])])
    [result] = _send_request(admin_client, request, leader_id).topics[0].partitions
    if result.error_code:
        raise errors.for_code(result.error_code)(str(partition))
    return max(0, int(result.end_offset))  # -1 if the log has never had that epoch


def list_broker_ids(admin_client: KafkaAdminClient) -> list[int]:
    """Return the ids of the live brokers in the client's cached metadata."""
    return [broker.node_id for broker in admin_client._manager.cluster.brokers()]


def fetch_unknown_topics(admin_client: KafkaAdminClient, broker_id: int, names: Collection[str]) -> list[str]:
    """Return those of the topics `names` that the broker `broker_id` does not know. Blocks, and raises `KafkaError`."""
    queries = [MetadataRequest.MetadataRequestTopic(name=name) for name in names]
    response = _send_request(admin_client, MetadataRequest(topics=queries, allow_auto_topic_creation=False), broker_id)
    return [topic.name for topic in response.topics if topic.error_code == errors.UnknownTopicOrPartitionError.errno]


def _send_request(admin_client: KafkaAdminClient, request: Any, broker_id: int) -> Any:
    """Send `request` to the broker `broker_id`, and block until it responds."""

    async def send_to_broker() -> Any:
        return await admin_client._manager.send(request, node_id=broker_id)

    return admin_client._manager.run(send_to_broker)
