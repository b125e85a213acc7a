"""A Redis server that saves nothing: the workers rebuild its contents from Kafka."""

from pathlib import Path

from bildtext.downloads import find_program
from bildtext.local.service import LOOPBACK, Service, is_listening


def find_redis_server() -> Path:
    """Return Redis 7 or later from PATH, else from conda-forge."""
    return find_program("redis-server", "redis-server", "8", min_version=(7,))


def build_service(directory: Path, port: int, password: str) -> Service:
    """Write a configuration to `directory` for a Redis on the loopback `port`, and return its service."""
    directory.mkdir(exist_ok=True)
    # In a file, as other users of the machine can read a command line.
    (directory / "redis.conf").write_text(f'bind {LOOPBACK}\nport {port}\nsave ""\nrequirepass {password}\n')
    # Redis would make a plain argument absolute, read a [ in that path as a pattern, and start with no settings at all.
    return Service(
        "redis",
        [find_redis_server(), "--include", "redis.conf"],
        lambda: is_listening(port),
        working_directory=directory,
    )
