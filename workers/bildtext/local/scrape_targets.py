"""The metrics endpoints of a local stack, as one file each in the form that Prometheus's file discovery reads."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from os import getpid
from pathlib import Path

import psutil

from bildtext.local.service import LOOPBACK
from bildtext.local.stack import find_running_stack
from bildtext.settings import Settings


@dataclass(frozen=True, slots=True, order=True)
class ScrapeTarget:
    """One process's metrics endpoint."""

    name: str
    job: str
    address: str


def get_targets_directory(home: Path) -> Path:
    return home / "targets"


def replace_targets(home: Path, ports: Mapping[str, int]) -> None:
    """Replace the supervisor's target files in `home` by one for each process name in `ports`.

    Those of `register_target` stay, since a command such as `ingest --watch` outlives a restart of the stack.
    """
    for file in get_targets_directory(home).glob("*.json"):
        if "-pid" not in file.stem:
            file.unlink(missing_ok=True)
    for name, port in ports.items():
        _write_target(home, name, port)


def _write_target(home: Path, name: str, port: int) -> Path:
    """Write the target file of the process `name` atomically, and return its path.

    `name` is the `instance` label, so that a time series continues when a restart changes the port.
    """
    labels = {"job": name if name == "triton" else f"bildtext-{name.partition('-')[0]}", "instance": name}
    get_targets_directory(home).mkdir(exist_ok=True)
    temp_path = get_targets_directory(home) / f"{name}.new"
    temp_path.write_text(json.dumps([{"targets": [f"{LOOPBACK}:{port}"], "labels": labels}]))
    return temp_path.replace(temp_path.with_suffix(".json"))


@contextmanager
def register_target(home: Path, role: str, port: int) -> Iterator[None]:
    """List this process as a scrape target during the block, unless the supervisor has already listed its `port`."""
    if any(target.address == f"{LOOPBACK}:{port}" for target in list_targets(home)):
        yield
        return
    file = _write_target(home, f"{role}-pid{getpid()}", port)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def find_target_registrar(settings: Settings) -> Callable[[str, int], AbstractContextManager[None]] | None:
    """Return `register_target` bound to the local stack if `settings` use its Kafka, else None."""
    try:
        stack = find_running_stack(settings.home)
    except OSError:  # a container's user may have no home
        return None
    return partial(register_target, settings.home) if stack and stack.kafka == settings.kafka else None


def remove_stale_targets(home: Path) -> None:
    """Delete the target files of processes that exited without unregistering, also if the pid has been reused."""
    for file in get_targets_directory(home).glob("*-pid*.json"):
        with suppress(FileNotFoundError, psutil.AccessDenied):
            try:
                is_stale = psutil.Process(int(file.stem.partition("-pid")[2])).create_time() > file.stat().st_mtime + 2
            except psutil.NoSuchProcess:
                is_stale = True
            if is_stale:
                file.unlink()


def list_targets(home: Path) -> list[ScrapeTarget]:
    """Return the scrape targets in `home` sorted by name, after deleting the stale ones."""
    remove_stale_targets(home)
    targets = []
    for file in get_targets_directory(home).glob("*.json"):
        with suppress(FileNotFoundError):
            [group] = json.loads(file.read_bytes())
            targets.append(ScrapeTarget(file.stem, group["labels"]["job"], *group["targets"]))
    return sorted(targets)
