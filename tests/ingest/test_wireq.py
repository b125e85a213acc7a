import logging
import os
import socket
import ssl
import subprocess
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest

from bildtext.errors import BildtextError, UnavailableError
from bildtext.ingest import wireq
from bildtext.ingest.public_addresses import is_public_address
from bildtext.wire.parsing import limits
from bildtext.wire.reader import read_message
from support.servers import COMMAND, wait_until
from support.wire_files import build_association, build_jpeg, build_json_entry, encode_json

SECRET = "s3cret-token"
PUBLIC_ADDRESS = "13.32.0.1"  # only `FakeNetwork` and `is_public_address` ever see it


class FakeWireQServer(ThreadingHTTPServer):
    """wireQ and an image host on loopback. An entry that is not deleted is delivered again by the next poll."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FakeWireQHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.entries, self.queued_responses, self.requests, self.request_times = {}, {}, [], []
        self.host_headers = []
        self.stop = threading.Event()
        self.poll_count = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_entries(self, *entries):
        self.entries |= {f"r%2B{len(self.entries) + index}": entry for index, entry in enumerate(entries)}

    def build_response(self, method, path):
        """Log a request and return its status, headers and body. Queued responses for its file name come first."""
        self.requests.append(f"{method} {path}")
        self.request_times.append(time.monotonic())
        if queued_responses := self.queued_responses.get(path.rpartition("/")[2]):
            return queued_responses.pop(0)
        if path == f"/{SECRET}/entries.json":
            self.poll_count += 1
            if not self.entries or self.poll_count > 4:
                self.stop.set()
                return 200, {}, b'{"entries": []}'
            entries = [entry | {"_wireq_receipt": receipt} for receipt, entry in self.entries.items()]
            return 200, {}, encode_json({"entries": entries})
        if method == "DELETE":
            del self.entries[path.removeprefix(f"/{SECRET}/entry/")]
            return 204, {}, b""
        return (200, {}, build_jpeg()) if path.endswith(".jpg") else (403, {}, b"")


class FakeWireQHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.host_headers.append(self.headers["Host"])
        status, headers, body = self.server.build_response(self.command, self.path)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_DELETE(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with FakeWireQServer() as fake_server:
        yield fake_server
        fake_server.shutdown()


@pytest.fixture
def image_server():
    with FakeWireQServer() as fake_server:
        yield fake_server
        fake_server.shutdown()


def drain_queue(server, image_hosts=(), before_send=lambda: None):
    """Poll until `server` is empty. Return the parse results of the sent messages, and the reported failures."""
    parse_results, failures = [], []

    def send(messages):
        before_send()
        parse_results.extend(read_message(message.data, message.file_name) for message in messages)

    wireq.poll_queue(
        f"{server.url}/{SECRET}/", image_hosts, send, failures.append, server.stop, poll_interval_seconds=0.01
    )
    return parse_results, failures


def build_entry_with_photo(url, **fields):
    return build_json_entry("a", associations=[build_association("p", url)], **fields)


def get_image_flags(parse_results):
    """Return, for each photo in `parse_results`, whether it has an image."""
    return [
        bool(item.rendition) for parse_result in parse_results for item in parse_result.items if item.kind == "photo"
    ]


def test_an_entry_is_deleted_only_after_kafka_has_acknowledged_it(server):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg"))
    attempts = []

    def simulate_kafka():
        attempts.append(len(server.entries))
        if len(attempts) < 3:
            raise UnavailableError("Kafka does not answer")

    parse_results, failures = drain_queue(server, before_send=simulate_kafka)
    assert (attempts, get_image_flags(parse_results), failures, server.entries) == ([1, 1, 1], [True], [], {})


def test_stopping_while_kafka_is_down_deletes_nothing(server):
    server.add_entries(build_json_entry("a"))

    def simulate_kafka():
        server.stop.set()
        raise UnavailableError("Kafka does not answer")

    drain_queue(server, before_send=simulate_kafka)
    assert len(server.entries) == 1


@pytest.mark.parametrize("response", [(503, {}, b""), (429, {}, b""), (200, {"Content-Length": 9999}, b"\xff\xd8")])
def test_a_failed_download_sends_the_text_now_and_the_image_later(server, response):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg"))
    server.queued_responses["p.jpg"] = [response]
    assert (get_image_flags(drain_queue(server)[0]), server.entries) == ([False, True], {})


@pytest.mark.parametrize(
    ("query", "response"),
    [("", (404, {}, b"")), ("", (410, {}, b"")), ("?expires=1", (403, {}, b"")), ("", (200, {}, build_jpeg()[:700]))],
)
def test_an_image_that_is_missing_in_four_deliveries_is_reported_and_its_entry_deleted(server, query, response):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg{query}"))
    server.queued_responses[f"p.jpg{query}"] = [response] * 4
    parse_results, failures = drain_queue(server)
    assert (get_image_flags(parse_results), len(failures), server.entries) == ([False] * 4, 1, {})


def test_an_image_that_reaches_its_host_late_is_not_lost(server):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg"))
    server.queued_responses["p.jpg"] = [(404, {}, b"")] * 3
    parse_results, failures = drain_queue(server)
    assert (get_image_flags(parse_results), failures, server.entries) == ([False, False, False, True], [], {})


@pytest.mark.parametrize("response", [(403, {}, b""), (200, {}, b"<html>"), (200, {}, build_jpeg() + bytes(20_000))])
def test_a_refused_image_is_reported_and_its_entry_stays(server, response, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg"))
    server.queued_responses["p.jpg"] = [response] * 4
    parse_results, failures = drain_queue(server)
    assert (get_image_flags(parse_results), len(failures), len(server.entries)) == ([False] * 4, 4, 1)


@pytest.mark.parametrize("redirected", [False, True])
@pytest.mark.parametrize("configured", [False, True])
def test_a_loopback_image_host_must_be_configured(server, image_server, redirected, configured):
    server.add_entries(build_entry_with_photo(f"{server.url if redirected else image_server.url}/p.jpg"))
    server.queued_responses["p.jpg"] = [(302, {"Location": f"{image_server.url}/p.jpg"}, b"")] * 4
    parse_results, failures = drain_queue(server, [image_server.host] if configured else [])
    assert (set(get_image_flags(parse_results)), bool(image_server.requests)) == ({configured}, configured)
    assert {failure.code for failure in failures} == (set() if configured else {"unsafe"})
    assert len(server.entries) == (0 if configured else 1)


class FakeNetwork:
    """Replaces the resolver and the connector. Every connection goes to a loopback server, whatever its address."""

    def __init__(self, monkeypatch, queue_port, image_port):
        self.answers, self.connected_addresses = {}, []
        self._queue_port, self._image_port = queue_port, image_port
        monkeypatch.setattr(socket, "getaddrinfo", self.resolve_host)
        monkeypatch.setattr(socket, "create_connection", self.create_connection)

    def resolve_host(self, host, port, **options):
        """Return the next of the host's `answers`, each a list of addresses. The last one repeats."""
        answers = self.answers.get(host, [[host]])
        addresses = answers.pop(0) if len(answers) > 1 else answers[0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in addresses]

    def create_connection(self, address, *arguments, **options):
        host, port = address
        if port != self._queue_port:
            self.connected_addresses.append(self.resolve_host(host, port)[0][-1][0])
        connection = socket.socket()
        connection.connect(("127.0.0.1", port if port == self._queue_port else self._image_port))
        return connection


