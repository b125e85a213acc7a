"""Checks each server at start-up, and names the setting that prevents a connection.

The clients treat every failure as an outage and retry, which is correct only once the settings have worked.
"""

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

from redis import exceptions as redis_errors
lazy from aiokafka import conn, errors

from bildtext.errors import BildtextError, UnavailableError
from bildtext.retry import Backoff, call_with_retry
from bildtext.settings import Server, Settings
from bildtext.stream import acls, clients
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.topics import create_missing_topics
from bildtext.stream.redis.client import check_no_eviction, create_redis_client
from bildtext.tls import TlsConfig
lazy from bildtext.models.factory import build_triton_captioner

_ATTEMPT_TIMEOUT_SECONDS = 5
_HOSTNAME_MISMATCH_CODES = (62, 64)
"""OpenSSL's codes for a certificate of another host name or IP address."""


def check_servers(settings: Settings, *servers: Server) -> None:
    """Connect and authenticate to each of `servers`. Raises `BildtextError` naming the wrong setting on failure.

    An unreachable server is retried for `settings.startup_seconds`.
    """
    checks: dict[Server, Callable[[Settings], None]] = {
        "kafka": _check_kafka,
        "redis": _check_redis,
        "triton": _check_triton,
    }
    for server in servers:
        call_with_retry(
            partial(checks[server], settings), backoff=Backoff(0.5, 0.5), timeout_seconds=settings.startup_seconds
        )


def check_worker(cluster: Cluster) -> None:
    """Check a worker's servers and ACLs, and create its home directory and missing topics.

    Blocks like `check_servers`, and raises `BildtextError` naming the wrong setting.
    """
    settings = cluster.settings
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (settings.home / "faust").mkdir(exist_ok=True)  # Faust does not create the parents of its datadir
    except OSError as error:
        raise BildtextError(f"wrong setting home: cannot use {settings.home}: {error.strerror}") from None
    check_servers(settings, "kafka", "redis", "triton")
    create_missing_topics(settings, cluster.topics.configs)
    if settings.kafka_username or settings.kafka_certificate_file:
        acls.check_acls(cluster)


def _check_kafka(settings: Settings) -> None:
    """Raise `BildtextError` unless a bootstrap server accepts the credentials and its advertised listeners respond."""
    address = _find_reachable_address("kafka", (settings.kafka or "").split(","), settings.get_tls_config("kafka"))
    if settings.kafka_password:
        asyncio.run(_check_kafka_credentials(settings, address))
    hint = "" if settings.kafka_password else ", and may require kafka_username and kafka_password"
    error_message = f"{address} does not answer as Kafka{hint}"
    try:
        with clients.open_admin_client(settings, _ATTEMPT_TIMEOUT_SECONDS * 1000) as admin_client:
            error_message = f"{address} answers, but the addresses in its advertised.listeners do not"
            admin_client.describe_topics([])
    except UnavailableError:
        raise _build_no_response_error("kafka", error_message) from None


async def _check_kafka_credentials(settings: Settings, address: str) -> None:
    """Raise `BildtextError` if the broker at `address` rejects the SASL login. Other errors are ignored.

    Uses aiokafka: kafka-python discards the rejection if the broker disconnects right after it, and retries.
    """
    security = clients.build_kafka_security_options(settings)
    try:
        connection = await conn.create_conn(
            *_split_address(address), request_timeout_ms=_ATTEMPT_TIMEOUT_SECONDS * 1000, **security
        )
        connection.close()
    except errors.SaslAuthenticationFailed:
        raise BildtextError(f"wrong setting kafka_username or kafka_password: {address} refuses them") from None
    except errors.UnsupportedSaslMechanismError:
        raise BildtextError(f"wrong setting kafka_sasl_mechanism: {address} does not offer it") from None
    except errors.IllegalSaslStateError:
        raise BildtextError(f"wrong setting kafka_username: {address} takes no password") from None
    except errors.KafkaError, OSError:
        pass  # the error says nothing about the credentials


