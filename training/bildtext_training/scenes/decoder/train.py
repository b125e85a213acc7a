"""Trains an experiment's decoder, or loads it from the run directory if it is already trained."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save_file
from threadpoolctl import threadpool_limits

from bildtext.arrays import FloatArray
from bildtext.models.decoders.base import Decoder
from bildtext.models.decoders.config import DecoderConfig, SearchConfig
from bildtext.models.decoders.factory import build_decoder
from bildtext.models.decoders.vocabulary import Vocabulary
from bildtext.models.decoders.word_detectors import DetectorGuidedDecoder
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext_training.datasets.examples import Example, Splits
from bildtext_training.scenes.data.features import ComputeConfig, compute_visual_features
from bildtext_training.scenes.data.training_set import TrainingSet, build_training_set
from bildtext_training.scenes.data.word_vectors import build_word_vectors
from bildtext_training.scenes.decoder.cider_finetune import fine_tune_decoder
from bildtext_training.scenes.decoder.fit import fit_decoder
from bildtext_training.scenes.decoder.sentiment import ToneDecoder, build_tone_decoder
from bildtext_training.scenes.decoder.word_detectors import fit_word_detectors
from bildtext_training.scenes.experiment import Experiment, ToneConfig

DEV_LOSSES_FILE = "dev-losses.json"
_FINGERPRINT_FIELDS = {"seed", "decoder", "textual_cues", "schedule"}
"""The experiment fields that, with the training sets, determine the fitted weights."""


@dataclass(frozen=True, slots=True)
class TrainedDecoder:
    """A trained decoder, with what is needed to run it."""

    experiment: Experiment
    decoder: Decoder
    vocabularies: dict[str, Vocabulary]
    compute_config: ComputeConfig

    def build_generator(self, search_config: SearchConfig | None = None) -> SentenceGenerator:
        """Return a generator for the decoder; `search_config` defaults to the experiment's."""
        search_config = search_config or self.experiment.search
        return SentenceGenerator(self.decoder, self.vocabularies, search_config, self.compute_config.device)

    def strip_detectors(self) -> Self:
        """Return a copy whose decoder has no word detectors, or `self` if it has none."""
        return replace(self, decoder=self.decoder.decoder) if isinstance(self.decoder, DetectorGuidedDecoder) else self

    def compute_features(self, examples: Sequence[Example]) -> FloatArray:
        """Return the decoder's float32 input for each of `examples` that has an image."""
        return _compute_features(examples, self.experiment, self.compute_config).astype("float32", copy=False)


def train_decoder(
    experiment: Experiment, data_directory: Path, splits: Splits, run_directory: Path, compute_config: ComputeConfig
) -> TrainedDecoder:
    """Fit the decoder of `experiment` on `splits`, then fine-tune it and add word detectors if those are configured.

    The fitted and the fine-tuned weights are cached in `run_directory` under a hash of all that determines them, so a
    finished stage is skipped and a stale file is never loaded.
    """
    run_directory.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(compute_config.threads)
    schedule, seed, device = experiment.schedule, experiment.seed, compute_config.device
    examples = [example for example in splits["train"] if example.image_path or any(schedule.text_only_fractions)]
    features = _compute_features(examples, experiment, compute_config)
    with threadpool_limits(compute_config.threads):
        training_sets = {
            language: build_training_set(examples, features, language, experiment) for language in experiment.vocabulary
        }
        vocabularies = {language: training_set.vocabulary for language, training_set in training_sets.items()}
        fingerprint = hashlib.sha256(experiment.model_dump_json(include=_FINGERPRINT_FIELDS).encode())
        for training_set in training_sets.values():
            fingerprint.update(repr(training_set.captions).encode())
        fingerprint.update(features.data)
        torch.manual_seed(seed)
        vocabulary_sizes = {language: len(vocabulary) for language, vocabulary in vocabularies.items()}
        decoder = build_experiment_decoder(experiment.decoder, features.shape[1], vocabulary_sizes)
        weights_path = run_directory / f"fitted-{fingerprint.hexdigest()[:12]}.safetensors"
        if not weights_path.exists():
            _init_word_vectors(decoder, training_sets, experiment, data_directory)
            dev_sets = {}
            if schedule.patience:
                dev_sets = _build_dev_sets(splits["dev"], vocabularies, experiment, compute_config)
            checkpoint_path = weights_path.with_suffix(".checkpoint")
            dev_losses = fit_decoder(
                decoder, training_sets, dev_sets, schedule, seed=seed, device=device, checkpoint_path=checkpoint_path
            )
            (run_directory / DEV_LOSSES_FILE).write_text(json.dumps(dev_losses))
            _save_decoder(decoder, weights_path)
            checkpoint_path.unlink()
        decoder.load_state_dict(load_file(weights_path))
        if experiment.reward:
            fingerprint.update(experiment.reward.model_dump_json().encode())
            weights_path = run_directory / f"rewarded-{fingerprint.hexdigest()[:12]}.safetensors"
            if not weights_path.exists():
                fine_tune_decoder(decoder, training_sets, experiment.reward, seed, device)
                _save_decoder(decoder, weights_path)
            decoder.load_state_dict(load_file(weights_path))
        if experiment.guide:
            decoder = fit_word_detectors(decoder, experiment.guide, training_sets)
    return TrainedDecoder(experiment, decoder.eval(), vocabularies, compute_config)


