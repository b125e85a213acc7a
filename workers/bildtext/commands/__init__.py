"""The `bildtext` command. The command modules import their dependencies lazily, so that `--help` stays fast."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from bildtext.commands import check, desk, files, stack, stream
from bildtext.commands.terminal import print_message
from bildtext.errors import BildtextError, find_storage_error

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Without a server": [files.caption, files.inspect],
    "The local stack": [stack.demo, stack.up, stack.down, stack.status, stack.fetch],
    "The stream": [stream.ingest, stream.tail, stream.worker, stream.replay, check.check],
    "For editors": [desk.desk],
    **{entry_point.name: entry_point.load() for entry_point in entry_points(group="bildtext.commands")},
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(stream.dead_letters, name="dead-letters", rich_help_panel="The stream")
app.add_typer(desk.editors, name="editors", rich_help_panel="For editors")


def _print_version(is_requested: bool) -> None:
    """Print the package version and exit if `--version` was given."""
    if is_requested:
        print(f"bildtext {version('bildtext')}")
        raise typer.Exit


@app.callback()
def bildtext(
    home: Annotated[Path | None, typer.Option(help="The local stack's directory.", envvar="BILDTEXT_HOME")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.", envvar="BILDTEXT_CONFIG")] = None,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Captions news photos from their context."""
    # As environment variables, these options also reach the command's child processes.
    for variable, path in (("BILDTEXT_HOME", home), ("BILDTEXT_CONFIG", config)):
        if path:
            os.environ[variable] = str(path.expanduser().absolute())


def main() -> None:
    """Run the command line. A `BildtextError` or a full disk is printed as one line and gives exit status 1."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # Importing spaCy or torch creates millions of objects, which the garbage collector would scan often and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        try:
            app()
        finally:
            with suppress(BrokenPipeError):
                sys.stdout.flush()  # at exit, a failure could no longer be reported
    except BildtextError as error:
        _exit_with_error(str(error))
    except Exception as error:
        if not (storage_error := find_storage_error(error)):
            raise
        path = getattr(storage_error, "filename", None)
        cause = getattr(storage_error, "strerror", None) or storage_error
        _exit_with_error(f"cannot write {path}: {cause}" if path else f"cannot write: {cause}")


def _exit_with_error(message: str) -> NoReturn:
    """Print `message` if stderr accepts it, and exit with status 1."""
    with suppress(OSError):
        print_message(message, logging.CRITICAL)
    for stream_file in (sys.stdout, sys.stderr):
        try:
            stream_file.flush()
        except OSError:  # the interpreter would flush the buffer again at exit, and print that failure
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream_file.fileno())
    sys.exit(1)