@pytest.fixture
def network(server, image_server, monkeypatch):
    return FakeNetwork(monkeypatch, server.server_port, image_server.server_port)


def test_an_image_on_a_public_host_is_downloaded_from_the_address_that_was_checked(server, image_server, network):
    network.answers["cdn.example"] = [[PUBLIC_ADDRESS], ["127.0.0.1"]]
    server.add_entries(build_entry_with_photo("http://cdn.example/p.jpg"))
    parse_results, failures = drain_queue(server)
    assert (get_image_flags(parse_results), failures, server.entries) == ([True], [], {})
    assert (network.connected_addresses, image_server.host_headers) == ([PUBLIC_ADDRESS], ["cdn.example"])


def test_the_certificate_is_checked_against_the_host_name(server, network, monkeypatch):
    host_names = []

    def skip_handshake(context, connection, server_hostname):
        host_names.append((server_hostname, context.check_hostname))
        return connection

    monkeypatch.setattr(ssl.SSLContext, "wrap_socket", skip_handshake)
    network.answers["cdn.example"] = [[PUBLIC_ADDRESS]]
    server.add_entries(build_entry_with_photo("https://cdn.example/p.jpg"))
    assert (get_image_flags(drain_queue(server)[0]), host_names) == ([True], [("cdn.example", True)])


@pytest.mark.parametrize("addresses", [["10.0.0.1"], [PUBLIC_ADDRESS, "::1"]])
def test_a_redirect_from_a_public_host_to_a_private_one_is_not_followed(server, image_server, network, addresses):
    network.answers = {"cdn.example": [[PUBLIC_ADDRESS]], "intranet.example": [addresses]}
    server.add_entries(build_entry_with_photo("http://cdn.example/p.jpg"))
    image_server.queued_responses["p.jpg"] = [(302, {"Location": "http://intranet.example/q.jpg"}, b"")] * 4
    _, failures = drain_queue(server)
    assert ({failure.code for failure in failures}, len(server.entries)) == ({"unsafe"}, 1)
    assert (set(network.connected_addresses), set(image_server.requests)) == ({PUBLIC_ADDRESS}, {"GET /p.jpg"})


