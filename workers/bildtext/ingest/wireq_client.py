"""The HTTP client for dpa's wireQ and its image hosts. URLs are credentials, so no error or log line contains one."""

import logging
import re
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from urllib.parse import quote

import httpx

from bildtext.errors import BildtextError, UnavailableError
from bildtext.ingest.public_addresses import NonPublicAddressError, PublicAddressTransport
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError, check_size

_MAX_REQUESTS_PER_MINUTE = 180  # wireQ imposes a long ban at about 200
MAX_RETRY_AFTER_SECONDS = 3600.0
"""The longest delay that a `Retry-After` header can impose."""
_DEFAULT_RETRY_AFTER_SECONDS = 60.0
_SOCKET_TIMEOUT_SECONDS = 20.0
_RESPONSE_TIMEOUT_SECONDS = 120.0
_MAX_REDIRECTS = 5
_RETRYABLE_STATUS_CODES = {408, 425, 429}
_HOST = re.compile(rb"[\w.:-]+")
_HTTP_ERRORS = (httpx.HTTPError, httpx.InvalidURL, UnicodeError)


class ImageGoneError(ParseError):
    """Raised for an image URL that is invalid, has expired, or is not found on its host."""


class WireQClient:
    """A rate-limited client for one wireQ. Setting `stop` ends any rate-limit delay with `UnavailableError`."""

    def __init__(self, base_url: str, image_hosts: Iterable[str], stop: threading.Event) -> None:
        """Create a client that downloads images from public addresses, `image_hosts` and the host of `base_url`.

        An image host is "name", "name:port" or a pattern such as "*.example.com", and may have a private address.
        Raises `BildtextError` if `base_url` is invalid.
        """
        self._base_url = base_url.strip().rstrip("/").removesuffix("/entries.json")
        parsed_url = _parse_http_url(self._base_url)
        if parsed_url is None:
            raise BildtextError("the wireQ URL is not a valid http or https address")
        self._trusted_hosts = [*(host.strip().lower() for host in image_hosts), _get_authority(parsed_url)]
        self._stop = stop
        self._client = httpx.Client(timeout=_SOCKET_TIMEOUT_SECONDS)
        self._public_client = httpx.Client(timeout=_SOCKET_TIMEOUT_SECONDS, transport=PublicAddressTransport())
        self._request_times: deque[float] = deque(maxlen=_MAX_REQUESTS_PER_MINUTE)
        self._rate_limited_until = self._next_poll_at = 0.0
        self._has_succeeded = False
        self._unavailable_hosts: set[str] = set()
        logging.getLogger("httpx").addFilter(self._drop_log_record)  # httpx logs every URL

    def close(self) -> None:
        self._client.close()
        self._public_client.close()
        logging.getLogger("httpx").removeFilter(self._drop_log_record)

    def fetch_entries(self) -> bytes:
        """Return the JSON body with the next batch of entries, which stay in the queue until they are deleted.

        Blocks until the last `Retry-After` has passed. Raises `UnavailableError` if a retry may succeed, `ParseError`
        if the body is too large, and `BildtextError` if the server rejects a URL that has never worked.
        """
        self._unavailable_hosts.clear()
        response, body = self._request_queue("GET", "entries.json", self._next_poll_at)
        self._next_poll_at = time.monotonic() + _parse_retry_after(response, 0.0)
        status = response.status_code
        if response.is_success:
            self._has_succeeded = True
            return body
        if self._has_succeeded or response.is_server_error or status in _RETRYABLE_STATUS_CODES:
            raise UnavailableError(f"wireQ answered HTTP {status}")
        raise BildtextError(f"wireQ answered HTTP {status}: check its URL")

    def delete_entry(self, receipt: str) -> None:
        """Delete the entry with `receipt` from the queue.

        Blocks while the server answers HTTP 429. Raises `UnavailableError` unless the server confirms the deletion.
        """
        while True:  # wireQ sends receipts already percent-encoded
            response, _ = self._request_queue("DELETE", f"entry/{quote(receipt, safe='%=', errors='ignore')}")
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                break
        if not response.is_success:
            raise UnavailableError(f"wireQ answered HTTP {response.status_code}")

    def download_image(self, image_url: str) -> bytes:
        """Download an image, following redirects. Each host must be trusted or have only public addresses.

        Raises `UnavailableError` for an outage, `ImageGoneError` if the URL leads to no image, and `ParseError` if
        the image may exist but the host or this client refuses it.
        """
        url = _parse_http_url(image_url)
        for _ in range(_MAX_REDIRECTS + 1):
            if url is None:
                raise ImageGoneError(ErrorCode.UNSAFE, "the image URL is not a valid http or https address")
            host = _get_authority(url)
            is_trusted = any(fnmatchcase(name, pattern) for pattern in self._trusted_hosts for name in (url.host, host))
            if host in self._unavailable_hosts:  # another timeout would delay withdrawals later in the batch
                raise UnavailableError("the image host does not answer")
            try:
                response, body = _send_request(
                    self._client if is_trusted else self._public_client, "GET", url, "the image host"
                )
            except NonPublicAddressError:
                error_message = f"the image host {url.host} has a non-public address: allow it with --picture-host"
                raise ParseError(ErrorCode.UNSAFE, error_message) from None
            except UnavailableError:
                self._unavailable_hosts.add(host)
                raise
            if response.is_success:
                return body
            if response.is_server_error or response.status_code in _RETRYABLE_STATUS_CODES:
                raise UnavailableError(f"the image host answered HTTP {response.status_code}")
            if response.next_request is None:
                error_type = ImageGoneError if _is_gone(url, response.status_code) else ParseError
                raise error_type(ErrorCode.UNREADABLE, f"the image host answered HTTP {response.status_code}")
            url = _parse_http_url(str(response.next_request.url))
        raise ParseError(ErrorCode.UNREADABLE, f"the image host redirected more than {_MAX_REDIRECTS} times")

    def _request_queue(self, method: str, path: str, not_before: float = 0.0) -> tuple[httpx.Response, bytes]:
        """Send a request for `path` under the queue's URL, and return the response and its body.

        Blocks until the rate limits allow it and the monotonic time `not_before` has passed. Raises `UnavailableError`
        if `stop` is set or the request fails.
        """
        if len(self._request_times) == _MAX_REQUESTS_PER_MINUTE:
            not_before = max(not_before, self._request_times[0] + 60)
        if self._stop.wait(max(0.0, max(not_before, self._rate_limited_until) - time.monotonic())):
            raise UnavailableError("stopped")
        self._request_times.append(time.monotonic())
        response, body = _send_request(self._client, method, f"{self._base_url}/{path}", "wireQ")
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            self._rate_limited_until = time.monotonic() + _parse_retry_after(response, _DEFAULT_RETRY_AFTER_SECONDS)
        return response, body

    def _drop_log_record(self, record: logging.LogRecord) -> bool:
        """Reject every log record. Each client installs its own filter, so that closing one leaves the others'."""
        return False


