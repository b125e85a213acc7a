"""Tracks whether the models respond. Triton reports ready even when a model's process has died."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from threading import get_ident
from time import monotonic
from typing import override

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bildtext.errors import UnavailableError
from bildtext.models.interface import Captioner, Features, Scene
from bildtext.models.triton_client import ModelProbe
from bildtext.monitoring import metrics
from bildtext.stream.worker.poller import Poller

_POLL_INTERVAL_SECONDS = 10
_IDLE_SECONDS = 30
_POLL_TIMEOUT_SECONDS = 45


class MonitoredCaptioner(Collector):
    """Wraps a `Captioner`, times its calls and tracks each model's health.

    A successful call counts as a health check, so only an idle model gets a test request.
    """

    def __init__(self, captioner: Captioner, language: str = "de") -> None:
        self._captioner = captioner
        self._last_success_times = dict.fromkeys(metrics.MODELS, -inf)
        self._last_failures = dict.fromkeys(metrics.MODELS, (-inf, ""))
        self.waiting_thread_ids: set[int] = set()
        """The threads that are in a call to a model."""
        self._probe = ModelProbe(captioner, language)
        self._poller = Poller(
            "the models",
            self.probe_idle_models,
            interval_seconds=_POLL_INTERVAL_SECONDS,
            timeout_seconds=_POLL_TIMEOUT_SECONDS,
        )

    def start(self) -> None:
        """Start probing idle models in a background thread."""
        self._poller.start()

    @property
    def error_message(self) -> str:
        """The last probe's error, or else that of a call that failed in the last 10 s, or "" if healthy.

        A model can pass the probe and still fail on real images, so a passed probe does not clear a call's error.
        """
        recent_errors = (
            error_message
            for failure_time, error_message in self._last_failures.values()
            if monotonic() - failure_time < _POLL_INTERVAL_SECONDS
        )
        return self._poller.error_message or next(recent_errors, "")

    @override
    def collect(self) -> Iterator[Metric]:
        """Yield `bildtext_model_info`, which has no sample while the probe fails."""
        info = GaugeMetricFamily("bildtext_model_info", "The model that encodes new images.", labels=["model"])
        if model_id := self._poller.response:
            info.add_metric([model_id], 1)
        yield info

    def get_model_id(self) -> str:
        """Return the id of the model that encodes new images."""
        with self._mark_thread_waiting():
            return self._captioner.get_model_id()

    def encode(self, renditions: Sequence[bytes]) -> list[Features]:
        """Call the wrapped captioner's `encode`, and record the duration or the failure."""
        with self._monitor_call("encoder"):
            return self._captioner.encode(renditions)

    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        """Call the wrapped captioner's `describe`, and record the duration or the failure."""
        with self._monitor_call("decoder"):
            return self._captioner.describe(features, language)

    def embed_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Call the wrapped captioner's `embed_texts`, and record the duration or the failure."""
        with self._monitor_call("text_embedder"):
            return self._captioner.embed_texts(texts)

    def probe_idle_models(self) -> str:
        """Send a test request to each model without a successful call in the last 30 s, and return the model id.

        Blocks, and raises `UnavailableError` if a model does not respond.
        """
        model_id = self._captioner.get_model_id()
        if self._probe.model_id != model_id:  # the decoder's test input must come from the current model
            self._last_success_times["encoder"] = -inf
        for model in metrics.MODELS:
            if monotonic() - self._last_success_times[model] > _IDLE_SECONDS:
                self._probe.send_test_request(model)
                self._last_success_times[model] = monotonic()
        return model_id

    @contextmanager
    def _mark_thread_waiting(self) -> Iterator[None]:
        """Keep the calling thread in `waiting_thread_ids` while the context is open."""
        self.waiting_thread_ids.add(get_ident())
        try:
            yield
        finally:
            self.waiting_thread_ids.discard(get_ident())

    @contextmanager
    def _monitor_call(self, model: str) -> Iterator[None]:
        """Record the block's duration as a success of `model`. On `UnavailableError`, record it and trigger a probe."""
        start_time = monotonic()
        try:
            with self._mark_thread_waiting():
                yield
        except UnavailableError as error:
            self._last_success_times[model], self._last_failures[model] = -inf, (monotonic(), str(error))
            self._poller.request_poll()
            raise
        self._last_success_times[model], self._last_failures[model] = monotonic(), (-inf, "")
        metrics.INFERENCE_SECONDS.labels(model).observe(monotonic() - start_time)