def test_only_global_unicast_addresses_are_public():
    public = [PUBLIC_ADDRESS, "2600:9000::1", f"64:ff9b::{PUBLIC_ADDRESS}"]
    ipv4 = ["0.0.0.0", "127.0.0.2", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"]
    ipv6 = ["::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1"]
    tunneled = ["64:ff9b::10.0.0.1", "2002:a00:1::1", "2001::1"]
    assert [text for text in [*public, *ipv4, *ipv6, *tunneled] if is_public_address(ip_address(text))] == public


@pytest.mark.parametrize("status", [302, 403, 404, 405])
def test_a_refused_delete_is_an_error_until_one_succeeds(server, status, caplog):
    server.add_entries(build_json_entry("a"))
    server.queued_responses["r%2B0"] = [(status, {}, b"")]
    poll_errors = []
    wireq.poll_queue(
        f"{server.url}/{SECRET}", [], list, print, server.stop, poll_interval_seconds=0.01, on_poll=poll_errors.append
    )
    assert f"HTTP {status}" in poll_errors[0] and not any(poll_errors[1:])
    assert [record.levelname for record in caplog.records] == ["ERROR"]


def test_a_file_url_is_not_read(server, tmp_path):
    (tmp_path / "p.jpg").write_bytes(build_jpeg())
    server.add_entries(build_entry_with_photo((tmp_path / "p.jpg").as_uri()))
    assert get_image_flags(drain_queue(server, ["*"])[0]) == [False] * 4


def test_a_withdrawal_downloads_no_image(server):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg", pubstatus="canceled"))
    (parse_result,), _ = drain_queue(server)
    assert [item.status for item in parse_result.items] == ["canceled"] * 2
    assert "GET /p.jpg" not in server.requests


def test_an_invalid_entry_is_sent_unchanged_to_become_a_dead_letter(server):
    server.add_entries(build_json_entry("a", version="x"), build_json_entry("b"))
    (invalid_result, valid_result), failures = drain_queue(server)
    assert (invalid_result.failures[0].cause, valid_result.items[0].guid, server.entries) == (
        failures[0].cause,
        "b",
        {},
    )


def test_an_invalid_entry_is_sent_once_and_with_its_images(server, monkeypatch):
    server.add_entries(build_entry_with_photo(f"{server.url}/urn:x.com:1-v1.jpg", version="x"))
    server.queued_responses["urn:x.com:1-v1.jpg"] = [(503, {}, b"")]
    messages = []
    wireq.poll_queue(f"{server.url}/{SECRET}", [], messages.extend, print, server.stop, poll_interval_seconds=0.01)
    (message,) = messages
    assert (len(read_message(message.data, "sent").failures), server.entries) == (1, {})
    monkeypatch.setattr("bildtext.wire.digitalwires.reader.validate_identity", lambda *_: None)  # a later release
    assert get_image_flags([read_message(message.data, "sent")]) == [True]


@pytest.mark.parametrize(("path", "status"), [("entries.json", 200), ("entries.json", 429), ("r%2B0", 429)])
def test_retry_after_delays_the_next_request(server, path, status):
    server.add_entries(build_json_entry("a"))
    server.queued_responses[path] = [(status, {"Retry-After": "0.3"}, b"")]
    drain_queue(server)
    request_index = next(index for index, request in enumerate(server.requests) if request.endswith(path))
    assert server.request_times[request_index + 1] - server.request_times[request_index] >= 0.3
    assert not server.entries


def test_server_errors_are_retried_and_the_url_is_never_logged(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.add_entries(build_entry_with_photo(f"{server.url}/{SECRET}.jpg"))
    server.queued_responses["entries.json"] = [(500, {}, b""), (200, {}, b"{"), (200, {"Content-Length": 9}, b"")]
    server.queued_responses["r%2B0"] = [(500, {}, b"")]
    assert get_image_flags(drain_queue(server)[0]) == [True, True]
    assert "HTTP 500" in caplog.text and SECRET not in caplog.text


@pytest.mark.parametrize("url", ["{}/wrong/" + SECRET, "ftp://" + SECRET, "http://[" + SECRET])
def test_an_invalid_url_raises_an_error_that_does_not_quote_it(server, url):
    with pytest.raises(BildtextError, match="URL") as error:
        wireq.poll_queue(url.format(server.url), [], print, print, server.stop)
    assert SECRET not in "".join(traceback.format_exception(error.value))


def test_the_command_moves_an_entry_to_a_real_kafka(server, environment):
    server.add_entries(build_entry_with_photo(f"{server.url}/p.jpg"))
    variables = os.environ | environment.settings.to_environment() | {"BILDTEXT_WIREQ": f"{server.url}/{SECRET}"}
    with subprocess.Popen([*COMMAND, "ingest"], env=variables, stderr=subprocess.PIPE) as ingest:
        try:
            wait_until(lambda: not server.entries)
        finally:
            ingest.terminate()
        assert SECRET.encode() not in ingest.stderr.read()
    assert get_image_flags(
        read_message(message.value, "sent") for message in environment.read_new_messages(*environment.topics.inputs)
    ) == [True]