def _send_request(
    client: httpx.Client, method: str, url: httpx.URL | str, server_name: str
) -> tuple[httpx.Response, bytes]:
    """Send one request and return the response and its body. Error messages show `server_name` instead of `url`.

    Raises `UnavailableError` on a connection error or timeout, and `ParseError` if the body is too large.
    """
    body = bytearray()
    deadline = time.monotonic() + _RESPONSE_TIMEOUT_SECONDS
    try:
        with client.stream(method, url) as response:
            for chunk in response.iter_bytes():
                body += chunk
                check_size(len(body), limits.MAX_FILE_BYTES, f"the response of {server_name}")
                if time.monotonic() > deadline:
                    raise UnavailableError(f"the response of {server_name} took over {_RESPONSE_TIMEOUT_SECONDS:.0f} s")
    except _HTTP_ERRORS as error:
        raise UnavailableError(f"{server_name} does not answer ({type(error).__name__})") from None
    return response, bytes(body)


def _is_gone(url: httpx.URL, status_code: int) -> bool:
    """Return True for HTTP 404 and 410, and for a rejected signed `url` whose `expires` parameter has passed."""
    expires = url.params.get("expires") or url.params.get("Expires") or ""
    has_expired = expires.isdecimal() and float(expires) < time.time()
    return status_code in (httpx.codes.NOT_FOUND, httpx.codes.GONE) or (has_expired and status_code in (401, 403))


def _parse_http_url(text: str) -> httpx.URL | None:
    """Return the parsed URL if `text` is an http or https URL with a valid host, else None."""
    with suppress(*_HTTP_ERRORS):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and _HOST.fullmatch(url.raw_host):
            return url
    return None


def _get_authority(url: httpx.URL) -> str:
    """Return "host:port", with the scheme's default port if `url` has none."""
    return f"{url.host}:{url.port or (443 if url.scheme == 'https' else 80)}"


def _parse_retry_after(response: httpx.Response, default_seconds: float) -> float:
    """Return the `Retry-After` delay in seconds, capped, or `default_seconds` if the header is absent or invalid."""
    value = response.headers.get("Retry-After", "")
    try:
        seconds = (
            float(value) if value[:1].isdigit() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except ValueError, TypeError:
        return default_seconds
    return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)
