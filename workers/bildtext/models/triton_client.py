"""The gRPC client for the captioner on a Triton server. Importing it loads no torch."""

import io
import queue
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import Any

import numpy as np
from PIL import Image
from pydantic import TypeAdapter
from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from bildtext import arrays
from bildtext.errors import BadInputError, BildtextError, UnavailableError
from bildtext.models.interface import Captioner, Features, Scene
from bildtext.models.repository import (
    BAD_INPUT_PREFIX,
    DECODER,
    ENCODER,
    TEXT_EMBEDDER,
    Manifest,
    get_triton_model_name,
    select_version,
)
from bildtext.tls import TlsConfig

type Request = tuple[int, Mapping[str, Any]]
"""A model version, and one row for each input tensor, by name."""

MAX_IN_FLIGHT = 64
"""Enough requests to fill the server's batches, and few enough that the last does not time out in its queue."""
REFRESH_SECONDS = 5
"""How long the served versions and their manifests are cached."""
_SCENE_ADAPTER: TypeAdapter[Scene | None] = TypeAdapter(Scene | None)


class _Client(InferenceServerClient):  # type: ignore[misc]
    """tritonclient's client without its finalizer, which raises if it runs after Python has unloaded gRPC."""

    def __del__(self) -> None:
        pass


class TritonCaptioner:
    """A `Captioner` that calls Triton at `url` (host:port). Connects on first use, in plain text unless `tls` is given.

    Each image is a request of its own: the server batches them across workers, and an invalid one fails alone.
    `model` selects a model other than the default. `version` pins one of its versions; without it, the newest encodes
    new images. `timeout` is in seconds per request. Calls raise `BildtextError` if `model` or `version` is not served.
    """

    def __init__(
        self,
        url: str,
        *,
        model: str | None = None,
        version: int | None = None,
        timeout: float = 60,
        tls: TlsConfig | None = None,
    ) -> None:
        self._url = url
        self._model = model
        self._version = version
        self._timeout = timeout
        # gRPC otherwise waits up to two minutes before it reconnects to a restarted server.
        channel_options = [("grpc.max_reconnect_backoff_ms", 1000), ("grpc.use_local_subchannel_pool", 1)]
        ca_file, certificate_file, key_file = tls.files if tls else (None, None, None)
        self._client = _Client(
            url,
            ssl=tls is not None,
            root_certificates=ca_file,
            certificate_chain=certificate_file,
            private_key=key_file,
            channel_args=channel_options,
        )
        self._close_client = weakref.finalize(self, self._client.close)
        self._manifests: dict[int, Manifest] = {}
        self._manifests_expire_at = 0.0

    def get_model_id(self) -> str:
        """Return the id of the model that encodes new images, such as "news@3f9c1a"."""
        manifests = self._get_served_manifests()
        return manifests[max(manifests)].model

    def encode(self, renditions: Sequence[bytes]) -> list[Features]:
        """Encode JPEG working renditions with the newest version. Raises `BadInputError` if one cannot be decoded."""
        if not renditions:
            return []
        version, manifest = max(self._get_served_manifests().items())
        requests = [(version, {"IMAGE": _build_string_tensor(rendition)}) for rendition in renditions]
        return [
            manifest.build_features(arrays.pack_embedding(result.as_numpy("EMBEDDING")[0]))
            for result in self._run_inference(ENCODER, requests)
        ]

    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        """Return a scene for each of `features` from the version that `select_version` gives it, or None."""
        if not features:
            return []
        manifests, language_tensor = self._get_served_manifests(), _build_string_tensor(language.encode())
        requests: dict[int, Request] = {}
        for row, image_features in enumerate(features):
            if (version := select_version(image_features, language, manifests)) is not None:
                [embedding] = arrays.unpack_embeddings([manifests[version].build_decoder_input(image_features)])
                requests[row] = version, {"EMBEDDING": embedding, "LANGUAGE": language_tensor}
        results = zip(requests, self._run_inference(DECODER, list(requests.values())), strict=True)
        scenes = {row: _SCENE_ADAPTER.validate_json(result.as_numpy("SCENE").item()) for row, result in results}
        return [scenes.get(row) for row in range(len(features))]

    def embed_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Embed `texts`, which must have no lone surrogates, in the space and the format of `Features.embedding`."""
        if not texts:
            return []
        version = max(self._get_served_manifests())
        requests = [(version, {"TEXT": _build_string_tensor(text.encode())}) for text in texts]
        results = self._run_inference(TEXT_EMBEDDER, requests)
        return [arrays.pack_embedding(result.as_numpy("EMBEDDING")[0]) for result in results]

    def check_health(self) -> None:
        """Send a test request to each of the three models. Raises `UnavailableError` if one does not respond.

        Triton's own readiness check passes even when a model's process has died.
        """
        self._manifests_expire_at = 0
        manifests = self._get_served_manifests()
        probe = ModelProbe(self, manifests[max(manifests)].languages[0])
        for component in (ENCODER, DECODER, TEXT_EMBEDDER):
            probe.send_test_request(component)

    def close(self) -> None:
        """Close the gRPC channel."""
        self._close_client()

    def _get_served_manifests(self) -> dict[int, Manifest]:
        """Return the manifests, by version, that all three models are ready at; an export reaches them one by one.

        Queries the server at most every `REFRESH_SECONDS`. Raises `UnavailableError` if no version is ready, and
        `BildtextError` if the pinned version is not among them.
        """
        if time.monotonic() >= self._manifests_expire_at:
            with self._translate_errors():
                ready = [self._fetch_ready_versions(component) for component in (DECODER, ENCODER, TEXT_EMBEDDER)]
            versions = sorted(map(int, set.intersection(*ready)))
            if not versions:
                raise UnavailableError(f"Triton at {self._url} has not loaded the captioner's models")
            if self._version is not None:
                if self._version not in versions:
                    served_versions = ", ".join(map(str, versions))
                    error_message = f"Triton at {self._url} serves no version {self._version}, only {served_versions}"
                    raise BildtextError(f"wrong setting model_version: {error_message}")
                versions = [self._version]
            empty_inputs = {"EMBEDDING": np.zeros(1, np.float32), "LANGUAGE": _build_string_tensor(b"")}
            results = self._run_inference(DECODER, [(version, empty_inputs) for version in versions])
            manifests = [Manifest.from_json(result.as_numpy("MANIFEST").item()) for result in results]
            self._manifests = dict(zip(versions, manifests, strict=True))
            self._manifests_expire_at = time.monotonic() + REFRESH_SECONDS
        return self._manifests

    def _fetch_ready_versions(self, component: str) -> set[str]:
        """Return the versions of `component` that Triton has loaded.

        Raises `BildtextError` if a ready server has never served the configured non-default model.
        """
        name = get_triton_model_name(component, self._model)
        try:
            return set(self._client.get_model_metadata(name, client_timeout=self._timeout).versions)
        except InferenceServerException:
            # Once the model has responded, its absence is an outage and not a wrong setting.
            if self._model and not self._manifests and self._client.is_server_ready(client_timeout=self._timeout):
                raise BildtextError(f"wrong setting model: Triton at {self._url} does not serve {name}") from None
            raise

    def _run_inference(self, component: str, requests: Sequence[Request]) -> list[Any]:
        """Send `requests` to `component`, `MAX_IN_FLIGHT` at a time, and block until all results are in, in order.

        Raises the first failure as `BadInputError` or `UnavailableError`.
        """
        results = []
        with self._translate_errors():
            for batch in batched(requests, MAX_IN_FLIGHT):
                for response_queue in [self._send_request(component, request) for request in batch]:
                    result, error = response_queue.get()
                    if error is not None:
                        raise error
                    results.append(result)
        return results

    def _send_request(self, component: str, request: Request) -> queue.SimpleQueue[tuple[Any, Any]]:
        """Start `request` without blocking, and return a queue that will receive its (result, error) pair."""
        version, rows = request
        inputs = [
            InferInput(name, [1, len(row)], np_to_triton_dtype(row.dtype)).set_data_from_numpy(row[None])
            for name, row in rows.items()
        ]
        response_queue: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()
        self._client.async_infer(
            get_triton_model_name(component, self._model),
            inputs,
            lambda result, error: response_queue.put((result, error)),
            model_version=str(version),
            client_timeout=self._timeout,
        )
        return response_queue

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Re-raise a model's rejection of its input as `BadInputError`, and other Triton errors as `UnavailableError`.

        The latter may succeed on a retry, and also invalidate the cached manifests.
        """
        try:
            yield
        except InferenceServerException as error:
            if error.message().startswith(BAD_INPUT_PREFIX):
                raise BadInputError(error.message().removeprefix(BAD_INPUT_PREFIX)) from error
            self._manifests_expire_at = 0
            raise UnavailableError(f"Triton at {self._url} does not answer: {error.message()}") from error


class ModelProbe:
    """Sends minimal requests through `captioner` to check that each of its three models responds."""

    def __init__(self, captioner: Captioner, language: str) -> None:
        self._captioner = captioner
        self._language = language
        self._blank_features: list[Features] = []

    @property
    def model_id(self) -> str | None:
        """The model that answered the last test request to the encoder, or None before the first."""
        return self._blank_features[0].model if self._blank_features else None

    def send_test_request(self, component: str) -> None:
        """Call the "encoder", "decoder" or "text_embedder" once, and block. Raises `UnavailableError` if it fails.

        The decoder's input is the result of the last request to the encoder, so send that one first.
        """
        if component == ENCODER:
            blank_image = io.BytesIO()
            Image.new("RGB", (8, 8)).save(blank_image, "JPEG")
            self._blank_features = self._captioner.encode([blank_image.getvalue()])
        elif component == DECODER:
            self._captioner.describe(self._blank_features, self._language)
        else:
            self._captioner.embed_texts([""])


def _build_string_tensor(value: bytes) -> Any:
    """Return a one-element object array, Triton's representation of a BYTES row."""
    return np.array([value], dtype=object)
