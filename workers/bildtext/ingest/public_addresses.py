"""Restricts requests for URLs from wire items to public IP addresses, against server-side request forgery."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import override

import httpx

_NAT64_NETWORK = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST_NETWORK = IPv6Network("2000::/3")


class NonPublicAddressError(Exception):
    """Raised for a host that resolves to a private, loopback, link-local or other non-public address."""


class PublicAddressTransport(httpx.BaseTransport):
    """Resolves each request's host once, checks all its addresses, and connects to one of exactly those.

    It uses no proxy, since a proxy would resolve the host again.
    """

    def __init__(self) -> None:
        # The pool identifies a connection by its address, so a reused one could have another host's certificate.
        self._transport = httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))

    @override
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Send `request` to the first address that accepts the connection. Blocks on DNS and the network.

        Raises `NonPublicAddressError` before any connection is made, or `httpx.TransportError`.
        """
        *other_addresses, last_address = resolve_public_addresses(request.url.raw_host.decode())
        for address in other_addresses:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._send_to_address(request, address)
        return self._send_to_address(request, last_address)

    @override
    def close(self) -> None:
        self._transport.close()

    def _send_to_address(self, request: httpx.Request, address: str) -> httpx.Response:
        """Send `request` to `address`. The Host header and the certificate check keep the original host name."""
        pinned_request = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
        )
        return self._transport.handle_request(pinned_request)


def resolve_public_addresses(host: str) -> list[str]:
    """Return the first IP address of `host` in each address family. Blocks on DNS.

    Raises `NonPublicAddressError` if any of its addresses is not public, and `httpx.ConnectError` if it has none.
    """
    try:
        results = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise httpx.ConnectError("the host name does not resolve") from error
    address_by_version: dict[int, str] = {}
    for *_, socket_address in results:
        address = ip_address(socket_address[0])
        if not is_public_address(address):
            raise NonPublicAddressError
        address_by_version.setdefault(address.version, str(address))
    return list(address_by_version.values())


def is_public_address(address: IPv4Address | IPv6Address) -> bool:
    """Return True if `address` is a global unicast address. A NAT64 address counts as the IPv4 address it embeds."""
    if isinstance(address, IPv6Address):
        if address in _NAT64_NETWORK:
            return is_public_address(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST_NETWORK:  # `is_global` accepts site-local and IPv4-compatible addresses
            return False
    return address.is_global and not address.is_multicast
