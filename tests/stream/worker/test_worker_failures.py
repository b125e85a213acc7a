"""Real worker processes that are paused, crashed or left without a server."""

import os
import signal
import sys

import psutil

from bildtext.local.service import find_free_ports
from bildtext.stream import dead_letters
from bildtext.stream.clients import OffsetReader, OutgoingMessage, Producer, open_admin_client
from bildtext.stream.lag import GroupLag, wait_until_idle
from support.scraping import request_probe, scrape_metrics
from support.servers import is_ready, wait_until
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip

PAUSE_BEFORE_SEND = """
import os, signal
from bildtext.stream.redis.published_records import PublishedRecords
mark_records_pending = PublishedRecords.mark_records_pending
def mark_and_pause(*arguments):
    PublishedRecords.mark_records_pending = mark_records_pending
    mark_records_pending(*arguments)
    os.kill(os.getpid(), signal.SIGSTOP)
PublishedRecords.mark_records_pending = mark_and_pause
"""
CRASH_ON_POISON = """
import os, signal
from bildtext.stream.worker import steps
read = steps.read_message
steps.read_message = lambda data, *rest: os.kill(os.getpid(), signal.SIGKILL) if b"Gift" in data else read(data, *rest)
"""
REDIS_UNAVAILABLE = """
from bildtext.errors import UnavailableError
from bildtext.stream.redis.store import RedisStore
def raise_unavailable(*_):
    raise UnavailableError("Redis is not available")
RedisStore.get_summaries = raise_unavailable
"""
HANG_IN_BATCH = """
import sys, threading
from bildtext.stream.worker.steps import IntakeStep
def hang(*_, **__):
    print("batch started", file=sys.stderr, flush=True)
    threading.Event().wait()
IntakeStep.process_batch = hang
"""


def inject_startup_code(directory, code):
    """Write a sitecustomize module, and return the variables with which every Python process runs `code` first."""
    (directory / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(directory), *sys.path])}


def test_a_paused_worker_does_not_publish_what_its_successor_withdrew(environment, tmp_path):
    paused_worker = environment.start_worker(inject_startup_code(tmp_path, PAUSE_BEFORE_SEND))
    environment.send_files(build_photo_zip("p"))
    wait_until(lambda: psutil.Process(paused_worker.pid).status() == psutil.STATUS_STOPPED)
    environment.send_files(build_photo_xml("p", version=2, status="canceled"))
    environment.start_worker()
    wait_until_idle(environment.cluster)
    published_count = len(environment.read_published_records())
    assert environment.read_latest_records()["p", None]["status"] == "withdrawn"

    paused_worker.send_signal(signal.SIGCONT)
    wait_until(lambda: "will try again" in paused_worker.log.read_text() and is_ready(paused_worker.metrics_url))
    wait_until_idle(environment.cluster)
    assert {record["status"] for record in environment.read_published_records()[published_count - 1 :]} == {"withdrawn"}


def test_a_message_that_crashes_the_process_becomes_a_dead_letter(environment, tmp_path):
    files = [build_photo_zip("before"), build_article_xml("poison", body="Gift"), build_photo_zip("after", seed=1)]
    environment.cluster.producer.send_messages(
        [OutgoingMessage(environment.topics.photos, None, file, 0) for file in files]
    )
    variables = inject_startup_code(tmp_path, CRASH_ON_POISON)
    for _ in range(2):
        assert environment.start_worker(variables, wait=False).wait(120) == -signal.SIGKILL
    environment.start_worker(variables, wait=False)
    wait_until_idle(environment.cluster)
    assert set(environment.read_latest_records()) == {("before", None), ("after", None)}
    assert [
        (dead_letter.offset, dead_letter.code)
        for dead_letter in dead_letters.list_open_dead_letters(environment.cluster)
    ] == [(1, "poison")]


def test_a_worker_without_a_server_exits_with_an_error_and_skips_nothing(environment, tmp_path):
    environment.send_files(build_photo_zip("p"))
    [closed_port] = find_free_ports(1)
    misconfigured_worker = environment.start_worker(wait=False, triton=f"127.0.0.1:{closed_port}", startup_seconds=1)
    assert misconfigured_worker.wait(120) == 1
    assert "wrong setting triton, or the server is down" in misconfigured_worker.log.read_text().splitlines()[-1]
    stalled_worker = environment.start_worker(
        inject_startup_code(tmp_path, REDIS_UNAVAILABLE), wait=False, stall_timeout_seconds=2
    )
    assert stalled_worker.wait(120) == 1
    assert "no progress" in stalled_worker.log.read_text().splitlines()[-1]

    # A transactional producer leaves gaps in the offsets, and its aborted messages must be skipped.
    upstream = Producer(environment.settings, f"{environment.settings.group}-upstream")
    producer = upstream.connect()
    producer.begin_transaction()
    producer.send(environment.topics.photos, build_photo_zip("aborted")).get(30)
    producer.abort_transaction()
    upstream.send_messages([OutgoingMessage(environment.topics.photos, None, build_photo_zip("committed"))])
    upstream.close()

    worker = environment.start_worker()
    wait_until_idle(environment.cluster)
    assert set(environment.read_latest_records()) == {("p", None), ("committed", None)}
    assert dead_letters.list_open_dead_letters(environment.cluster) == []
    if environment.settings.triton:
        assert not any("torch" in region.path for region in psutil.Process(worker.pid).memory_maps())
    worker.terminate()
    assert worker.wait(30) == 0


def test_a_kill_overtakes_a_backlog_while_triton_is_down_from_the_start_and_beyond_the_stall_timeout(environment):
    environment.process_files(build_photo_zip("p"), build_article_xml("a", links=["p"]))
    [closed_port] = find_free_ports(1)
    backlog = [build_photo_zip(f"backlog-{index}", seed=1) for index in range(300)]
    environment.cluster.producer.send_messages(
        [OutgoingMessage(environment.topics.photos, None, file, 0) for file in backlog]
    )
    worker = environment.start_worker(wait=False, triton=f"127.0.0.1:{closed_port}", stall_timeout_seconds=1)
    wait_until(lambda: worker.poll() is not None or "the photo agent will try again" in worker.log.read_text())
    wait_until(lambda: scrape_metrics(worker.metrics_url)["stalled_seconds", "photo"] > 3)
    kill = build_article_xml("a", version=2, status="canceled")
    environment.cluster.producer.send_messages([OutgoingMessage(environment.topics.photos, None, kill, 0)])
    wait_until(lambda: environment.read_latest_records()["p", "a"]["status"] == "withdrawn")
    assert {photo_guid for photo_guid, _ in environment.read_latest_records()} == {"p"}
    assert [request_probe(worker.metrics_url, path)[0] for path in ("/ready", "/alive")] == [503, 200]


def test_a_terminated_worker_leaves_the_group_without_committing_its_running_batch(environment, tmp_path):
    # With this session timeout, only an explicit LeaveGroup request empties the group in time.
    worker = environment.start_worker(inject_startup_code(tmp_path, HANG_IN_BATCH), session_timeout_seconds=60)
    environment.send_files(*(build_photo_xml(f"p{index}") for index in range(100)))
    wait_until(lambda: "batch started" in worker.log.read_text())
    worker.terminate()
    assert worker.wait(30) == 0
    with open_admin_client(environment.settings) as admin_client, OffsetReader(environment.settings) as reader:
        group_lag = GroupLag(environment.cluster, admin_client, reader)
        assert group_lag.count_workers() == 0
        assert group_lag.get_lag_by_topic()[environment.topics.photos] == 100
