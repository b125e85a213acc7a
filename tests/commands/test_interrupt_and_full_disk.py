"""How a command ends on Ctrl-C and on a full disk."""

import errno
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bildtext import commands, logs, samples
from bildtext.commands import files
from bildtext.output import exiftool
from support.servers import COMMAND
from support.tiny_model import TinyCaptioner
from support.wire_checks import write_files
from support.wire_files import build_photo_zip

# The encoder never returns, so the command ends only if it does not wait for its threads.
BLOCKED_ENCODER_SCRIPT = """
import threading
from bildtext.commands import files, main

class BlockedCaptioner:
    def get_model_id(self):
        return "blocked@1"

    def encode(self, renditions):
        print("encoding", flush=True)
        threading.Event().wait()

files.build_in_process_captioner = lambda settings: BlockedCaptioner()
main()
"""
NO_SPACE = os.strerror(errno.ENOSPC)


@pytest.mark.slow
def test_one_interrupt_ends_caption_during_inference_and_removes_the_originals(tmp_path):
    exiftool.find_command()  # a first download would print to stderr
    source = write_files(tmp_path / "in", {"p.zip": build_photo_zip("p")})
    (temp_directory := tmp_path / "temp").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", BLOCKED_ENCODER_SCRIPT, "caption", source, "--write-jpeg", tmp_path / "out"],
        env=os.environ | {"TMPDIR": str(temp_directory)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            assert process.stdout.readline() == b"encoding\n"
            assert list(temp_directory.rglob("*.jpg"))
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 130)
        finally:
            process.kill()
    assert list(temp_directory.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--version"], ["--help"], ["inspect", samples.WIRE_DIRECTORY]])
def test_a_full_stdout_gives_one_line(arguments):
    with Path("/dev/full").open("wb") as full_device:
        process = subprocess.run([*COMMAND, *arguments], stdout=full_device, stderr=subprocess.PIPE, text=True)
    assert (process.returncode, process.stderr) == (1, f"bildtext: cannot write: {NO_SPACE}\n")


@pytest.fixture
def run_main(monkeypatch, capfd):
    """A function that runs the command line in this process, and returns its exit status and lines on stderr."""
    monkeypatch.setattr(commands.gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(logs, "is_json_logging", lambda: False)

    def run_arguments(*arguments):
        monkeypatch.setattr(sys, "argv", ["bildtext", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            commands.main()
        return exit_info.value.code, capfd.readouterr().err.splitlines()

    return run_arguments


def raise_os_error():
    raise OSError(errno.ENOSPC, NO_SPACE, "/home/stack.json")


def raise_wrapped_error():
    raise ExceptionGroup("threads failed", [ValueError(), OSError(errno.EDQUOT, "Disk quota exceeded")])


def fill_database():
    database = sqlite3.connect(":memory:")
    try:
        database.executescript("PRAGMA max_page_count = 2; CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(99999))")
    finally:
        database.close()


@pytest.mark.parametrize(
    ("raise_error", "expected"),
    [
        (raise_os_error, f"cannot write /home/stack.json: {NO_SPACE}"),
        (raise_wrapped_error, "cannot write: Disk quota exceeded"),
        (fill_database, "cannot write: database or disk is full"),
    ],
)
def test_a_full_disk_in_any_command_gives_one_line(run_main, monkeypatch, raise_error, expected):
    monkeypatch.setattr(commands, "app", raise_error)
    assert run_main() == (1, [f"bildtext: {expected}"])


def test_another_os_error_keeps_its_traceback(run_main, monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "app", (tmp_path / "missing").read_bytes)
    with pytest.raises(FileNotFoundError):
        run_main()


@pytest.mark.slow
@pytest.mark.parametrize("full_directory", ["out", "temp"])
def test_a_full_disk_stops_write_jpeg_with_one_line_for_all_photos(run_main, monkeypatch, tmp_path, full_directory):
    source = write_files(tmp_path / "in", {f"{seed}.zip": build_photo_zip(f"p{seed}", seed=seed) for seed in (1, 2)})
    (tmp_path / "temp").mkdir()
    open_path = Path.open

    def open_or_raise(path, *arguments, **options):
        if path.is_relative_to(tmp_path / full_directory):
            raise OSError(errno.ENOSPC, NO_SPACE, str(path))
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_or_raise)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr(files, "build_in_process_captioner", lambda _: TinyCaptioner())
    exit_status, [line] = run_main("caption", source, "--write-jpeg", tmp_path / "out")
    assert (exit_status, NO_SPACE in line) == (1, True)
    assert [*(tmp_path / "out").iterdir(), *(tmp_path / "temp").iterdir()] == []
