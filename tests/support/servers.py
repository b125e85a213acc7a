"""Drives the real servers and the real command, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import httpx
from pydantic import SecretStr

from bildtext.local.service import find_free_ports
from bildtext.local.stack import Stack
from bildtext.settings import Settings

COMMAND = [sys.executable, "-m", "bildtext"]


def run_command(*arguments, environment=None, check=True, timeout=400):
    completed_process = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (environment or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
    if check:
        assert completed_process.returncode == 0, completed_process.stderr
    return completed_process


def parse_json_lines(completed_process):
    return [json.loads(line) for line in completed_process.stdout.splitlines()]


def wait_until(probe, timeout_seconds=120):
    """Call `probe` until it returns a truthy value, and return that. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"not true within {timeout_seconds} s: {probe}"
        time.sleep(0.05)
    return value


def is_ready(metrics_url):
    try:
        return httpx.get(metrics_url.replace("/metrics", "/ready"), trust_env=False).is_success
    except httpx.HTTPError:
        return False


class LocalStack:
    def __init__(self, home, **settings):
        self.home = home
        self.environment = {f"BILDTEXT_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment["BILDTEXT_HOME"] = str(home)

    @classmethod
    @contextmanager
    def start_stack(cls, home, workers, **settings):
        local_stack = cls(home, **settings)
        try:
            local_stack.run_command("up", "--detach", "--workers", workers, timeout=1200)
            yield local_stack
        finally:
            local_stack.run_command("down")

    def __getattr__(self, name):
        """`kafka`, `redis`, `triton`, `processes` and so on, as they are now."""
        return getattr(Stack.read_from(self.home), name)

    @property
    def settings(self):
        return self.apply_to(Settings(home=self.home))

    def run_command(self, *arguments, **options):
        return run_command(*arguments, environment=self.environment, **options)


class StreamEnvironment:
    """Separate topics, consumer group and index on a stack's servers, configured as an external cluster."""

    def __init__(self, stack, directory):
        from bildtext.stream.kafka.topics import Topics, create_missing_topics

        name = f"t{uuid.uuid4().hex[:8]}"
        self.directory = directory
        self.settings = Settings(
            home=directory,
            kafka=stack.kafka,
            redis=SecretStr(stack.redis),
            triton=stack.triton,
            topic_prefix=name,
            group=name,
            partitions=2,
            session_timeout_seconds=4,
            settle_seconds=0,
        )
        self.topics = Topics.from_settings(self.settings)
        create_missing_topics(self.settings, self.topics.configs)
        self._open_resources = []
        self._workers = []
        self._positions = {}
        self._steps = None
        self.cluster = self.connect_cluster()

    def connect_cluster(self, **changes):
        from bildtext.stream.cluster import Cluster

        self._open_resources.append(Cluster(self.settings.model_copy(update=changes)))
        return self._open_resources[-1]

    def run_command(self, *arguments, **options):
        return run_command(*arguments, environment=self.settings.to_environment(), **options)

    def send_files(self, *files, topic=None, timestamp=None):
        """Produce `files` as a third-party producer might: without key or headers."""
        producer = self.cluster.producer.connect()
        timestamp_ms = timestamp and int(timestamp.timestamp() * 1000)
        for file in files:
            producer.send(topic or self.topics.photos, file, timestamp_ms=timestamp_ms).get(30)

    def start_worker(self, environment=None, wait=True, **changes):
        [port] = find_free_ports(1)
        variables = self.settings.model_copy(update={"metrics_port": port, **changes}).to_environment()
        log = self.directory / f"worker-{len(self._workers)}.log"
        with log.open("wb") as output:
            worker = subprocess.Popen(
                [*COMMAND, "worker"], env=os.environ | variables | (environment or {}), stderr=output
            )
        worker.log, worker.metrics_url = log, f"http://127.0.0.1:{port}/metrics"
        self._workers.append(worker)
        if wait:
            wait_until(lambda: worker.poll() is not None or is_ready(worker.metrics_url))
            assert worker.poll() is None, log.read_text()
        return worker

    def build_runners(self, cluster=None):
        """Return a worker's intake and caption runners, for a test to call in this process."""
        from bildtext.models.factory import build_captioner
        from bildtext.stream.recovery import IndexEpoch
        from bildtext.stream.worker.caption_step import CaptionStep
        from bildtext.stream.worker.runner import Runner
        from bildtext.stream.worker.steps import IntakeStep

        cluster = cluster or self.cluster
        index_epoch, captioner = IndexEpoch(cluster), build_captioner(cluster.settings)
        steps = {
            "photo": IntakeStep(cluster, index_epoch, captioner),
            "caption": CaptionStep(cluster, index_epoch, captioner),
        }
        self._open_resources.append(steps["caption"])
        return [Runner(name, cluster, index_epoch, step, process_dry_run=None) for name, step in steps.items()]

    def read_new_messages(self, *topics):
        from bildtext.stream.clients import OffsetReader

        with OffsetReader(self.settings) as reader:
            ranges = reader.get_offset_ranges(*topics)
            new_ranges = {
                partition: range(self._positions.get(partition, offsets.start), offsets.stop)
                for partition, offsets in ranges.items()
            }
            self._positions |= {partition: offsets.stop for partition, offsets in ranges.items()}
            return list(reader.read_messages(new_ranges))

    def process_files(self, *files):
        """Send files and take them through both steps, without a worker's start-up time."""
        self.send_files(*files)
        intake, caption = self._steps = self._steps or self.build_runners()
        if messages := self.read_new_messages(*self.topics.inputs):
            intake.run(messages)
        self.cluster.jobs.enqueue_due_jobs()
        if jobs := self.read_new_messages(self.topics.jobs):
            caption.run(jobs)

    def read_published_records(self, topic=None):
        from bildtext.stream.clients import OffsetReader

        topic = topic or self.topics.captions
        with OffsetReader(self.settings) as reader:
            reader.wait_for_open_transactions(topic)
            messages = reader.read_messages(reader.get_offset_ranges(topic))
            return [json.loads(message.value) for message in messages if message.value]

    def read_latest_records(self, topic=None):
        return {get_record_key(record): record for record in self.read_published_records(topic)}

    def close(self):
        for worker in self._workers:
            worker.kill()
            worker.wait()
        for connection in self._open_resources:
            connection.close()


def get_record_key(record):
    return record["photo"]["guid"], record["article"] and record["article"]["guid"]


def assert_same_records(actual, expected):
    """Assert that two lists of records agree. Floats vary with the batch, so scores and 2% of scenes may differ."""

    def get_stable_fields(record):
        article = record["article"] and {**record["article"], "score": None}
        entities = sorted(json.dumps(entity, sort_keys=True) for entity in record["entities"])
        return record["photo"], article, record["status"], record["reasons"], record["credit"], entities

    actual, expected = ({get_record_key(record): record for record in records} for records in (actual, expected))
    assert {key: get_stable_fields(record) for key, record in actual.items()} == {
        key: get_stable_fields(record) for key, record in expected.items()
    }
    same_scene = [key for key in actual if actual[key]["scene"] == expected[key]["scene"]]
    assert len(same_scene) >= 0.98 * len(actual)
    assert [actual[key]["wire_caption"] for key in same_scene] == [expected[key]["wire_caption"] for key in same_scene]
