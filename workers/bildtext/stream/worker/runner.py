"""Runs an agent's batches: retries during outages, isolates a failing message, and detects one that crashes."""

import logging
import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from threading import get_ident
from time import monotonic
from typing import Any

from redis import Redis

from bildtext.errors import BadInputError, BildtextError
from bildtext.monitoring import metrics
from bildtext.pipeline.isolation import format_internal_error, is_input_error, process_with_isolation
from bildtext.retry import call_with_retry
from bildtext.stream.clients import Message, translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import POISON, MessageFailure, MessageFailures, write_dead_letters
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.rate_counters import RateCounters
from bildtext.stream.worker.steps import Step

log = logging.getLogger(__name__)

# Workers are killed for many reasons, so a message is suspected only after this many workers died while processing it.
MAX_UNCHECKED_STARTS = 2
_DRY_RUN_TIMEOUT_SECONDS = 180


def process_batch_with_isolation(
    process_batch: Callable[[Sequence[Message]], MessageFailures],
    batch: Sequence[Message],
    apply_restrictions: Callable[[Message], None] | None = None,
) -> MessageFailures:
    """Call `process_batch` on `batch`, retrying message by message if it raises, and return all failures.

    A message that raises when processed alone is passed to `apply_restrictions`, and gets a failure with the code
    "unusable" for a `BadInputError` or "internal" for a bug. Any other `BildtextError` and any `OSError` propagate.
    """

    def reject_message(message: Message, error: Exception) -> MessageFailures:
        if apply_restrictions:
            process_batch_with_isolation(lambda _: apply_restrictions(message) or {}, [message])
        if isinstance(error, BadInputError):
            return {message: MessageFailure("unusable", str(error))}
        error_message = format_internal_error(error)
        redacted_error = BildtextError(error_message).with_traceback(error.__traceback__)
        log.error("%s: %s", str(message), error_message, exc_info=redacted_error, extra={"address": str(message)})
        return {message: MessageFailure("internal", error_message)}

    results = process_with_isolation(
        translate_client_errors()(process_batch),
        batch,
        is_element_error=is_input_error,
        handle_failure=reject_message,
    )
    return {**failures for failures in results}


def increment_start_counts(redis: Redis, keys: Iterable[str]) -> list[int]:
    """Increment the counter under each of `keys`, which expires after a day, and return the new counts."""
    pipe = redis.pipeline(transaction=False)
    for key in keys:
        pipe.incr(key)
        pipe.expire(key, 24 * 3600)
    return pipe.execute()[::2]


