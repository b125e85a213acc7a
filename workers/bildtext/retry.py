"""Retries a call while a server is unavailable."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event

import tenacity

from bildtext.errors import UnavailableError


@dataclass(frozen=True, slots=True)
class Backoff:
    """The delay between attempts. It starts at `initial_seconds` and doubles up to `max_seconds`."""

    initial_seconds: float
    max_seconds: float
    jitter: bool = False
    """Wait for a random time between zero and the delay, so that processes do not all retry at once."""


DEFAULT_BACKOFF = Backoff(initial_seconds=0.05, max_seconds=3, jitter=True)


def call_with_retry[Result](
    function: Callable[[], Result],
    *,
    backoff: Backoff = DEFAULT_BACKOFF,
    timeout_seconds: float | None = None,
    stop: Event | None = None,
    retry_on: tuple[type[Exception], ...] = (UnavailableError,),
    on_retry: Callable[[BaseException, int], object] | None = None,
) -> Result:
    """Call `function` until it no longer raises one of `retry_on`, and return its result.

    Blocks between attempts. Before each delay, `on_retry` receives the error and the number of attempts so far.
    The last error is raised if an attempt fails after `timeout_seconds` (None: no limit), or as soon as `stop` is set.
    Any other error propagates at once.
    """
    stop = stop or Event()
    last_error: BaseException

    def record_failure(state: tenacity.RetryCallState) -> None:
        nonlocal last_error
        if state.outcome and (error := state.outcome.exception()) is not None:
            last_error = error
            if on_retry:
                on_retry(error, state.attempt_number)

    def sleep_unless_stopped(seconds: float) -> None:
        if stop.wait(seconds):
            raise last_error

    wait_strategy = tenacity.wait_random_exponential if backoff.jitter else tenacity.wait_exponential
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(retry_on),
        wait=wait_strategy(backoff.initial_seconds, backoff.max_seconds),
        stop=tenacity.stop_never if timeout_seconds is None else tenacity.stop_after_delay(timeout_seconds),
        before_sleep=record_failure,
        sleep=sleep_unless_stopped,
        reraise=True,
    )(function)
