"""Both Kafka clients decode every batch that a broker can return."""

import struct
import subprocess
import sys

import pytest
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.memory_records import MemoryRecords as AiokafkaRecords
from kafka import KafkaAdminClient, TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.protocol.consumer import IsolationLevel
from kafka.record import MemoryRecords, default_records
from kafka.record.util import calc_crc32c

import bildtext.stream.clients  # noqa: F401 (patches kafka-python)
from bildtext.stream.worker.faust_workarounds import patch_batch_decoding

PARTITION = TopicPartition("topic", 0)
VALUE = b"Segelboot " * 10_000


def build_batch(codec_id):
    builder = default_records.DefaultRecordBatchBuilder(2, codec_id, False, -1, -1, -1, 1 << 20)
    builder.append(0, 1000, None, VALUE, [])
    return replace_body(bytes(builder.build()), lambda body: body, base_offset=1)


def replace_body(batch, change_body, base_offset):
    """Return `batch` at `base_offset`, with `change_body` applied to the part that its checksum covers."""
    body = change_body(batch[21:])
    return struct.pack(">qiibI", base_offset, 9 + len(body), 0, 2, calc_crc32c(body)) + body


def build_empty_control_batch():
    """Return what compaction leaves of a transaction marker at offset 0: a header that retains the producer's epoch."""
    return replace_body(b"", lambda _: struct.pack(">hiqqqhii", 0x30, 0, -1, 1000, 7, 0, -1, 0), base_offset=0)


def read_with_kafka_python(data):
    records = Fetcher.PartitionRecords(0, PARTITION, MemoryRecords(data), isolation_level=IsolationLevel.READ_COMMITTED)
    return [record.value for record in records.take()]


def read_with_aiokafka(data):
    patch_batch_decoding()
    records = PartitionRecords(PARTITION, AiokafkaRecords(data), [], 0, None, None, True, READ_COMMITTED)
    return [record.value for record in records]


@pytest.mark.parametrize("read_values", [read_with_kafka_python, read_with_aiokafka])
class TestDecoding:
    @pytest.mark.parametrize("codec_id", [1, 2, 3, 4], ids=["gzip", "snappy", "lz4", "zstd"])
    def test_a_compressed_batch_is_read(self, read_values, codec_id):
        batch = build_batch(codec_id)
        assert len(batch) < len(VALUE) / 10
        assert read_values(batch) == [VALUE]

    def test_a_snappy_header_with_little_endian_versions_is_read(self, read_values):
        def swap_byte_order(body):
            return body.replace(b"SNAPPY\0" + struct.pack(">ii", 1, 1), b"SNAPPY\0" + struct.pack("<ii", 1, 1))

        batch = replace_body(build_batch(2), swap_byte_order, base_offset=1)
        assert batch != build_batch(2)
        assert read_values(batch) == [VALUE]

    def test_an_empty_control_batch_is_skipped(self, read_values):
        assert read_values(build_empty_control_batch() + build_batch(0)) == [VALUE]


UNPATCHED_CLIENTS = """
import sys, pytest
from aiokafka import codec, errors
from aiokafka.consumer.fetcher import PartitionRecords
from kafka.cluster import ClusterMetadata
from kafka.consumer.fetcher import Fetcher
from kafka.record.default_records import DefaultRecordBatch

batch = DefaultRecordBatch(bytes.fromhex(sys.argv[1]))
pytest.raises(StopIteration, Fetcher.PartitionRecords._contains_abort_marker, None, batch)
pytest.raises(errors.KafkaError, PartitionRecords._contains_abort_marker, None, batch)
assert not codec._detect_xerial_stream(b"\\x82SNAPPY\\0" + b"\\1\\0\\0\\0" * 3)
metadata = ClusterMetadata()
metadata.request_update = lambda: None
metadata.set_topics(["a"])
metadata.set_topics(["b"])
assert metadata._topics == {"b"}
assert "cramjam" not in open(sys.modules["kafka.codec"].__file__).read()
"""


def test_the_unpatched_clients_still_have_their_defects():
    subprocess.run([sys.executable, "-c", UNPATCHED_CLIENTS, build_empty_control_batch().hex()], check=True)
    assert not [name for name in dir(KafkaAdminClient) if "epoch" in name]
