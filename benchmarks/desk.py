"""Measures the desk's start-up time, response times and memory as its feed grows, in wall-clock and CPU time."""

import os
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median

import httpx
import psutil
import typer
from lxml import html

from bildtext import samples
from bildtext.local.service import find_free_ports
from bildtext.local.stack import find_running_stack
from bildtext.matching.stemming import load_bundled_vocabulary
from bildtext.schema.record import PhotoRef
from bildtext.settings import Settings
from bildtext.stream.clients import OutgoingMessage
from bildtext.stream.kafka import tail
from bildtext.stream.lag import wait_until_idle
from support.servers import COMMAND, LocalStack, StreamEnvironment, wait_until

ROUND_COUNT = 20


def publish_records(environment, templates, numbers):
    """Publish a copy of one of `templates` for each of `numbers`, with a unique guid and eight random extra words."""
    words, rng = sorted(load_bundled_vocabulary().idf_by_term), random.Random(numbers.start)
    for start in numbers[::1000]:
        records = [
            replace(
                template := templates[number % len(templates)],
                photo=PhotoRef(f"urn:newsml:example.org:20260101:{number:09}", 1),
                caption=" ".join([template.caption, *rng.choices(words, k=8)]),
            )
            for number in range(start, min(start + 1000, numbers.stop))
        ]
        environment.cluster.producer.send_messages(
            [OutgoingMessage(environment.topics.captions, record.key.encode(), record.to_json()) for record in records]
        )


def fetch_rows(client, **query):
    """Return the row elements of the page for `query`."""
    return html.fromstring(client.get("/", params=query).raise_for_status().text).xpath("//ol/li")


def measure_desk(environment, photo_guid):
    """Start a desk process and print its timings and memory. Decisions are made on the record of `photo_guid`."""
    [port], start_time = find_free_ports(1), time.perf_counter()
    command = [*COMMAND, "desk", f"--port={port}"]
    desk = psutil.Popen(command, env=os.environ | environment.settings.to_environment(), stderr=subprocess.DEVNULL)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)

    def get_cpu_seconds():
        return sum(desk.cpu_times()[:2])

    def time_until_response(name, path, text):
        """Poll `path` until its response contains `text`, and print the time since the desk started."""

        def has_text():
            time.sleep(0.2)
            with suppress(httpx.TransportError):
                return text in client.get(path).text

        wait_until(has_text, 3600)
        print(f"  {name:<28}{time.perf_counter() - start_time:8.1f} s  {get_cpu_seconds():8.1f} s CPU")

    def time_request(name, send_request, after_request=lambda: None):
        """Print the median time and mean CPU time of `send_request`. `after_request` is not timed."""
        durations, cpu_seconds = [], 0
        for _ in range(ROUND_COUNT):
            cpu_before, start = get_cpu_seconds(), time.perf_counter()
            send_request().raise_for_status()
            durations.append(time.perf_counter() - start)
            cpu_seconds += get_cpu_seconds() - cpu_before
            after_request()
        print(f"  {name:<28}{1000 * median(durations):8.0f} ms {1000 * cpu_seconds / ROUND_COUNT:8.0f} ms CPU")

    try:
        time_until_response("start to the first page", "/ready", "ok")
        time_until_response("start to the whole feed", "/metrics", "bildtext_desk_feed_lag 0.0")
        displayed_rows = {row.get("data-id"): row.get("data-stamp") for row in fetch_rows(client)}
        [row] = fetch_rows(client, q=photo_guid)
        entry_id, fingerprints = row.get("data-id"), [row.get("data-stamp")]

        def wait_for_new_record():
            def get_changed_fingerprint():
                fingerprint = client.post("/feed", json={"record": entry_id}).json()["stamp"]
                return fingerprint != fingerprints[-1] and fingerprint

            fingerprints.append(wait_until(get_changed_fingerprint))

        def post_accept():
            return client.post(f"/records/{entry_id}/decision", json={"action": "accept", "stamp": fingerprints[-1]})

        time_request("page", lambda: client.get("/"))
        time_request("live update", lambda: client.post("/feed", json={"rows": displayed_rows}))
        # No search is repeated, because the desk caches the results.
        rare_queries = (f"{number:09}" for number in count(100))
        common_queries = (
            f"{'falkenried'[:name_length]} {'example'[:domain_length]}"
            for name_length in range(4, 10)
            for domain_length in range(3, 7)
        )
        time_request("search, one hit", lambda: client.get("/", params={"q": next(rare_queries)}))
        time_request("search, most records hit", lambda: client.get("/", params={"q": next(common_queries)}))
        time_request("open a record", lambda: client.get(f"/records/{entry_id}"))
        time_request("decision", post_accept, wait_for_new_record)
        time_request("decision to its new record", lambda: (post_accept(), wait_for_new_record())[0])
        print(f"  {'memory':<28}{desk.memory_info().rss / 1e6:8.0f} MB")
        files = [link for link in Path(f"/proc/{desk.pid}/fd").iterdir() if "etilqs" in str(link.resolve())]
        print(f"  {'temporary file':<28}{sum(file.stat().st_size for file in files) / 1e6:8.0f} MB")
    finally:
        desk.terminate()
        desk.wait()


def main(sizes: list[int]):
    """Measure the desk at each number of records in SIZES, on new topics of the running local stack or a new one."""
    with tempfile.TemporaryDirectory() as temp_directory, ExitStack() as exit_stack:
        home = Settings().home
        stack = LocalStack(home) if find_running_stack(home) else None
        stack = stack or exit_stack.enter_context(LocalStack.start_stack(Path(temp_directory, "home"), workers=1))
        environment = exit_stack.enter_context(closing(StreamEnvironment(stack, Path(temp_directory))))
        environment.start_worker()
        environment.run_command("ingest", samples.WIRE_DIRECTORY)
        wait_until_idle(environment.cluster)
        templates = [
            tail.decode_record(value)
            for value in tail.read_latest_values(environment.settings, environment.topics.captions)
        ]
        record_count = len(templates)
        for size in sorted(sizes):
            publish_records(environment, templates, range(record_count, size))
            record_count = max(record_count, size)
            print(f"{record_count} records", flush=True)
            measure_desk(environment, templates[0].photo.guid)


if __name__ == "__main__":
    typer.run(main)
