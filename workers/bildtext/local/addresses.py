"""`addresses.json`: the ports and the Redis password that a home keeps, so that clients reconnect after a restart."""

import logging
import random
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bildtext.errors import BildtextError
from bildtext.local.service import LOOPBACK
from bildtext.local.stack import write_private_file

log = logging.getLogger(__name__)

_PORT_RANGE = range(20_000, 30_000)
"""Below the ephemeral ports, any of which an outgoing connection may take while the stack is down."""


@dataclass(frozen=True, slots=True)
class Addresses:
    """The contents of `addresses.json`."""

    ports: dict[str, int] = field(default_factory=dict)
    """By listener name, such as "kafka" or "worker-1-metrics"."""
    redis_password: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)


_ADDRESSES_ADAPTER = TypeAdapter(Addresses)


def assign_addresses(home: Path, listener_names: Sequence[str]) -> Addresses:
    """Return the addresses stored in `home`, with an unused loopback port for each of `listener_names`, and store them.

    A stored port that is in use is replaced, with a warning. Raises `BildtextError` if no port is unused.
    """
    path = home / "addresses.json"
    try:
        stored = _ADDRESSES_ADAPTER.validate_json(path.read_bytes())
    except FileNotFoundError:
        stored = Addresses()
    except ValidationError:
        log.warning("%s is invalid, so the stack gets new ports", path)
        stored = Addresses()
    ports = dict(stored.ports)
    candidates = (port for port in random.sample(_PORT_RANGE, len(_PORT_RANGE)) if port not in stored.ports.values())
    for name in listener_names:
        if name in ports and _is_port_unused(ports[name]):
            continue
        if (port := next(filter(_is_port_unused, candidates), None)) is None:
            raise BildtextError(f"cannot listen on {LOOPBACK} at any port from {_PORT_RANGE[0]} to {_PORT_RANGE[-1]}")
        if name in ports:
            log.warning(
                "Another program uses port %d, so %s moves to port %d. Restart its clients.", ports[name], name, port
            )
        ports[name] = port
    addresses = replace(stored, ports=ports)
    write_private_file(path, _ADDRESSES_ADAPTER.dump_json(addresses))
    return addresses


def _is_port_unused(port: int) -> bool:
    """Return whether a server can bind the loopback `port` now."""
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError, OverflowError:
        return False
    return True
