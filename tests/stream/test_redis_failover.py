"""After a failover, the address of Redis leads to the new primary, while open connections lead to a replica."""

import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from pydantic import SecretStr
from redis import Redis

from bildtext.errors import UnavailableError
from bildtext.local.redis import find_redis_server
from bildtext.stream.clients import translate_client_errors
from bildtext.stream.recovery import IndexEpoch
from support.servers import wait_until


@pytest.fixture
def failover(environment):
    """A cluster whose Redis address is a symlink to a Unix socket, and a function that triggers a failover."""
    with ExitStack() as exit_stack:
        directory = Path(exit_stack.enter_context(tempfile.TemporaryDirectory()))  # socket paths must be short
        for name in ("old", "new"):
            command = [find_redis_server(), "--port", "0", "--unixsocket", directory / name, "--save", ""]
            server = exit_stack.enter_context(subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL))
            exit_stack.callback(server.kill)
            wait_until((directory / name).exists)
        address = directory / "primary"
        address.symlink_to("old")

        def fail_over():
            address.unlink()
            address.symlink_to("new")
            with Redis(unix_socket_path=str(directory / "old")) as old_primary:
                old_primary.replicaof("127.0.0.1", 0)

        yield environment.connect_cluster(redis=SecretStr(f"unix://{address}")), fail_over


def test_every_kind_of_write_reaches_the_new_primary_after_one_error(failover):
    cluster, fail_over = failover
    writes = [
        lambda redis: redis.set("key", 1),
        lambda redis: redis.eval("return redis.call('SET', 'key', 1)", 0),
        lambda redis: redis.pipeline().set("key", 1).execute(),
        lambda redis: redis.pipeline(transaction=False).get("key").set("key", 1).execute(),
    ]
    clients = [type(cluster)(cluster.settings).redis for _ in writes]
    for redis in clients:
        connections = [redis.connection_pool.get_connection() for _ in range(3)]
        for connection in connections:
            redis.connection_pool.release(connection)
    fail_over()
    for redis, write in zip(clients, writes, strict=True):
        with pytest.raises(UnavailableError, match="read-only replica"), translate_client_errors():
            write(redis)
        write(redis)
        redis.close()


def test_a_process_that_only_reads_leaves_the_former_primary(failover):
    cluster, fail_over = failover
    index_epoch = IndexEpoch(cluster)
    old_epoch = index_epoch.ensure_index(lambda: None)
    fail_over()
    with pytest.raises(UnavailableError, match="read-only replica"):
        index_epoch.get_current_epoch()
    assert index_epoch.get_current_epoch() is None
    assert index_epoch.ensure_index(lambda: None) != old_epoch
