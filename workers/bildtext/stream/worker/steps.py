"""The interface of an agent's step, and the intake step. Each can be restarted at any point with the same result."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from time import time
from typing import Protocol

from bildtext.models.interface import Captioner
from bildtext.monitoring import metrics
from bildtext.pipeline.intake import build_new_versions, collect_item_ids, index_items
from bildtext.pipeline.join.versions import ItemVersion
from bildtext.schema.items import Article, Item, Photo
from bildtext.stream.clients import Message
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import MessageFailure, MessageFailures
from bildtext.stream.job_scheduler import KafkaJobScheduler
from bildtext.stream.kafka.arrival_times import ArrivalTimes
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.urgent_photos import UrgentPhotos, build_tags
from bildtext.stream.worker import event_log
from bildtext.wire.parsing.envelope import (
    add_content_hash,
    build_notices,
    get_envelope_fields,
    remove_inherited_restrictions,
)
from bildtext.wire.preview import is_urgent
from bildtext.wire.reader import ParseResult, read_message

_MAX_REPORTED_FAILURES = 10


class Step(Protocol):
    """The work of one agent, which a `Runner` calls with batches of messages."""

    def process_batch(self, messages: Sequence[Message], epoch: str) -> MessageFailures:
        """Block until all effects of `messages` are in Kafka, and return the failures of the rejected messages.

        Raises `UnavailableError` if the call must be repeated later: a server is down, or the index no longer has
        `epoch`.
        """

    def apply_withdrawals_and_embargoes(self, message: Message, epoch: str) -> None:
        """Apply only the withdrawals and embargoes of a `message` on which `process_batch` raised."""

    def process_dry_run(self, message: Message) -> None:
        """Do the part of the work on `message` that could crash the process, without publishing anything."""


def parse_message(message: Message) -> ParseResult:
    """Parse the value of an input message into items and parse failures."""
    return read_message(
        message.value or b"", str(message), datetime.fromtimestamp(max(0, min(message.timestamp, time())), UTC)
    )


def collect_parse_failures(parse_results: Mapping[Message, ParseResult]) -> MessageFailures:
    """Return one failure per message that has parse failures, with the first code and up to ten distinct errors."""
    failures = {}
    for message, parse_result in parse_results.items():
        if error_messages := list(dict.fromkeys(failure.cause for failure in parse_result.failures)):
            guids = tuple(item.guid for item in parse_result.items[:_MAX_REPORTED_FAILURES])
            failures[message] = MessageFailure(
                parse_result.failures[0].code, "; ".join(error_messages[:_MAX_REPORTED_FAILURES]), guids
            )
    return failures


def build_active_notices(items: Sequence[Item], now: datetime) -> Iterator[Item]:
    """Yield a notice without content for each of one message's `items` that has a restriction of its own at `now`.

    An embedded photo's notice counts only with its article's version, so that article gets a notice too.
    """
    restricted_items = [
        item
        for item in items
        if not (remove_inherited_restrictions(item) if isinstance(item, Photo) else item).is_public(now)
    ]
    parent_guids = {item.inside for item in restricted_items if isinstance(item, Photo)}
    for item in restricted_items:
        yield from build_notices(item)
    for item in items:
        if isinstance(item, Article) and item.guid in parent_guids and item.is_public(now):
            yield add_content_hash(Article(**get_envelope_fields(item), notice_only=True))


class IntakeStep:
    """The `Step` for input messages: parses them, runs the models, indexes the items and enqueues caption jobs."""

    def __init__(
        self, cluster: Cluster, index_epoch: IndexEpoch, captioner: Captioner, *, reprocess: bool = False
    ) -> None:
        """With `reprocess`, the models also run on versions that the index already has."""
        self._cluster = cluster
        self._index_epoch = index_epoch
        self._captioner = captioner
        self._reprocess = reprocess
        self._urgent_photos = UrgentPhotos(cluster.redis, cluster.prefix)
        self.arrival_times = ArrivalTimes()

    def process_batch(self, messages: Sequence[Message], epoch: str) -> MessageFailures:
        """Block until the items of `messages` are indexed and their jobs are in Kafka; return the parse failures."""
        arrival_time = min(map(self.arrival_times.get_arrival_time, messages))
        with metrics.STAGE_SECONDS.labels("parse").time():
            parse_results = {message: parse_message(message) for message in messages}
        items = [*parse_result.items for parse_result in parse_results.values()]
        origins = {
            item.picture_hash: str(message)
            for message, parse_result in parse_results.items()
            for item in parse_result.items
            if item.kind == "photo" and item.picture_hash
        }
        urgent_items = [] if self._reprocess else self._find_urgent_items(parse_results)
        versions = self._index_items(items, arrival_time, epoch, origins=origins, urgent_items=urgent_items)
        event_log.log_items_read(parse_results, versions)
        return collect_parse_failures(parse_results)

    def apply_withdrawals_and_embargoes(self, message: Message, epoch: str) -> None:
        """Index the restricted items of `message` as notices without content, which need no model."""
        notices = [*build_notices(item) for item in parse_message(message).items]
        self._index_items(notices, self.arrival_times.get_arrival_time(message), epoch)

    def index_active_restrictions(self, messages: Sequence[Message], epoch: str) -> None:
        """Index the restrictions in `messages` that apply now, and enqueue priority jobs. Calls no model.

        The notices are superseded when `process_batch` indexes the items themselves.
        """
        now = datetime.now(UTC)
        if notices := [*build_active_notices(parse_message(message).items, now) for message in messages]:
            self._index_items(notices, min(map(self.arrival_times.get_arrival_time, messages)), epoch)

    def process_dry_run(self, message: Message) -> None:
        """Parse `message` and run the models on its items, without indexing them."""
        items = parse_message(message).items
        build_new_versions(items, self._cluster.store, self._captioner, self._cluster.settings.language)

    def _find_urgent_items(self, parse_results: Mapping[Message, ParseResult]) -> list[Item]:
        """Return the items of the urgent messages, and those that share a photo with a recent urgent item."""
        urgent_items = [*result.items for message, result in parse_results.items() if is_urgent(message.value or b"")]
        self._urgent_photos.add_items(urgent_items)
        urgent_tags = self._urgent_photos.get_tags()
        items = [*result.items for result in parse_results.values()]
        return urgent_items + [item for item in items if not build_tags(item).isdisjoint(urgent_tags)]

    def _index_items(
        self,
        items: Sequence[Item],
        arrival_time: float,
        epoch: str,
        *,
        origins: Mapping[str, str] | None = None,
        urgent_items: Sequence[Item] = (),
    ) -> list[ItemVersion]:
        """Add `items` to the live index, enqueue the jobs that they cause, and return the new versions."""
        urgent_ids = collect_item_ids(urgent_items)
        return index_items(
            items,
            self._cluster.index,
            self._captioner,
            self._cluster.settings.language,
            origins=origins,
            reprocess=self._reprocess,
            scheduler=KafkaJobScheduler(self._cluster, self._index_epoch, epoch, arrival_time, urgent_ids),
            time_stage=lambda stage: metrics.STAGE_SECONDS.labels(stage).time(),
        )
