"""The metrics, probes and logs of real worker, ingest and replay processes."""

import os
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from rich.progress import Progress

from bildtext.local.service import find_free_ports
from bildtext.replay import run
from bildtext.replay.time_range import ReplayRequest
from bildtext.stream.lag import wait_until_idle
from bildtext.stream.redis.rate_counters import RateCounters
from support.scraping import parse_log_lines, request_probe, scrape_metrics
from support.servers import COMMAND, wait_until
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip

SECRET = "Streng vertraulich"
EMBARGOED = {"embargo": datetime.now(UTC) + timedelta(days=1), "headline": SECRET}
TRUNCATED_ARTICLE = build_article_xml("truncated", body=SECRET, **EMBARGOED)[:-40]


def test_a_worker_counts_and_logs_by_guid_and_adds_no_series(environment):
    worker = environment.start_worker()
    before = scrape_metrics(worker.metrics_url)
    assert before["inference_up",] == before["ready", "worker"] == 1
    environment.send_files(
        build_photo_zip("secret", caption=SECRET, **EMBARGOED), build_photo_zip("alone", seed=1), TRUNCATED_ARTICLE
    )
    environment.send_files(build_photo_xml("linked", version=2), build_article_xml("story", links=["linked"]))
    wait_until_idle(environment.cluster)
    environment.send_files(build_photo_xml("linked", version=2), build_article_xml("other", body=SECRET, **EMBARGOED))
    wait_until_idle(environment.cluster)

    after = wait_until(
        lambda: (samples := scrape_metrics(worker.metrics_url)).get(("photos_waiting",)) == 1 and samples
    )
    assert after.keys() == before.keys()
    expected = {
        ("items_total", "photo", "new"): 3,
        ("items_total", "photo", "outdated"): 1,
        ("records_total", "link", "review"): 1,
        ("held_records", "embargo"): sum(
            record["status"] == "held" for record in environment.read_latest_records().values()
        ),
        ("dead_letters_total", "bad_xml"): 1,
        ("open_dead_letters", "bad_xml"): 1,
        ("topic_messages_total", "photo", environment.topics.photos): 7,
        ("consumer_lag", "photo", environment.topics.photos): 0,
        ("latency_seconds_count",): len(environment.read_published_records()),
        ("model_info", environment.read_latest_records()["alone", None]["model"].removeprefix("de-")): 1,
    }
    assert {key: after.get(key) for key in expected} == expected
    assert after["review_reasons_total", "no-pixels"] >= 1

    log = worker.log.read_text()
    assert "vertraulich" not in log and urlsplit(environment.settings.redis.get_secret_value()).password not in log
    lines = parse_log_lines(log)
    assert {line["guid"] for line in lines if line["message"] == "read"} >= {"secret", "alone", "linked", "story"}
    assert ("secret", "held") in {(line["photo"], line["status"]) for line in lines if line["message"] == "published"}
    assert [(line["code"], line["guids"]) for line in lines if "code" in line] == [("bad_xml", ["truncated"])]


@contextmanager
def run_ingest(environment, *arguments):
    """Run `bildtext ingest` with `arguments` while the context is open, and yield its metrics URL and log path."""
    [port] = find_free_ports(1)
    variables = os.environ | environment.settings.model_copy(update={"metrics_port": port}).to_environment()
    log = environment.directory / "ingest.log"
    with (
        log.open("wb") as output,
        subprocess.Popen([*COMMAND, "ingest", *arguments], env=variables, stderr=output) as process,
    ):
        try:
            yield f"http://127.0.0.1:{port}/metrics", log
        finally:
            process.terminate()


def test_ingest_reports_what_it_sent_from_a_watched_directory(environment, tmp_path):
    (watched_directory := tmp_path / "drop").mkdir()
    (watched_directory / "secret.zip").write_bytes(build_photo_zip("secret", caption=SECRET, **EMBARGOED))
    with run_ingest(environment, "--watch", watched_directory) as (url, log):
        wait_until(
            lambda: request_probe(url, "/ready")[0] == 200 and scrape_metrics(url)["ingest_messages_total", "photo"]
        )
        assert not [key for key in scrape_metrics(url) if key[0] == "records_total"]
    [line] = parse_log_lines(log.read_text())
    assert (line["guid"], "vertraulich" in log.read_text()) == ("secret", False)
    assert line["address"] == str(*environment.read_new_messages(environment.topics.photos))


def test_ingest_is_not_ready_while_wireq_is_unreachable_and_logs_no_key(environment):
    with run_ingest(environment, "--wireq", f"http://127.0.0.1:{find_free_ports(1)[0]}/k3y-of-the-queue") as (url, log):
        wait_until(lambda: "wireQ does not answer" in request_probe(url, "/ready")[1])
        assert scrape_metrics(url)["ingest_polls_total", "failed"] > 0
        assert request_probe(url, "/alive")[0] == 200
    assert parse_log_lines(log.read_text()) and "k3y" not in log.read_text()


def test_a_replay_reports_its_progress_itself_and_through_redis(environment):
    environment.send_files(build_photo_xml("p"), build_photo_xml("q"))
    [port] = find_free_ports(1)
    scrapes = []

    class ScrapingProgress(Progress):
        def add_task(self, *arguments, **counts):
            scrapes.append(scrape_metrics(f"http://127.0.0.1:{port}/metrics"))
            return super().add_task(*arguments, **counts)

    request = ReplayRequest(None, None, f"{environment.topics.captions}.replay")
    run.run_replay(
        environment.settings.model_copy(update={"metrics_port": port}),
        request,
        1,
        ScrapingProgress(disable=True),
        pytest.fail,
    )
    assert [(samples["replay_done", "reading"], samples["ready", "replay"]) for samples in scrapes] == [(0, 0), (2, 1)]
    stored_progress = RateCounters(environment.cluster.redis, environment.cluster.prefix).get_replay_progress()
    assert stored_progress == {request.topic: {"reading": [2, 2], "captioning": [2, 2]}}