def _check_redis(settings: Settings) -> None:
    """Raise `BildtextError` unless Redis accepts the credentials, is a single primary and evicts no keys."""
    with closing(create_redis_client(settings, _ATTEMPT_TIMEOUT_SECONDS)) as redis:
        url = urlsplit(settings.redis.get_secret_value() if settings.redis else "")
        address = url.path
        if url.scheme != "unix":
            address = _find_reachable_address(
                "redis", [f"{url.hostname}:{url.port or 6379}"], settings.get_tls_config("redis")
            )
        try:
            info = redis.info()
        except redis_errors.AuthenticationError:
            error_message = f"Redis at {address} refuses this user and password"
            raise BildtextError(f"wrong setting redis or redis_password: {error_message}") from None
        except redis_errors.ResponseError as error:
            raise BildtextError(f"wrong setting redis: Redis at {address} says: {error}") from None
        except TypeError:
            raise BildtextError("wrong setting redis: the URL has an unknown option") from None
        except redis_errors.RedisError as error:
            error_message = f"{address} does not answer as Redis ({type(error).__name__})"
            raise _build_no_response_error("redis", error_message) from None
    if info.get("cluster_enabled") or info.get("role", "master") != "master":
        raise BildtextError(f"wrong setting redis: {address} is a replica or a Redis Cluster, not a single primary")
    check_no_eviction(info, f"Redis at {address}")


def _check_triton(settings: Settings) -> None:
    """Raise `BildtextError` unless Triton serves the configured model. Does nothing if `settings.triton` is unset."""
    if not settings.triton:
        return
    _find_reachable_address("triton", [settings.triton], settings.get_tls_config("triton"))
    try:
        with closing(build_triton_captioner(settings, 3 * _ATTEMPT_TIMEOUT_SECONDS)) as captioner:
            captioner.get_model_id()
    except UnavailableError as error:
        raise _build_no_response_error("triton", str(error)) from None


def _build_no_response_error(server: Server, error_message: str) -> UnavailableError:
    """Return the error for a server that accepts connections but does not respond, with a hint at the TLS settings.

    A TLS server treats a plain text client that way, and under TLS 1.3 also one whose certificate it rejects.
    """
    return UnavailableError(
        f"wrong setting {server}, or the server is down: {error_message}; {_format_tls_hint(server)}"
    )


def _format_tls_hint(server: Server) -> str:
    """Return the part of an error message that names the TLS settings of `server`."""
    tls_setting = "rediss://" if server == "redis" else f"{server}_tls"
    return f"see {tls_setting} and {server}_certificate_file"


def _find_reachable_address(server: Server, addresses: list[str], tls: TlsConfig | None) -> str:
    """Return the first of `addresses` that accepts a TCP connection and, with `tls`, completes a handshake.

    Raises `BildtextError` for an untrusted certificate, and `UnavailableError` if no address is reachable.
    """
    context = tls.create_ssl_context() if tls else None
    if context and server == "triton":
        context.set_alpn_protocols(["h2"])
    error_messages = []
    for address in addresses:
        try:
            _check_connection(address, context)
        except ssl.SSLCertVerificationError as error:
            setting = server if error.verify_code in _HOSTNAME_MISMATCH_CODES else f"{server}_ca_file"
            error_message = f"the certificate of {address} is not trusted: {error.verify_message}"
            raise BildtextError(f"wrong setting {setting}: {error_message}") from None
        except (OSError, UnicodeError) as error:
            error_messages.append(f"cannot reach {address}: {getattr(error, 'strerror', None) or error}")
        except _HandshakeError:
            error_messages.append(f"{address} makes no TLS connection: {_format_tls_hint(server)}")
        else:
            return address
    raise UnavailableError(f"wrong setting {server}, or the server is down: {'; '.join(error_messages)}")


class _HandshakeError(Exception):
    """The TLS handshake failed for a reason other than certificate verification."""


def _split_address(address: str) -> tuple[str, int]:
    """Split "host:port" or "[IPv6 address]:port" into host and port."""
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def _check_connection(address: str, context: ssl.SSLContext | None) -> None:
    """Open and close a TCP connection to `address`, with a TLS handshake if `context` is given.

    Raises `ssl.SSLCertVerificationError`, `_HandshakeError`, or `OSError` if the TCP connection fails.
    """
    host, port = _split_address(address)
    with socket.create_connection((host, port), _ATTEMPT_TIMEOUT_SECONDS) as connection:
        try:
            if context:
                context.wrap_socket(connection, server_hostname=host.rstrip(".")).close()
        except ssl.SSLCertVerificationError:
            raise
        except OSError:
            raise _HandshakeError from None
