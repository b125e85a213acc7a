"""A worker's steps and look-ahead, which a test calls one at a time against real Kafka and Redis."""

from contextlib import ExitStack
from functools import partial

from kafka import OffsetAndMetadata

from bildtext.errors import UnavailableError
from bildtext.retry import call_with_retry
from bildtext.stream.clients import OffsetReader, OutgoingMessage, open_admin_client
from bildtext.stream.lag import GroupLag, get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.worker.caption_step import CaptionStep
from bildtext.stream.worker.lookahead.scanner import Scanner
from bildtext.stream.worker.review_step import ReviewStep
from bildtext.stream.worker.steps import IntakeStep
from support.tiny_model import TinyCaptioner


class SwitchableCaptioner:
    """A `TinyCaptioner` that raises `UnavailableError` while `is_down` is set."""

    def __init__(self):
        self.is_down, self.captioner = False, TinyCaptioner()

    def __getattr__(self, name):
        if self.is_down:
            raise UnavailableError("Triton is not available")
        return getattr(self.captioner, name)


class DrivenWorker(ExitStack):
    """Owns all partitions until the test changes `assignment`. The Redis server's clock is replaced by `now`."""

    def __init__(self, environment, **settings):
        super().__init__()
        self.environment, self.topics, self.now = environment, environment.topics, 1000.0
        self.cluster = cluster = environment.connect_cluster(**settings)
        cluster.deferred_jobs.get_server_time = lambda: self.now
        self.captioner, self.index_epoch = SwitchableCaptioner(), IndexEpoch(cluster)
        self.intake_step = IntakeStep(cluster, self.index_epoch, self.captioner)
        self.caption_step = CaptionStep(cluster, self.index_epoch, self.captioner)
        self.callback(self.caption_step.close)
        self.assignment = {(topic, number) for topic in get_agents_by_topic(self.topics) for number in range(2)}
        steps = self.intake_step, ReviewStep(cluster, self.index_epoch), self.caption_step
        self.scanner = Scanner(cluster, self.index_epoch, steps, lambda: self.assignment)
        self.group_lag = GroupLag(
            cluster,
            self.enter_context(open_admin_client(cluster.settings)),
            self.enter_context(OffsetReader(cluster.settings)),
        )
        self.index_epoch.ensure_index(lambda: None)

    def send_files(self, *files, topic=None, partition=0):
        self.cluster.producer.send_messages(
            [OutgoingMessage(topic or self.topics.photos, None, file, partition) for file in files]
        )

    def run_agent(self, topic, batch_size=64):
        """Process and commit all uncommitted messages of `topic` as its agent does, and return them."""
        ranges = self.group_lag.get_uncommitted_ranges(topic)
        messages = list(self.group_lag.reader.read_messages(ranges))
        step = self.caption_step if topic == self.topics.jobs else self.intake_step
        for start in range(0, len(messages), batch_size):
            batch, epoch = messages[start : start + batch_size], self.index_epoch.ensure_index(lambda: None)
            call_with_retry(partial(step.process_batch, batch, epoch), timeout_seconds=60)
        offsets = {partition: OffsetAndMetadata(offsets.stop, "", -1) for partition, offsets in ranges.items()}
        self.group_lag.admin_client.alter_group_offsets(self.cluster.settings.group, offsets)
        return messages

    def process_files(self, *files):
        """Send `files` to the photos topic, then run the photo agent and the caption agent."""
        self.send_files(*files)
        self.run_agent(self.topics.photos)
        self.run_agent(self.topics.jobs)

    def scan_all(self):
        while self.scanner.scan_once(self.group_lag):
            pass

    def advance_clock(self, seconds):
        """Scan before and after `seconds` pass, then run the caption agent."""
        self.scan_all()
        self.now += seconds
        self.scan_all()
        self.run_agent(self.topics.jobs)

    def read_statuses(self):
        """Return the (status, *reasons) of the latest record by (photo guid, article guid)."""
        records = self.environment.read_latest_records()
        return {key: (record["status"], *record["reasons"]) for key, record in records.items()}
