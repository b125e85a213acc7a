"""The commands that run the local stack."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from threading import Event
from time import sleep
from typing import Annotated

import typer

from bildtext import logs
from bildtext.commands import stream
from bildtext.commands.formats import FormatOption, OutputFormat
from bildtext.commands.terminal import install_interrupt_handlers, print_message
from bildtext.errors import BildtextError
lazy from bildtext import samples
lazy from bildtext.commands.status_report import print_status
lazy from bildtext.local.processes import COMMAND
lazy from bildtext.local.stack import DEMO_HOME_NAME, Stack, find_running_stack, list_stack_homes, stop_stack
lazy from bildtext.local.status import collect_status
lazy from bildtext.local.supervisor import create_home, fetch_dependencies, run_local_stack
lazy from bildtext.settings import Settings, load_settings
lazy from bildtext.stream.kafka.topics import Topics


def demo(
    output_format: FormatOption = OutputFormat.TEXT,
    stay: Annotated[
        float, typer.Option(min=0, max=1e6, metavar="MINUTES", help="Leave the stack and its desk running this long.")
    ] = 0,
) -> None:
    """Send the sample wire through a separate stack, and print the captions."""
    logs.configure_logging(as_json=False)
    install_interrupt_handlers()
    create_home(user_home := load_settings().home)
    if not stay:
        with (
            tempfile.TemporaryDirectory(prefix=f"{DEMO_HOME_NAME}-", dir=user_home) as temp_directory,
            run_local_stack(load_settings(home=temp_directory), 1) as supervisor,
        ):
            _caption_samples(supervisor.settings, output_format)
            print_message(
                "Stopping the stack. To try the review desk on these captions, run `bildtext demo --stay 15`."
            )
        return
    settings = load_settings(home=user_home / DEMO_HOME_NAME)
    stop_stack(settings.home)
    shutil.rmtree(settings.home, ignore_errors=True)
    stack = _start_detached(settings, [f"--stop-after={stay}"])
    try:
        _caption_samples(stack.apply_to(settings), output_format)
    except BaseException:
        stop_stack(settings.home)
        raise
    print_message(f"The stack stops by itself in {stay:g} minutes, or with `bildtext down`.")
    print_message(f"Review these captions at the desk: {stack.desk_url}")


def _caption_samples(settings: Settings, output_format: OutputFormat) -> None:
    """Send the sample files to Kafka, block until the workers are idle, and print the latest records."""
    print_message(f"Sending the sample wire in {samples.WIRE_DIRECTORY}")
    stream.send_files(settings, [samples.WIRE_DIRECTORY]).exit_if_errors()
    model_server = "Triton" if settings.triton else "the workers' own models"
    print_message(f"Captions from the topic {Topics.from_settings(settings).captions}, made by {model_server}:\n")
    stream.print_topic(settings, None, output_format, latest=True, until_idle=True)
    sys.stdout.flush()


def up(
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once the stack is ready.")] = False,
    workers: Annotated[int, typer.Option(min=0, max=64, help="The number of Faust workers.")] = 1,
    desk: Annotated[bool, typer.Option(help="Start the review desk too.")] = True,
    monitoring: Annotated[bool, typer.Option("--monitoring", help="Start Prometheus too.")] = False,
    stop_after: Annotated[
        float, typer.Option(min=0, max=1e6, hidden=True, help="Stop after this many minutes; 0 means never.")
    ] = 0,
) -> None:
    """Start Kafka, Redis, Triton, workers and the review desk on this machine."""
    settings = load_settings()
    logs.configure_logging(as_json=False)
    install_interrupt_handlers()
    if not detach:
        with (
            suppress(KeyboardInterrupt),
            run_local_stack(settings, workers, desk=desk, monitoring=monitoring) as supervisor,
        ):
            print_message(_format_ready_message(supervisor.stack))
            Event().wait(60 * stop_after or None)
    elif not (stack := find_running_stack(settings.home)):
        options = [f"--workers={workers}", "--desk" if desk else "--no-desk", f"--stop-after={stop_after}"]
        print_message(_format_ready_message(_start_detached(settings, options, monitoring=monitoring)))
    elif monitoring and not stack.prometheus_url:
        raise BildtextError(f"a stack without Prometheus is running in {settings.home}: run `bildtext down` first")
    else:
        print_message(f"A stack is already running in {settings.home}.")


def _format_ready_message(stack: Stack) -> str:
    """Return the message that announces a started stack and its addresses."""
    urls = {"The review desk": stack.desk_url, "Prometheus": stack.prometheus_url}
    return "\n".join(
        [
            f"Ready: Kafka is at {stack.kafka}. Send files with `bildtext ingest`, read captions with `bildtext tail`.",
            *(f"{name} is at {url}" for name, url in urls.items() if url),
        ]
    )


def _start_detached(settings: Settings, options: list[str], *, monitoring: bool = False) -> Stack:
    """Run `bildtext up` with `options` in a background session, and return the stack once it is ready.

    Blocks until then and copies the supervisor's log to stderr. Raises `BildtextError` if the supervisor exits first.
    `KeyboardInterrupt` terminates the supervisor.
    """
    fetch_dependencies(settings, monitoring=monitoring)  # in this process, where the user sees the progress
    log_path = create_home(settings.home) / "supervisor.log"
    with log_path.open("wb") as log_writer, log_path.open(errors="replace") as log_reader:
        command = [*COMMAND, f"--home={settings.home}", "up", *options, *["--monitoring"] * monitoring]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log_writer, stderr=log_writer, start_new_session=True
        )
        try:
            while True:
                # Poll before reading, so that the last output of an exited supervisor is not lost.
                has_exited = process.poll() is not None
                new_output = log_reader.read()
                stack = find_running_stack(settings.home)
                if stack and stack.ready:
                    return stack
                sys.stderr.write(new_output)
                if has_exited:
                    raise BildtextError("the stack did not start")
                sleep(0.1)
        except KeyboardInterrupt:
            process.terminate()
            process.wait()
            raise


def down() -> None:
    """Stop the local stack, and a demo's. The topics are kept for the next start."""
    home = load_settings().home
    stopped = [stop_stack(stack_home) for stack_home in list_stack_homes(home)]
    print_message("Stopped." if any(stopped) else f"No stack is running in {home}.")


def status(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Show health, lag and rates. The exit status is 1 unless everything is healthy."""
    logs.configure_logging(as_json=False)
    stack_status = collect_status(load_settings())
    if as_json:
        print(json.dumps(asdict(stack_status), indent=2))
    else:
        print_status(stack_status)
    raise typer.Exit(0 if stack_status.healthy else 1)


def fetch() -> None:
    """Download the servers and models now. Other commands do that when they first need them."""
    fetch_dependencies(load_settings())
