"""Polls a server in a background thread, so that a hung server blocks no probe or scrape."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from time import monotonic

from bildtext.errors import BildtextError
from bildtext.logs import describe_error
from bildtext.stream.clients import translate_client_errors

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class Poller[Response]:
    """Calls `fetch` every `interval_seconds`, or every second after a failure, and keeps the last outcome.

    A call that has run for `timeout_seconds` counts as failed until it returns.
    """

    def __init__(
        self, server_name: str, fetch: Callable[[], Response], *, interval_seconds: float, timeout_seconds: float = 15
    ) -> None:
        self._server_name, self._fetch = server_name, fetch
        self._interval_seconds, self._timeout_seconds = interval_seconds, timeout_seconds
        self._response: Response | None = None
        self._last_error = f"waiting for {server_name}"
        self._poll_start_time: float | None = None
        self._poll_requested, self._next_poll_done = Event(), Event()

    def start(self) -> None:
        """Start polling in a daemon thread, which runs until the process exits."""
        Thread(target=self._poll_forever, name=f"poller for {self._server_name}", daemon=True).start()

    @property
    def error_message(self) -> str:
        """Why there is no valid response: no poll has ended yet, the last failed, or one has timed out. Else ""."""
        start_time = self._poll_start_time
        has_timed_out = start_time is not None and monotonic() - start_time > self._timeout_seconds
        return self._last_error or (f"no answer from {self._server_name}" if has_timed_out else "")

    @property
    def response(self) -> Response | None:
        """The last response, or None while `error_message` is set."""
        return None if self.error_message else self._response

    def request_poll(self) -> Event:
        """Trigger a poll without blocking. Return an event that is set when a poll started after this call ends."""
        poll_done = self._next_poll_done
        self._poll_requested.set()
        return poll_done

    def _poll_forever(self) -> None:
        """Run the polling loop. An error is logged once, when it has occurred twice in a row."""
        logged_error = ""
        while True:
            self._poll_requested.clear()
            poll_done, self._next_poll_done = self._next_poll_done, Event()
            self._poll_start_time = monotonic()
            try:
                with translate_client_errors():
                    self._response = self._fetch()
                self._last_error = logged_error = ""
            except Exception as error:
                is_expected = isinstance(error, BildtextError)
                error_message = (
                    str(error) if is_expected else f"polling {self._server_name} failed with {describe_error(error)}"
                )
                if error_message == self._last_error != logged_error:  # a new broker fails the first poll
                    log.warning("%s", error_message, exc_info=not is_expected)
                    logged_error = error_message
                self._last_error = error_message
            self._poll_start_time = None
            poll_done.set()
            self._poll_requested.wait(_RETRY_SECONDS if self._last_error else self._interval_seconds)
