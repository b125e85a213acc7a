"""Creates the Redis client, and interprets the server's configuration."""

from collections.abc import Mapping
from typing import Any

from redis import ConnectionPool, Redis
from redis import exceptions as redis_errors

from bildtext.errors import BildtextError
from bildtext.settings import Settings

REDIS_REPLICA_MESSAGE = "the server is a read-only replica; reconnecting to find the primary"


def create_redis_client(settings: Settings, timeout_seconds: float = 30) -> Redis:
    """Return a client that connects on first use. Raises `BildtextError` if `settings.redis` is unset or invalid."""
    if settings.redis is None:
        raise BildtextError("wrong setting redis: a configured cluster needs BILDTEXT_REDIS, such as redis://host:6379")
    options: dict[str, Any] = {"socket_timeout": timeout_seconds, "socket_connect_timeout": 5}
    if settings.redis_password:
        options["password"] = settings.redis_password.get_secret_value()
    if tls := settings.get_tls_config("redis"):
        options |= dict(zip(("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"), tls.files, strict=True))
        options["ssl_check_hostname"] = True
    try:
        redis = Redis.from_url(settings.redis.get_secret_value(), **options)
    except ValueError as error:
        raise BildtextError(f"wrong setting redis: {error}") from None
    _reconnect_after_failover(redis.connection_pool)
    return redis


def _reconnect_after_failover(pool: ConnectionPool) -> None:
    """Make `pool` close its connections when their server answers as a replica: new ones reach the primary."""

    class PrimaryConnection(pool.connection_class):  # type: ignore[name-defined, misc]
        def read_response(self, *arguments: Any, **options: Any) -> Any:
            try:
                return super().read_response(*arguments, **options)
            except redis_errors.ReadOnlyError, redis_errors.MasterDownError:
                self.disconnect()
                pool.disconnect(inuse_connections=False)
                raise redis_errors.ConnectionError(REDIS_REPLICA_MESSAGE) from None

    pool.connection_class = PrimaryConnection


def check_no_eviction(info: Mapping[str, Any], server_name: str = "Redis") -> None:
    """Raise `BildtextError` if the server whose INFO reply is `info` may evict keys."""
    # INFO, since managed services disable CONFIG. Some omit maxmemory, although they have a limit.
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction" and info.get("maxmemory") != 0:
        raise BildtextError(
            f"wrong setting redis: {server_name} would silently evict parts of the index: "
            f"change its maxmemory-policy from {policy} to noeviction"
        )
