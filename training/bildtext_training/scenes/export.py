"""Writes a training run into a Triton model repository, as a new numbered version."""

import re
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from bildtext.errors import BildtextError
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import (
    DECODER,
    ENCODER,
    ENSEMBLE,
    MANIFEST_FILE,
    MODEL_NAME_PATTERN,
    TEXT_EMBEDDER,
    Manifest,
    get_default_repository,
    get_triton_model_name,
)
from bildtext.models.scenes.weights import WEIGHT_FILES, Weights, compute_fingerprint
from bildtext_training.scenes.experiment import Experiment
from bildtext_training.scenes.export_verification import verify_exported_files
from bildtext_training.scenes.train import EXPERIMENT_FILE

MODEL_CARD_FILE = "MODEL_CARD.md"
_PRESS_PHOTOS_ROW = (
    "| press photos of the Oklahoma City Free Press, model-labelled, without their captions "
    "| adjusting the phrasebook, the head count and the choice of who words a picture | © the publisher |\n"
)
_GLOVE_ROW = "| GloVe (Pennington, Socher and Manning 2014) | textual cues | PDDL |\n"
_IMAGENET_TERMS = "see its page on the model hub; ImageNet's photos are for research and education"
_RESEARCH_ONLY_NOTICE = (
    "\n**These weights rest on data for research and education.** Commercial use needs a model trained on other data.\n"
)
_COMPONENT_NAME = re.compile(rf'(?<=name: ")(?:{ENCODER}|{DECODER}|{TEXT_EMBEDDER}|{ENSEMBLE})(?=")')
_PYCACHE_PLACEHOLDER = (
    "This file keeps Python from making a folder of this name. Triton's Python backend ignores\n"
    "PYTHONDONTWRITEBYTECODE, and Triton reloads a model whose folder has changed.\n"
)
# The decoder is last, because an in-process captioner takes its directory to mean that the version is complete.
_BACKEND_CLASSES = {ENCODER: "ServedEncoder", TEXT_EMBEDDER: "ServedTextEmbedder", DECODER: "ServedDecoder"}


def export_run(run_directory: Path, repository: Path, model: str | None = None) -> int:
    """Add the model in `run_directory` to `repository`, creating that if needed, and return its version number.

    `model` names a model other than the default. The version is staged and verified against the trained model first.
    Then each of its directories is moved in atomically, so a Triton that polls the repository never loads a partial
    one. Raises `BildtextError` if the run is incomplete or modified, `model` is invalid, or the verification fails.
    """
    manifest = Manifest.from_directory(run_directory)
    weights = Weights.from_directory(run_directory)
    if not manifest.model.endswith(compute_fingerprint(run_directory)):
        raise BildtextError(f"the weights in {run_directory} are not those of {manifest.model}: train again")
    if model is not None and not re.fullmatch(MODEL_NAME_PATTERN, model):
        raise BildtextError(f"{model!r} is not a valid model name: use up to 40 lower-case letters, digits and hyphens")
    existing_names = [
        path.name
        for component in _BACKEND_CLASSES
        for path in (repository / get_triton_model_name(component, model)).glob("*")
    ]
    version = str(max(map(int, filter(str.isdecimal, existing_names)), default=0) + 1)
    repository.mkdir(parents=True, exist_ok=True)
    # Staged beside the repository, because Triton treats every directory inside it as a model.
    with tempfile.TemporaryDirectory(dir=repository.resolve().parent, prefix=".export-") as temp_directory:
        staging_directory = Path(temp_directory)
        _stage_version(run_directory, staging_directory, model, version)
        decoder_directory = staging_directory / get_triton_model_name(DECODER, model) / version
        captioner = InProcessCaptioner(staging_directory, model=model)
        match_fraction = verify_exported_files(run_directory, decoder_directory, captioner)
        experiment = Experiment.from_file(run_directory / EXPERIMENT_FILE)
        model_card = _render_model_card(manifest, weights, experiment, match_fraction)
        (decoder_directory / MODEL_CARD_FILE).write_text(model_card, encoding="utf-8")
        for component in (*_BACKEND_CLASSES, ENSEMBLE):
            name = get_triton_model_name(component, model)
            if not (repository / name).exists():
                (staging_directory / name).rename(repository / name)
            elif component != ENSEMBLE:
                (staging_directory / name / version).rename(repository / name / version)
    return int(version)


