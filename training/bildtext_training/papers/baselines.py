"""Trains the papers' decoders where they are missing, and scores them without the phrasebook as a fallback."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from rich.console import Console

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.encoders.encoder import FeatureExtractor, load_feature_extractor
from bildtext.models.encoders.siglip import ImageTower
from bildtext.models.fusion import SHARED_BACKBONE
from bildtext.models.repository import Backbone
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext_training.datasets.examples import Example
from bildtext_training.datasets.reading import read_splits
from bildtext_training.scenes.data.features import ComputeConfig, read_pixels, track_progress
from bildtext_training.scenes.data.tokenization import PlainTokenizer
from bildtext_training.scenes.decoder.train import TrainedDecoder, train_decoder
from bildtext_training.scenes.evaluation.scores import compute_scores
from bildtext_training.scenes.experiment import EXPERIMENTS_DIRECTORY, Experiment

LANGUAGE = "en"
_BATCH_SIZE = 50
_TIMED_PHOTO_COUNT = 8


@dataclass(frozen=True, slots=True)
class Trial:
    """A trained decoder, and the images that it is scored on."""

    trained: TrainedDecoder
    run_directory: Path
    image_paths: list[Path]
    features: FloatArray
    references: list[list[str]]
    """Each image's reference captions, tokenized like the decoder's training captions."""

    def generate_sentences(
        self, features: FloatArray | None = None, generator: SentenceGenerator | None = None
    ) -> list[str]:
        """Return a lower-cased sentence for each row of `features`, or "" where the content filter rejects all.

        `features` and `generator` default to the trial's own.
        """
        features = self.features if features is None else features
        generator = generator or self.trained.build_generator()
        return [
            sentence.text.removesuffix(".").lower() if sentence else ""
            for start in track_progress(range(0, len(features), _BATCH_SIZE), f"Describing {len(features)} photos")
            for sentence in generator.generate_sentences(features[start : start + _BATCH_SIZE], LANGUAGE)
        ]

    def evaluate_decoder(self) -> tuple[list[str], dict[str, Any]]:
        """Return a sentence for each image, and their metrics. `seconds_per_caption` includes the backbones."""
        experiment, compute_config = self.trained.experiment, self.trained.compute_config
        start_time = _read_clock(compute_config)
        sentences = self.generate_sentences()
        seconds = (_read_clock(compute_config) - start_time) / len(sentences)
        timed_paths = tuple(self.image_paths[:_TIMED_PHOTO_COUNT])
        feature_config = experiment.visual_cues
        seconds += sum(
            _measure_backbone_seconds(name, experiment.backbone, feature_config.grid, compute_config, timed_paths)
            for name in feature_config.backbones
        )
        metrics = compute_scores(sentences, self.references) | {"seconds_per_caption": round(seconds, 3)}
        if experiment.guide:
            unguided_sentences = self.generate_sentences(generator=self.trained.strip_detectors().build_generator())
            metrics["without_detectors"] = compute_scores(unguided_sentences, self.references)
        return sentences, metrics


@dataclass(frozen=True, slots=True)
class Study:
    """The directories, split and hardware that the trials of one evaluation share."""

    data_directory: Path
    runs_directory: Path
    """Holds a run directory for each experiment and seed."""
    split: str = "test"
    compute_config: ComputeConfig = field(default_factory=ComputeConfig)
    experiments_directory: Path = EXPERIMENTS_DIRECTORY

    def prepare_trial(self, name: str, seed: int | None = None) -> Trial:
        """Train or load the decoder of the experiment `name`, with `seed` if given, and pair it with the split.

        Raises `BildtextError` if the split has no photo with English captions.
        """
        experiment = Experiment.from_file(self.experiments_directory / f"{name}.toml")
        if seed is not None:
            experiment = experiment.model_copy(update={"seed": seed})
        run_directory = self.runs_directory / f"{name}-seed{experiment.seed}"
        Console(stderr=True).print(f"{name}, seed {experiment.seed}, in {run_directory}", markup=False, highlight=False)
        splits = read_splits(self.data_directory, experiment.data, run_directory / "pictures")
        examples = [example for example in splits[self.split] if example.image_path and LANGUAGE in example.captions]
        if not examples:
            raise BildtextError(f"the {self.split} split has no photo with English captions")
        trained = train_decoder(experiment, self.data_directory, splits, run_directory, self.compute_config)
        image_paths = [example.image_path for example in examples if example.image_path]
        references = _normalize_references(examples, experiment)
        return Trial(trained, run_directory, image_paths, trained.compute_features(examples), references)


def _normalize_references(examples: Sequence[Example], experiment: Experiment) -> list[list[str]]:
    """Return each example's English captions as the space-separated tokens of the experiment's plain tokenizer."""
    tokenizer = PlainTokenizer(terse=experiment.wording == "terse")
    return [
        [" ".join(tokenizer.tokenize_caption(caption)) for caption in example.captions[LANGUAGE]]
        for example in examples
    ]


def _read_clock(compute_config: ComputeConfig) -> float:
    """Return the process's CPU time, which other processes do not inflate, or the wall-clock time on a GPU."""
    return time.process_time() if compute_config.device == "cpu" else time.perf_counter()


@cache
def _measure_backbone_seconds(
    name: str, shared_backbone: Backbone, grid: bool, compute_config: ComputeConfig, image_paths: tuple[Path, ...]
) -> float:
    """Return the seconds per image that the backbone `name` takes after a warm-up; scoring uses cached features."""
    extractor: FeatureExtractor
    if name == SHARED_BACKBONE and not grid:
        extractor = ImageTower(shared_backbone, compute_config.device, compute_config.threads)
    else:
        extractor = load_feature_extractor(name, shared_backbone, compute_config.device, grid=grid)
    images = [read_pixels(path) for path in image_paths]
    extractor(images)
    start_time = _read_clock(compute_config)
    extractor(images)
    return (_read_clock(compute_config) - start_time) / len(images)
