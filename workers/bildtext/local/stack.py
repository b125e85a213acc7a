"""`stack.json`, the file from which other commands learn the local stack's processes and addresses."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from time import sleep

from pydantic import SecretStr, TypeAdapter

from bildtext.errors import BildtextError
from bildtext.local.service import ProcessId, stop_process_groups
from bildtext.settings import Server, Settings

log = logging.getLogger(__name__)

DEMO_HOME_NAME = "demo-stack"
"""The name of a demo's home inside the user's. A temporary one has a suffix."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Stack:
    """The contents of `stack.json`."""

    supervisor: ProcessId
    processes: dict[str, ProcessId]
    ready: bool
    kafka: str
    redis: str
    triton: str | None
    metrics_urls: tuple[str, ...]
    topic_prefix: str
    group: str
    topics: dict[str, str | None] = field(default_factory=dict)
    """The settings that name single topics."""
    desk_url: str | None = None
    prometheus_url: str | None = None

    @staticmethod
    def read_from(home: Path) -> Stack | None:
        """Return the stack recorded in `home`, which may no longer be running, or None if there is no file."""
        try:
            return _STACK_ADAPTER.validate_json(_get_stack_path(home).read_bytes())
        except FileNotFoundError:
            return None

    def write_to(self, home: Path) -> None:
        """Replace the stack file in `home` atomically."""
        write_private_file(_get_stack_path(home), _STACK_ADAPTER.dump_json(self))

    def has_live_process(self) -> bool:
        """Return whether the supervisor or any process that it started is alive."""
        return any(process.find_process() for process in (self.supervisor, *self.processes.values()))

    def apply_to(self, settings: Settings) -> Settings:
        """Return a copy of `settings` with this stack's server addresses, consumer group and topic names."""
        addresses = {name: getattr(self, name) for name in ("kafka", "triton", "topic_prefix", "group")}
        return settings.copy_for_local_stack().model_copy(
            update=addresses | self.topics | {"redis": SecretStr(self.redis)}
        )


_STACK_ADAPTER = TypeAdapter(Stack)


def _get_stack_path(home: Path) -> Path:
    return home / "stack.json"


def write_private_file(path: Path, content: bytes) -> None:
    """Replace `path` atomically by a file that only its owner can read, as it holds Redis's password."""
    temp_path = path.with_suffix(".new")
    temp_path.touch(mode=0o600)
    temp_path.write_bytes(content)
    temp_path.replace(path)


def list_stack_homes(home: Path) -> list[Path]:
    """Return `home`, then the homes of the demos inside it."""
    return [home, *sorted(home.glob(f"{DEMO_HOME_NAME}*/"))]


def find_running_stack(home: Path) -> Stack | None:
    """Return the stack recorded in `home` if its supervisor is alive, else None."""
    stack = Stack.read_from(home)
    return stack if stack and stack.supervisor.find_process() else None


def resolve_connection_settings(settings: Settings) -> Settings:
    """Return `settings` if they name a Kafka cluster, else a copy that points to the running local stack.

    Raises `BildtextError` if there is neither.
    """
    if settings.kafka:
        return settings
    if stack := find_running_stack(settings.home):
        return stack.apply_to(settings)
    raise BildtextError(
        f"no stack is running in {settings.home}: start one with `bildtext up`, or set BILDTEXT_KAFKA to your cluster"
    )


def exit_on_address_change(settings: Settings, servers: Sequence[Server]) -> None:
    """Start a thread that ends this process with status 1 once the stack in `settings.home` moves one of `servers`.

    Otherwise a client would wait for ever at an address that another program has taken.
    """

    def watch_stack_file() -> None:
        while True:
            sleep(1)
            with suppress(OSError, ValueError):
                stack = Stack.read_from(settings.home)
                current = stack.apply_to(settings) if stack else settings
                if moved := [name for name in servers if getattr(current, name) != getattr(settings, name)]:
                    log.error("the local stack has a new address for %s: run this command again", " and ".join(moved))
                    os._exit(1)

    Thread(target=watch_stack_file, daemon=True).start()


def stop_stack(home: Path) -> bool:
    """Stop the stack in `home`, also one whose supervisor was killed. Return whether there was one.

    Blocks until its processes have exited.
    """
    stack = Stack.read_from(home)
    if stack is None:
        return False
    stop_process_groups([stack.supervisor], grace_seconds=90)
    if orphaned := Stack.read_from(home):
        stop_process_groups(list(orphaned.processes.values()), grace_seconds=20)
        delete_stack_file(home)
    return True


def delete_stack_file(home: Path) -> None:
    _get_stack_path(home).unlink(missing_ok=True)
