"""The review agent's step, which consumes editors' decisions."""

from collections.abc import Sequence
from time import time

from bildtext.stream.clients import Message
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import MessageFailure, MessageFailures
from bildtext.stream.kafka.review_topic import decode_decisions
from bildtext.stream.recovery import IndexEpoch


class ReviewStep:
    """The `Step` for the reviews topic."""

    def __init__(self, cluster: Cluster, index_epoch: IndexEpoch) -> None:
        self._cluster = cluster
        self._index_epoch = index_epoch

    def process_batch(self, messages: Sequence[Message], epoch: str) -> MessageFailures:
        """Index the decisions, enqueue a priority job for each of their photos, and return the invalid messages.

        Raises `StaleReadError` if the index was lost since `epoch`.
        """
        decisions, error_messages = decode_decisions(messages)
        self._cluster.index.add_decisions(decisions)
        photo_guids = {decision.photo for decision in decisions}
        self._cluster.jobs.enqueue_jobs(photo_guids, time(), is_priority=True)
        self._index_epoch.check_epoch(epoch)
        return {message: MessageFailure("unusable", error) for message, error in error_messages.items()}

    def apply_withdrawals_and_embargoes(self, message: Message, epoch: str) -> None:
        """Do nothing: a decision cannot withdraw or embargo an item."""

    def process_dry_run(self, message: Message) -> None:
        """Decode `message` and discard the result."""
        decode_decisions([message])
