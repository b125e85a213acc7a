"""Readiness follows real inference and real progress. The tests set a fake monotonic clock."""

from threading import Event
from types import SimpleNamespace

import pytest

from bildtext.errors import BildtextError, UnavailableError
from bildtext.local.service import find_free_ports
from bildtext.models.interface import Features
from bildtext.monitoring import endpoint
from bildtext.settings import Settings
from bildtext.stream.kafka.topics import Topics
from bildtext.stream.worker import health, model_health, poller
from support.scraping import request_probe, scrape_metrics
from support.servers import wait_until


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    for module in (endpoint, model_health, poller, health):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    return clock


class FakeCaptioner:
    """Records its calls, and returns a model id even while `failing_model` raises, as Triton does."""

    def __init__(self):
        self.calls, self.failing_model = [], None

    def get_model_id(self):
        return "news@1"

    def encode(self, renditions):
        return self._record_call("encoder", [Features(model="news@1", embedding=b"")])

    def describe(self, features, language):
        return self._record_call("decoder", [None])

    def embed_texts(self, texts):
        return self._record_call("text_embedder", [b""])

    def _record_call(self, model, response):
        self.calls.append(model)
        if model == self.failing_model:
            raise UnavailableError(f"the {model} is unavailable")
        return response


def test_only_idle_models_get_a_test_request(clock):
    monitored = model_health.MonitoredCaptioner(captioner := FakeCaptioner())
    monitored.probe_idle_models()
    monitored.probe_idle_models()
    assert captioner.calls == ["encoder", "decoder", "text_embedder"]
    clock.now += 60
    monitored.describe(monitored.encode([b"a real photo"]), "de")
    captioner.calls.clear()
    monitored.probe_idle_models()
    assert captioner.calls == ["text_embedder"]


def test_a_failing_model_is_reported_until_it_responds_again(clock):
    monitored = model_health.MonitoredCaptioner(captioner := FakeCaptioner())
    assert monitored.error_message
    monitored.start()
    wait_until(lambda: not monitored.error_message)
    captioner.failing_model = "decoder"
    with pytest.raises(UnavailableError):
        monitored.describe([], "de")
    wait_until(lambda: [family.samples for family in monitored.collect()] == [[]])
    clock.now += 20
    assert monitored.error_message == "the decoder is unavailable"
    captioner.failing_model = None
    wait_until(lambda: not monitored.error_message)


def test_a_passed_probe_does_not_clear_the_error_of_a_real_call(clock):
    monitored = model_health.MonitoredCaptioner(captioner := FakeCaptioner())
    captioner.failing_model = "decoder"
    with pytest.raises(UnavailableError):
        monitored.describe([], "de")
    captioner.failing_model = None
    monitored.start()
    wait_until(lambda: next(monitored.collect()).samples)
    assert monitored.error_message == "the decoder is unavailable"
    monitored.describe([], "de")
    assert not monitored.error_message


def test_a_poll_that_times_out_invalidates_the_response(clock):
    poll_started, may_return = Event(), Event()
    kafka_poller = poller.Poller("Kafka", lambda: poll_started.set() or may_return.wait(), interval_seconds=1000)
    may_return.set()
    poll_done = kafka_poller.request_poll()
    kafka_poller.start()
    assert poll_done.wait(30) and kafka_poller.response
    may_return.clear(), poll_started.clear()
    poll_done = kafka_poller.request_poll()
    assert poll_started.wait(30)
    clock.now += 20
    assert (kafka_poller.response, kafka_poller.error_message) == (None, "no answer from Kafka")
    may_return.set()
    assert poll_done.wait(30) and kafka_poller.response


@pytest.mark.parametrize(
    ("is_busy", "stalled_seconds", "pending_partition", "is_ready", "is_alive"),
    [
        pytest.param(False, 9000, None, True, True, id="idle with nothing to do"),
        pytest.param(False, 9000, 1, True, True, id="idle beside another worker's backlog"),
        pytest.param(True, 5, 0, True, True, id="processing a backlog"),
        pytest.param(True, 100, 0, False, True, id="a slow batch"),
        pytest.param(True, 700, None, False, False, id="a batch that hangs"),
        pytest.param(False, 9000, 0, False, False, id="idle beside its own backlog"),
    ],
)
def test_worker_readiness_and_liveness_follow_its_progress(
    clock, monkeypatch, is_busy, stalled_seconds, pending_partition, is_ready, is_alive
):
    feed_collector = SimpleNamespace(error_message="", get_head_times=lambda: {("wire.photos", pending_partition): 0})
    monkeypatch.setattr(health, "FeedCollector", lambda _: feed_collector)
    cluster = SimpleNamespace(settings=Settings(), topics=Topics.from_settings(Settings()))
    worker = health.WorkerHealth(cluster, SimpleNamespace(error_message=""))
    worker.runners["photo"] = SimpleNamespace(is_busy=is_busy, stalled_seconds=stalled_seconds, retry_reason="")
    worker.assigned_partitions, worker.index_error = {("wire.photos", 0)}, ""
    assert (not worker.get_readiness_errors(), not worker.get_liveness_errors()) == (is_ready, is_alive)


def test_a_loop_that_fails_is_not_ready_and_one_that_stops_is_not_alive(clock):
    [port] = find_free_ports(1)
    url, heartbeat = f"http://127.0.0.1:{port}/metrics", endpoint.Heartbeat("ingest", 600)
    with endpoint.serve_endpoint(
        Settings(metrics_port=port),
        "ingest",
        heartbeat.get_readiness_errors,
        liveness_check=heartbeat.get_liveness_errors,
    ):
        heartbeat.record_progress("cannot reach redis://me:hunter2@cache")
        assert request_probe(url, "/ready") == (503, "cannot reach redis://***@cache")
        assert (request_probe(url, "/alive")[0], scrape_metrics(url)["ready", "ingest"]) == (200, 0)
        heartbeat.record_progress()
        assert (request_probe(url, "/ready")[0], scrape_metrics(url)["ready", "ingest"]) == (200, 1)
        clock.now += 601
        assert request_probe(url, "/alive") == (503, "ingest has made no progress for 601 s")


def test_a_port_in_use_stops_a_worker_but_not_a_replay(caplog):
    settings = Settings(metrics_port=find_free_ports(1)[0])
    with endpoint.serve_endpoint(settings, "worker", list):
        with endpoint.serve_endpoint(settings, "replay", list):
            assert "serves no metrics" in caplog.text
        with pytest.raises(BildtextError, match="metrics_port"), endpoint.serve_endpoint(settings, "worker", list):
            pass
