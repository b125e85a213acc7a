"""Keeps a message that crashes the process out of the look-ahead, so that its agent can make it a dead letter."""

from collections.abc import Callable, Sequence

from bildtext.stream.clients import Message
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import MessageFailures
from bildtext.stream.worker.runner import MAX_UNCHECKED_STARTS, increment_start_counts, process_batch_with_isolation


def process_with_crash_guard(
    cluster: Cluster, stage: str, process_batch: Callable[[Sequence[Message]], object], messages: Sequence[Message]
) -> None:
    """Call `process_batch` on `messages`, except those during whose `stage` the process has already died twice.

    A message that raises is skipped: its agent processes it later. Raises `UnavailableError` during an outage.
    """

    def process_without_failures(batch: Sequence[Message]) -> MessageFailures:
        process_batch(batch)
        return {}

    keys = {message: f"{cluster.prefix}started:{stage}:{message}" for message in messages}
    start_counts = zip(keys, increment_start_counts(cluster.redis, keys.values()), strict=True)
    if safe_messages := [message for message, count in start_counts if count <= MAX_UNCHECKED_STARTS]:
        try:
            process_batch_with_isolation(process_without_failures, safe_messages)
        finally:
            cluster.redis.delete(*(keys[message] for message in safe_messages))