def _stage_version(run_directory: Path, staging_directory: Path, model: str | None, version: str) -> None:
    """Write a repository that holds only the new `version`, with the Triton configuration of the shipped one."""
    for component, class_name in _BACKEND_CLASSES.items():
        directory = staging_directory / get_triton_model_name(component, model) / version
        directory.mkdir(parents=True)
        (directory / "model.py").write_text(
            f"from bildtext.models.triton_backend import {class_name}\n\nTritonPythonModel = {class_name}\n"
        )
        (directory / "__pycache__").write_text(_PYCACHE_PLACEHOLDER)
        for name in (MANIFEST_FILE, *WEIGHT_FILES, EXPERIMENT_FILE) if component == DECODER else (MANIFEST_FILE,):
            shutil.copyfile(run_directory / name, directory / name)
    shipped_repository = get_default_repository()
    ensemble_directory = staging_directory / get_triton_model_name(ENSEMBLE, model)
    shutil.copytree(shipped_repository / ENSEMBLE / "1", ensemble_directory / "1")
    # Only the default model gets the files under configs/, which give it several instances on each GPU.
    config_pattern = "*.pbtxt" if model else "**/*.pbtxt"
    for component in (*_BACKEND_CLASSES, ENSEMBLE):
        for source_path in (shipped_repository / component).glob(config_pattern):
            relative_path = source_path.relative_to(shipped_repository / component)
            target_path = staging_directory / get_triton_model_name(component, model) / relative_path
            target_path.parent.mkdir(exist_ok=True)
            config = _COMPONENT_NAME.sub(lambda match: get_triton_model_name(match[0], model), source_path.read_text())
            target_path.write_text(config)


def _render_model_card(manifest: Manifest, weights: Weights, experiment: Experiment, match_fraction: float) -> str:
    """Fill in model_card.md with the model's sizes, its data and their terms, and the result of the verification."""
    config, word_vectors = weights.config, experiment.textual_cues
    decoder_sizes = {key: value for key, value in asdict(config.decoder).items() if key != "kind"}
    convnets = manifest.cues.convnets
    data_rows = experiment.data.format_model_card_rows() + (_PRESS_PHOTOS_ROW if experiment.adaptation else "")
    for spec in convnets:
        data_rows += f"| `{spec.name}`, pretrained on ImageNet | visual cues | {_IMAGENET_TERMS} |\n"
    if word_vectors and word_vectors.glove and "glove" in word_vectors.vectors:
        data_rows += _GLOVE_ROW
    template = (Path(__file__).parent / "model_card.md").read_text(encoding="utf-8")
    return template.format(
        manifest=manifest,
        config=config,
        decoder_sizes=", ".join(f"{key.replace('_', ' ')} {value}" for key, value in decoder_sizes.items()),
        word_vectors=(
            " + ".join(word_vectors.vectors) if word_vectors else "none: word vectors are learned with the decoder"
        ),
        data_rows=data_rows,
        terms=_RESEARCH_ONLY_NOTICE if experiment.data.research_only or experiment.adaptation or convnets else "",
        million_parameters=sum(tensor.size for tensor in weights.decoder_tensors.values()) / 1e6,
        vocabulary_sizes=", ".join(f"{len(words):,} words in `{language}`" for language, words in config.words.items()),
        sentence_count=len(config.phrases.sentences),
        probe_count=len(config.phrases.probes),
        match_fraction=match_fraction,
    )
