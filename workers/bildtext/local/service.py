"""One server of the local stack, as a process group with a log file."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import psutil

LOOPBACK = "127.0.0.1"
# The servers share the cores, and their BLAS work is too small to gain from threads that spin while they wait.
_SINGLE_THREAD_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True, slots=True)
class Service:
    """How to start one server process and check that it is ready."""

    name: str
    command: Sequence[str | Path]
    is_ready: Callable[[], bool]
    """Whether the server can serve a request now. Blocks for the timeout of one probe at most."""
    environment: Mapping[str, str] = field(default_factory=dict)
    working_directory: Path | None = None
    remove_leftovers: Callable[[], None] | None = None
    """Removes what a killed server leaves behind."""

    def start(self, log_path: Path) -> subprocess.Popen[bytes]:
        """Start the process in a new session, with its output appended to `log_path`. Does not wait for it."""
        with log_path.open("ab") as output:
            return subprocess.Popen(
                self.command,
                cwd=self.working_directory,
                env={**_SINGLE_THREAD_VARIABLES, **os.environ, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )


@dataclass(frozen=True, slots=True)
class ProcessId:
    """A pid with its start time, which distinguishes it from a later process with the same pid."""

    pid: int
    started: float
    """Seconds since the epoch."""

    @staticmethod
    def from_pid(pid: int) -> ProcessId:
        return ProcessId(pid, psutil.Process(pid).create_time())

    def find_process(self) -> psutil.Process | None:
        """Return the process, or None if it has exited."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def stop_process_groups(leaders: Sequence[ProcessId], grace_seconds: float) -> None:
    """Send SIGTERM to `leaders`, block until they exit or `grace_seconds` pass, then kill their process groups."""
    running = [process for leader in leaders if (process := leader.find_process())]
    for process in running:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
            process.resume()
    psutil.wait_procs(running, timeout=grace_seconds)
    for process in running:
        kill_process_group(process.pid)
    psutil.wait_procs(running, timeout=5)


def kill_process_group(leader_pid: int) -> None:
    """Send SIGKILL to the process group of `leader_pid`, if it exists."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader_pid, signal.SIGKILL)


def find_free_ports(count: int) -> list[int]:
    """Return `count` distinct loopback ports that are unused now."""
    with contextlib.ExitStack() as sockets:
        return [sockets.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def is_listening(port: int) -> bool:
    """Return whether the loopback `port` accepts a TCP connection within two seconds."""
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((LOOPBACK, port)) == 0


def get_probe_error(url: str) -> str:
    """GET `url` and return why it failed, or "" for status 200. Blocks for up to 5 s on each socket operation.

    This uses `http.client`, since each httpx client spends 20 ms loading certificates.
    """
    address = urlsplit(url)
    try:
        with contextlib.closing(HTTPConnection(address.netloc, timeout=5)) as connection:
            connection.request("GET", address.path)
            response = connection.getresponse()
            body = "; ".join(response.read().decode(errors="replace").splitlines())
    except OSError, HTTPException:
        return "it does not answer"
    return "" if response.status == 200 else body or response.reason
