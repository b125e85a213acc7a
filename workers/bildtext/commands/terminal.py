"""Messages and progress bars on stderr, and signal handlers for the commands."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from threading import Event, Thread
from time import monotonic
from typing import override

import typer
lazy from rich import progress
lazy from rich.console import Console

from bildtext import logs

log = logging.getLogger(__name__)

_PROGRESS_LOG_INTERVAL_SECONDS = 5
_INTERRUPT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SHOW_CURSOR = b"\x1b[?25h\n"


def print_message(message: object, level: int = logging.INFO) -> None:
    """Print `message` on stderr with secrets redacted, or log it at `level` if JSON logging is enabled.

    A printed message above the level INFO gets the prefix "bildtext: ".
    """
    if logs.is_json_logging():
        log.log(level, "%s", str(message))
    else:
        print(logs.redact_secrets(f"{'bildtext: ' * (level > logging.INFO)}{message}"), file=sys.stderr, flush=True)


class ErrorReporter:
    """A callable that prints and counts non-fatal errors, so that a command can finish its work and then fail."""

    def __init__(self) -> None:
        self.error_count = 0

    def __call__(self, error: object) -> None:
        """Print `error` as a warning and count it."""
        self.error_count += 1
        print_message(error, logging.WARNING)

    def exit_if_errors(self) -> None:
        """Raise `typer.Exit` with status 1 if any error was reported."""
        if self.error_count:
            raise typer.Exit(1)


def create_progress_display() -> progress.Progress:
    """Return Rich progress bars on stderr, which are disabled unless stderr is a terminal."""
    console = Console(stderr=True)

    # A subclass at module level would resolve the lazy import of Rich for every command.
    class LoggingProgress(progress.Progress):
        """Progress bars that, while disabled, print a status line at intervals for each task with a known total."""

        last_logged_at = monotonic()

        @override
        def advance(self, task_id: progress.TaskID, advance: float = 1) -> None:
            super().advance(task_id, advance)
            task = self.tasks[task_id]
            if self.disable and task.total and monotonic() - self.last_logged_at > _PROGRESS_LOG_INTERVAL_SECONDS:
                self.last_logged_at = monotonic()
                eta = "" if task.time_remaining is None else f", ETA {timedelta(seconds=task.time_remaining)}"
                print_message(f"{task.description}: {task.completed:.0f} of {task.total:.0f}{eta}")

    return LoggingProgress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not console.is_terminal,
    )


def create_stop_event() -> Event:
    """Return an event that SIGINT and SIGTERM set instead of terminating the process."""
    stop = Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    return stop


def install_interrupt_handlers() -> None:
    """Make SIGINT, SIGTERM and SIGHUP raise `KeyboardInterrupt`, so that clean-up code runs."""
    for signal_number in _INTERRUPT_SIGNALS:
        signal.signal(signal_number, signal.default_int_handler)


@contextmanager
def exit_on_interrupt() -> Iterator[ExitStack]:
    """Within the context, make SIGINT, SIGTERM and SIGHUP exit the process at once, with status 128 plus the signal.

    The callbacks of the yielded stack run before that, in another thread, and at no other time. `KeyboardInterrupt`
    would wait for the main thread's native call, and then for every thread that runs a model.
    """
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    callbacks = ExitStack()

    def wait_for_signal() -> None:
        while received := os.read(read_descriptor, 1):
            if received[0] in _INTERRUPT_SIGNALS:
                try:
                    callbacks.close()
                    if sys.stderr.isatty():  # a progress bar hides the cursor
                        os.write(sys.stderr.fileno(), _SHOW_CURSOR)
                finally:
                    os._exit(128 + received[0])

    thread = Thread(target=wait_for_signal, name="interrupt", daemon=True)
    thread.start()
    previous_descriptor = signal.set_wakeup_fd(write_descriptor)
    # SIGHUP stays ignored under `nohup`.
    handled_signals = [
        number for number in _INTERRUPT_SIGNALS if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN)
    ]
    previous_handlers = {number: signal.signal(number, lambda *_: None) for number in handled_signals}
    try:
        yield callbacks
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(previous_descriptor)
        os.close(write_descriptor)
        thread.join()
        os.close(read_descriptor)