class Runner:
    """Passes one agent's batches to its `Step` until each message is processed or a dead letter."""

    def __init__(
        self,
        name: str,
        cluster: Cluster,
        index_epoch: IndexEpoch,
        step: Step,
        process_dry_run: Callable[[Message], None],
    ) -> None:
        """Create the runner of the agent `name`. `process_dry_run` runs in a subprocess, so it must be picklable."""
        self._name = name
        self._cluster = cluster
        self._index_epoch = index_epoch
        self._step = step
        self._process_dry_run = process_dry_run
        self._rate_counters = RateCounters(cluster.redis, cluster.prefix)
        self._last_heartbeat = monotonic()
        self.is_busy = False
        self.thread_id = 0
        """The thread that runs the current or last batch."""
        self.retry_reason = ""
        """The error message of the outage for which the current batch is waiting; empty if there is none."""

    @property
    def stalled_seconds(self) -> float:
        """Seconds since the current batch last made progress, or since the last batch ended."""
        return monotonic() - self._last_heartbeat

    def record_heartbeat(self) -> None:
        """Reset `stalled_seconds` to zero."""
        self._last_heartbeat = monotonic()

    def run(self, batch: Sequence[Message]) -> None:
        """Block until each message of `batch` is processed or a dead letter, retrying for as long as a server is down.

        Raises `BildtextError` for an error that neither a message nor an outage caused, or too many dead letters.
        """
        metrics.BATCH_SIZE.labels(self._name).observe(len(batch))
        self.is_busy, self.thread_id = True, get_ident()
        # Cached, so that a retry after an outage does not count as another start of these messages.
        get_poison_failures = cache(partial(self._check_repeated_messages, batch))
        call_with_retry(partial(self._attempt_batch, batch, get_poison_failures), on_retry=self._record_retry)
        self.record_heartbeat()
        self.is_busy, self.retry_reason = False, ""

    def _attempt_batch(self, batch: Sequence[Message], get_poison_failures: Callable[[], MessageFailures]) -> None:
        """Process `batch` once, without its poison messages, write the dead letters and reset the start counts."""
        with translate_client_errors():
            epoch = self._index_epoch.ensure_index(self.record_heartbeat)
            poison_failures = get_poison_failures()
            with self._cluster.replay_throttle.mark_agent_busy(self._name):
                step_failures = process_batch_with_isolation(
                    partial(self._step.process_batch, epoch=epoch),
                    [message for message in batch if message not in poison_failures],
                    partial(self._step.apply_withdrawals_and_embargoes, epoch=epoch),
                )
            if failures := {**poison_failures, **step_failures}:
                self._index_epoch.check_epoch(epoch)  # an incomplete index, not the message, may have caused a failure
            write_dead_letters(self._cluster, batch, failures)
            pipe = self._cluster.redis.pipeline(transaction=False)
            pipe.delete(*map(self._get_start_count_key, batch))
            self._rate_counters.add_messages(pipe, self._name, len(batch))
            pipe.execute()

    def _record_retry(self, error: BaseException, attempt_count: int) -> None:
        """Count the retry and set `retry_reason`; log it if the reason is new, and on every 20th attempt."""
        error_message = str(error)
        metrics.RETRIES.labels(self._name).inc()
        if error_message != self.retry_reason or attempt_count % 20 == 0:
            log.warning("the %s agent will try again: %s", self._name, error_message)
        self.retry_reason = error_message

    def _get_start_count_key(self, message: Message) -> str:
        """Return the Redis key that counts the unfinished attempts of workers on `message`."""
        return f"{self._cluster.prefix}started:{message}"

    def _check_repeated_messages(self, batch: Sequence[Message]) -> MessageFailures:
        """Increment each message's start count, dry-run those started too often, and return the poison ones."""
        start_counts = increment_start_counts(self._cluster.redis, map(self._get_start_count_key, batch))
        return self._find_poison_messages(
            [message for message, count in zip(batch, start_counts, strict=True) if count > MAX_UNCHECKED_STARTS]
        )

    def _find_poison_messages(self, suspects: Sequence[Message]) -> MessageFailures:
        """Dry-run `suspects` in a subprocess, and return a failure for each that crashes it or makes it time out.

        Blocks until all have been tried. Raises `BildtextError` if the subprocess fails to start.
        """
        if not suspects:
            return {}
        context = multiprocessing.get_context("spawn")
        completed_count = context.Value("i", -1)
        process = context.Process(
            target=_process_dry_runs, args=(self._process_dry_run, suspects, completed_count), daemon=True
        )
        process.start()
        last_count = None
        while process.is_alive() and last_count != (last_count := completed_count.value):
            self.record_heartbeat()
            process.join(_DRY_RUN_TIMEOUT_SECONDS)
        process.kill()
        process.join()
        if completed_count.value < 0:
            raise BildtextError(f"dry-run subprocess failed to start: exit code {process.exitcode}")
        if completed_count.value == len(suspects):
            return {}
        failure = {suspects[completed_count.value]: MessageFailure(POISON, "it crashes or hangs the worker")}
        return {**failure, **self._find_poison_messages(suspects[completed_count.value + 1 :])}


def _process_dry_runs(
    process_dry_run: Callable[[Message], None], suspects: Sequence[Message], completed_count: Any
) -> None:
    """Call `process_dry_run` on each suspect, counting the completed calls in the shared `completed_count`."""
    completed_count.value = 0
    for message in suspects:
        with suppress(Exception):  # the worker itself isolates a message that only raises
            process_dry_run(message)
        completed_count.value += 1
