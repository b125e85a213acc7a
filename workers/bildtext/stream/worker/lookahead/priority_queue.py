"""Runs a step on priority messages in a thread of its own, beside the agent that reaches them later."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from threading import Event
from typing import NoReturn

from bildtext.logs import describe_error
from bildtext.retry import call_with_retry
from bildtext.stream.clients import Message, translate_client_errors

log = logging.getLogger(__name__)


class PriorityQueue:
    """Holds up to `capacity` messages, and passes them to `process_batch` in order, `batch_size` at a time.

    The agents process every message again, so one that is dropped from the full queue only loses its priority.
    """

    def __init__(self, process_batch: Callable[[Sequence[Message]], object], *, capacity: int, batch_size: int) -> None:
        self._process_batch = translate_client_errors()(process_batch)
        self._batch_size = batch_size
        self._messages: deque[Message] = deque(maxlen=capacity)
        self._has_messages = Event()

    def add_messages(self, messages: Iterable[Message]) -> None:
        """Append `messages` without blocking, dropping the oldest if the queue is full."""
        self._messages.extend(messages)
        self._has_messages.set()

    def process_queued(self) -> None:
        """Block until the queue is empty, retrying for as long as a server is down."""
        while batch := [self._messages.popleft() for _ in range(min(self._batch_size, len(self._messages)))]:
            call_with_retry(partial(self._process_batch, batch))

    def process_forever(self) -> NoReturn:
        """Wait for messages and process them. An error is logged, and its batch is left to the agent."""
        while True:
            self._has_messages.wait()
            self._has_messages.clear()
            try:
                self.process_queued()
            except Exception as error:
                log.warning("a priority batch failed: %s", describe_error(error))
                self._has_messages.set()
