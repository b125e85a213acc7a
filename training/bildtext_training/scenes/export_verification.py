"""Verifies that a served model behaves like the trained one, against reference outputs that training writes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bildtext import arrays, samples
from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError, UnavailableError
from bildtext.models.interface import Captioner
from bildtext.models.repository import Manifest
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext.models.scenes.weights import Weights
from bildtext_training.datasets.examples import Example
from bildtext_training.scenes.decoder.train import TrainedDecoder

REFERENCE_OUTPUTS_FILE = "witness.npz"
"""Holds `samples`, the features of the sample photos; `cues`, decoder inputs; and by language, their sentences."""
_REFERENCE_PHOTO_COUNT = 50
_MIN_COSINE = 0.99
_MIN_MATCH_FRACTION = 0.9
"""Served weights are rounded to float16, which occasionally changes a close vote between two sentences."""


def write_reference_outputs(trained: TrainedDecoder, examples: Sequence[Example], run_directory: Path) -> None:
    """Save the trained model's features for the sample photos, and its sentences for the first 50 `examples`."""
    features = trained.compute_features(examples[:_REFERENCE_PHOTO_COUNT])
    texts = {
        language: _generate_texts(trained.build_generator(), features, language) for language in trained.vocabularies
    }
    sample_features = trained.compute_features([Example(path) for path in _list_sample_photos()])
    np.savez(
        run_directory / REFERENCE_OUTPUTS_FILE, allow_pickle=False, samples=sample_features, cues=features, **texts
    )


def verify_exported_files(run_directory: Path, decoder_directory: Path, captioner: Captioner) -> float:
    """Compare the version in `decoder_directory`, which `captioner` serves, with the run's reference outputs.

    Returns the fraction of identical sentences. Raises `BildtextError` if that is below 90%, if the encoder's features
    differ, or if the reference outputs cannot be read.
    """
    manifest = Manifest.from_directory(decoder_directory)
    generator = SentenceGenerator.from_weights(Weights.from_directory(decoder_directory), "cpu")
    try:
        expected = dict(np.load(run_directory / REFERENCE_OUTPUTS_FILE))
    except (OSError, ValueError) as error:
        raise BildtextError(f"{run_directory / REFERENCE_OUTPUTS_FILE} cannot be read: train again") from error
    sample_features = captioner.encode([path.read_bytes() for path in _list_sample_photos()])
    encoder_outputs = arrays.unpack_embeddings([manifest.build_decoder_input(features) for features in sample_features])
    served = manifest.select_visual_features(encoder_outputs)
    if served.shape != expected["samples"].shape or (served * expected["samples"]).sum(axis=1).min() < _MIN_COSINE:
        raise BildtextError(f"the served encoder's features differ from those that {manifest.model} was trained on")
    match_fraction = float(
        np.mean(
            [
                _generate_texts(generator, expected["cues"], language) == expected[language]
                for language in manifest.languages
            ]
        )
    )
    if match_fraction < _MIN_MATCH_FRACTION:
        raise BildtextError(
            f"the served decoder reproduces only {match_fraction:.0%} of the reference sentences of {manifest.model}"
        )
    return match_fraction


def verify_server(server: Captioner, reference: Captioner, languages: Sequence[str], timeout_seconds: float) -> None:
    """Block until `server` serves the model of `reference`, then compare their outputs for the sample photos.

    Raises `BildtextError` if the embeddings or scenes differ, or after `timeout_seconds`.
    """
    deadline = time.monotonic() + timeout_seconds
    model_id = reference.get_model_id()
    renditions = [path.read_bytes() for path in _list_sample_photos()]
    while time.monotonic() < deadline:
        with suppress(UnavailableError):
            if server.get_model_id() == model_id:
                server_features = server.encode(renditions)
                actual_embeddings, expected_embeddings = (
                    arrays.unpack_embeddings([features.embedding for features in batch])
                    for batch in (server_features, reference.encode(renditions))
                )
                # Both decode the server's features, because the encoders may run on different hardware.
                actual_texts, expected_texts = (
                    [
                        scene and scene.text
                        for language in languages
                        for scene in captioner.describe(server_features, language)
                    ]
                    for captioner in (server, reference)
                )
                min_cosine = (actual_embeddings * expected_embeddings).sum(axis=1).min()
                if min_cosine < _MIN_COSINE or actual_texts != expected_texts:
                    raise BildtextError(f"Triton serves {model_id}, but its outputs for the sample photos differ")
                return
        time.sleep(0.5)
    raise BildtextError(
        f"Triton has not loaded {model_id} within {timeout_seconds:.0f} s: does it poll this repository?"
    )


def _list_sample_photos() -> list[Path]:
    return sorted(samples.WIRE_DIRECTORY.glob("*.jpg"))


def _generate_texts(generator: SentenceGenerator, features: FloatArray, language: str) -> NDArray[np.str_]:
    """Return the decoder's sentence for each row of `features`, or "" where it has none."""
    sentences = generator.generate_sentences(features, language)
    return np.array([sentence.text if sentence else "" for sentence in sentences])