def build_experiment_decoder(
    config: DecoderConfig | ToneConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]
) -> Decoder:
    """Return a randomly initialized decoder of any kind, including the tone decoders, which cannot be served."""
    if isinstance(config, ToneConfig):
        return build_tone_decoder(config, dimensions, vocabulary_sizes)
    return build_decoder(config, dimensions, vocabulary_sizes)


def _compute_features(examples: Sequence[Example], experiment: Experiment, compute_config: ComputeConfig) -> FloatArray:
    """Return the experiment's visual features for each of `examples` that has an image."""
    image_paths = [example.image_path for example in examples if example.image_path]
    return compute_visual_features(image_paths, experiment.visual_cues, experiment.backbone, compute_config)


def _init_word_vectors(
    decoder: Decoder, training_sets: Mapping[str, TrainingSet], experiment: Experiment, data_directory: Path
) -> None:
    """Copy the experiment's word vectors into the decoder's embeddings, and give a tone decoder its vocabulary.

    A word without a vector, and any dimensions beyond the vectors' own, keep their random values.
    """
    for language, training_set in training_sets.items():
        vocabulary = training_set.vocabulary
        if isinstance(decoder, ToneDecoder):
            decoder.set_vocabulary(language, vocabulary.tokens)
        if config := experiment.textual_cues:
            captions = [token_ids for _, token_ids in training_set.captions]
            vectors = torch.from_numpy(
                build_word_vectors(config, data_directory, language, vocabulary, captions, experiment.seed)
            )
            embeddings, has_vector = decoder.words[language].data, vectors.any(1)
            embeddings[has_vector, : config.dimensions] = vectors[has_vector] * embeddings.std()


def _build_dev_sets(
    examples: Sequence[Example],
    vocabularies: Mapping[str, Vocabulary],
    experiment: Experiment,
    compute_config: ComputeConfig,
) -> dict[str, TrainingSet]:
    """Encode the `examples` that have an image with the training `vocabularies`; omit a language without captions."""
    image_examples = [example for example in examples if example.image_path]
    features = _compute_features(image_examples, experiment, compute_config)
    dev_sets = {
        language: build_training_set(image_examples, features, language, experiment, vocabulary)
        for language, vocabulary in vocabularies.items()
    }
    return {language: dev_set for language, dev_set in dev_sets.items() if dev_set.captions}


def _save_decoder(decoder: Decoder, path: Path) -> None:
    """Write the decoder's tensors to `path` atomically."""
    save_file(decoder.state_dict(), temp_path := path.with_suffix(".partial"))
    temp_path.replace(path)
