"""Trains a scene model from an experiment file, into a run directory that `export_run` can export."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bildtext.errors import BildtextError
from bildtext.models.decoders.vocabulary import SPECIAL_TOKENS
from bildtext.models.repository import MANIFEST_FILE, Manifest
from bildtext.models.scenes.weights import ModelConfig, Weights, compute_fingerprint
from bildtext_training.datasets.reading import read_splits
from bildtext_training.scenes.data.features import ComputeConfig, compute_image_embeddings, compute_text_embeddings
from bildtext_training.scenes.data.news_photos import read_labels
from bildtext_training.scenes.decoder.reranker import fit_reranker
from bildtext_training.scenes.decoder.train import train_decoder
from bildtext_training.scenes.experiment import DEFAULT_EXPERIMENT_FILE, Experiment, ToneConfig
from bildtext_training.scenes.export_verification import write_reference_outputs
from bildtext_training.scenes.phrasebook.adaptation import adapt_probes
from bildtext_training.scenes.phrasebook.phrase_files import read_phrases
from bildtext_training.scenes.phrasebook.router import fit_router

EXPERIMENT_FILE = "experiment.toml"
_LOGIT_SCALE = np.float32(100)
"""Converts cosine similarities to logits, about as in the backbone's own training."""


def train_scene_model(
    data_directory: Path,
    run_directory: Path,
    experiment_path: Path = DEFAULT_EXPERIMENT_FILE,
    *,
    threads: int = 1,
    device: str = "",
) -> Manifest:
    """Train decoder, phrasebook and router on the training split, write them to `run_directory`, return the manifest.

    The same experiment, threads and kind of CPU give the same weights. A second run into the same directory resumes
    after the last complete epoch. It reuses a finished decoder whose inputs are unchanged, so that edits to the
    phrasebook or the thresholds take seconds. Raises `BildtextError` for an invalid experiment or a tone decoder.
    """
    experiment = Experiment.from_file(experiment_path)
    if isinstance(experiment.decoder, ToneConfig):
        raise BildtextError("the wire is neutral, so a tone model is never served: `bildtext evaluate tone` trains it")
    backbone, compute_config = experiment.backbone, ComputeConfig.from_options(device, threads)
    phrases, probe_texts = read_phrases(experiment.phrases and experiment_path.parent / experiment.phrases)
    splits = read_splits(data_directory, experiment.data, run_directory / "pictures")
    examples = splits["train"]
    image_paths = [example.image_path for example in examples if example.image_path]
    embeddings = compute_image_embeddings(image_paths, backbone, threads, device)
    labels = read_labels(data_directory) if experiment.adaptation else []
    label_embeddings = compute_image_embeddings([label.photo.image_path for label in labels], backbone, threads, device)
    probes = _LOGIT_SCALE * compute_text_embeddings(probe_texts, backbone, threads)
    probe_biases = np.zeros(len(probe_texts), np.float32)
    trained = train_decoder(experiment, data_directory, splits, run_directory, compute_config)
    with threadpool_limits(threads):
        router_tensors = fit_router(examples[: len(image_paths)], embeddings, labels, label_embeddings, experiment.seed)
        reranked_languages = list(experiment.vocabulary) if experiment.search.expectation else []
        reranker_phrases, reranker_tensors = fit_reranker(examples, embeddings, reranked_languages)
        if experiment.adaptation:
            probes, probe_biases = adapt_probes(
                phrases, probes, labels, label_embeddings, embeddings[::20], experiment.adaptation
            )
    config = ModelConfig(
        decoder=experiment.decoder,
        search=experiment.search,
        choice=experiment.choice,
        words={
            language: vocabulary.tokens[len(SPECIAL_TOKENS) :] for language, vocabulary in trained.vocabularies.items()
        },
        phrases=phrases,
        expected=reranker_phrases,
        guide=experiment.guide,
    )
    decoder_tensors = {name: np.asarray(tensor) for name, tensor in trained.decoder.state_dict().items()}
    router_tensors |= reranker_tensors | {"probes": probes, "probe_biases": probe_biases}
    Weights(config, decoder_tensors, router_tensors).write_files(run_directory)
    manifest = Manifest(
        model=f"{experiment.name}@{compute_fingerprint(run_directory)}",
        languages=tuple(experiment.vocabulary),
        backbone=backbone,
        cues=experiment.visual_cues,
    )
    image_examples = [example for example in (*splits["dev"], *examples) if example.image_path]
    write_reference_outputs(trained, image_examples, run_directory)
    (run_directory / MANIFEST_FILE).write_bytes(manifest.to_json())
    (run_directory / EXPERIMENT_FILE).write_bytes(experiment_path.read_bytes())
    return manifest
