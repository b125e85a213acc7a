"""Each test asserts a defect of Faust. When one fails, Faust has fixed it: check whether its workaround can go."""

import asyncio
import ssl
from collections import defaultdict
from types import SimpleNamespace

import faust
from faust.transport.consumer import Consumer
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth
from faust.types.settings import Settings as FaustSettings


def compute_commit_offset(committed_offset, acknowledged_offsets):
    """Return the offset that Faust would commit for a partition in which it has detected no gap, or None."""
    consumer = SimpleNamespace(
        _committed_offset={"p": committed_offset},
        _acked={"p": acknowledged_offsets},
        _acked_index=defaultdict(set),
        _gap={"p": None},
    )
    return Consumer._new_offset(consumer, "p")


def test_faust_skips_unacknowledged_messages_before_the_first_commit():
    assert compute_commit_offset(None, [8, 9]) == 10


def test_faust_never_advances_a_committed_offset_of_zero_across_a_gap():
    # Faust detects a gap by comparison with the last offset read, and has none after seeking to 0.
    assert Consumer._read_offset_for_position(0) is None
    assert compute_commit_offset(0, [3, 4]) is None


def test_faust_reads_aborted_transactions_and_has_no_setting_against_it(tmp_path):
    async def get_isolation_level():
        app = faust.App("test", broker="kafka://unused.invalid", datadir=tmp_path, loop=asyncio.get_running_loop())
        consumer = app.consumer._thread._create_worker_consumer(app.transport)
        await consumer.stop()  # never started, so it has not connected
        app.consumer._thread.thread_loop.close()
        return consumer._isolation_level

    assert asyncio.run(get_isolation_level()) == "read_uncommitted"
    assert not [name for name in dir(FaustSettings) if "isolation" in name]


def test_faust_ignores_the_ssl_context_of_an_app_with_sasl_credentials():
    credentials = faust.SASLCredentials(username="user", password="password")
    options = credentials_to_aiokafka_auth(credentials, ssl.create_default_context())
    assert options["security_protocol"] == "SASL_PLAINTEXT"
