"""`bildtext train`, `evaluate` and `export`, added to the command line through an entry point.

Every command loads this module, so all that needs torch or the `training` extra is imported lazily. The parameter names
of the three commands are their flags.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from bildtext.errors import BildtextError
lazy from bildtext.commands.terminal import print_message
lazy from bildtext.local.stack import find_running_stack
lazy from bildtext.models.factory import build_captioner, build_in_process_captioner
lazy from bildtext.models.interface import Captioner
lazy from bildtext.models.repository import read_served_manifests
lazy from bildtext.settings import load_settings
lazy from bildtext_training.papers.attention import evaluate_attention
lazy from bildtext_training.papers.baselines import Study
lazy from bildtext_training.papers.controlled_generation import evaluate_checklist, evaluate_tone
lazy from bildtext_training.papers.fusion import evaluate_fusion
lazy from bildtext_training.scenes.data.features import ComputeConfig
lazy from bildtext_training.scenes.evaluation.news_scenes import evaluate_news_scenes
lazy from bildtext_training.scenes.evaluation.plots import plot_scores
lazy from bildtext_training.scenes.evaluation.scores import evaluate_scenes
lazy from bildtext_training.scenes.experiment import Experiment, find_experiment_file
lazy from bildtext_training.scenes.export import export_run
lazy from bildtext_training.scenes.export_verification import verify_server
lazy from bildtext_training.scenes.train import train_scene_model


class TrainingTarget(StrEnum):
    """The models that `bildtext train` can train."""

    SCENES = "scenes"
    MATCHING = "matching"
    NAMES = "names"
    TOPICS = "topics"
    SELECTOR = "selector"
    NOUNS = "nouns"


class Evaluation(StrEnum):
    """The evaluations that `bildtext evaluate` can run."""

    SCENES = "scenes"
    NEWS_SCENES = "news-scenes"
    FUSION = "fusion"
    ATTENTION = "attention"
    CHECKLIST = "checklist"
    TONE = "tone"
    MATCHING = "matching"
    WIRE_MARKS = "wire-marks"
    NAMES = "names"
    TOPICS = "topics"
    SELECTOR = "selector"
    READINESS = "readiness"
    GROUNDING = "grounding"
    ENRICHMENT = "enrichment"


class Device(StrEnum):
    """The values of `--device`."""

    CPU = "cpu"
    CUDA = "cuda"


_TRAINING_MODULES = {
    TrainingTarget.MATCHING: "matching.training",
    TrainingTarget.NAMES: "context.names",
    TrainingTarget.TOPICS: "context.topics",
    TrainingTarget.SELECTOR: "context.selector",
    TrainingTarget.NOUNS: "context.nouns",
}
"""Each of these modules has a function `train(data_directory)`."""
_EVALUATION_MODULES = {
    Evaluation.MATCHING: "matching.evaluation",
    Evaluation.WIRE_MARKS: "matching.wire_marks",
    Evaluation.NAMES: "context.names",
    Evaluation.TOPICS: "context.topics",
    Evaluation.SELECTOR: "context.selector",
    Evaluation.READINESS: "captions.readiness",
    Evaluation.GROUNDING: "captions.grounding",
    Evaluation.ENRICHMENT: "captions.enrichment",
}
"""Each of these modules has a function `evaluate(data_directory)`."""

DataOption = Annotated[
    Path, typer.Option(envvar="BILDTEXT_DATA", exists=True, file_okay=False, help="The directory of the data sets.")
]
RunOption = Annotated[Path, typer.Option(help="The directory of a training run of the scene model.")]
ExperimentOption = Annotated[
    str | None, typer.Option(help="For scenes: a TOML file, or the name of a shipped experiment, such as m9.")
]
ModelOption = Annotated[str | None, typer.Option(help="A model other than the repository's default, such as m9.")]
ThreadsOption = Annotated[int, typer.Option(min=1, help="CPU threads for training a scene model.")]
DeviceOption = Annotated[Device | None, typer.Option(help="For training a scene model. Default: CUDA if available.")]
_DEFAULT_RUN_DIRECTORY = Path("runs/scenes")


@contextmanager
def _report_missing_prerequisites() -> Iterator[None]:
    """Re-raise a missing module or file as a `BildtextError` that says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BildtextError(f"{error.name} is missing: install bildtext with its `training` extra") from None
    except FileNotFoundError as error:
        raise BildtextError(f"{error.filename or error} is missing: docs/training.md lists what is needed") from None


def train(
    data: DataOption,
    part: Annotated[
        TrainingTarget, typer.Argument(help="All but scenes are written into the package.")
    ] = TrainingTarget.SCENES,
    run: RunOption = _DEFAULT_RUN_DIRECTORY,
    experiment: ExperimentOption = None,
    threads: ThreadsOption = 1,
    device: DeviceOption = None,
) -> None:
    """Train the scene model, or one of the small auxiliary models."""
    with _report_missing_prerequisites():
        if part in _TRAINING_MODULES:
            import_module(f"bildtext_training.{_TRAINING_MODULES[part]}").train(data)
            print_message(f"Trained {part}.")
            return
        manifest = train_scene_model(data, run, find_experiment_file(experiment), threads=threads, device=device or "")
    print_message(f"Trained {manifest.model}. Serve it with `bildtext export --run {run} REPOSITORY`.")


def evaluate(
    data: DataOption,
    measures: Annotated[list[Evaluation] | None, typer.Argument(help="Default: scenes.", show_default=False)] = None,
    split: Annotated[str, typer.Option(help="dev or test.")] = "test",
    model_repository: Annotated[Path | None, typer.Option(help="Instead of the shipped one.")] = None,
    model: ModelOption = None,
    experiment: ExperimentOption = None,
    plot: Annotated[Path | None, typer.Option(dir_okay=False, help="Also plot the scores: PNG, SVG or PDF.")] = None,
    runs: Annotated[
        Path, typer.Option(help="Where the papers' models are trained and kept.")
    ] = _DEFAULT_RUN_DIRECTORY.parent,
    photo: Annotated[list[Path] | None, typer.Option(exists=True, help="A JPEG to plot attention maps for.")] = None,
    threads: ThreadsOption = 1,
    device: DeviceOption = None,
) -> None:
    """Measure quality, and print JSON. Scenes come from Triton if a stack is running or configured.

    fusion, attention, checklist and tone first train those of their models that are not in --runs yet.
    """
    if split not in ("dev", "test"):
        raise typer.BadParameter("--split is dev or test")
    results: dict[str, Any] = {}
    with _report_missing_prerequisites():
        for evaluation in measures or [Evaluation.SCENES]:
            print_message(f"Measuring {evaluation}")
            if module_name := _EVALUATION_MODULES.get(evaluation):
                results[evaluation] = import_module(f"bildtext_training.{module_name}").evaluate(data)
            elif evaluation is Evaluation.SCENES:
                data_sets = Experiment.from_file(find_experiment_file(experiment)).data
                results[evaluation] = evaluate_scenes(data, _build_captioner(model_repository, model), split, data_sets)
            elif evaluation is Evaluation.NEWS_SCENES:
                results[evaluation] = evaluate_news_scenes(data, _build_captioner(model_repository, model))
            else:
                study = Study(data, runs, split, ComputeConfig.from_options(device, threads))
                results[evaluation] = _run_study(evaluation, study, photo or [])
        print(json.dumps(results, indent=2, ensure_ascii=False))
        if plot:
            plot_scores(results, plot)


def _run_study(evaluation: Evaluation, study: Study, photo_paths: list[Path]) -> dict[str, Any]:
    """Train and score the papers' models for `evaluation`: fusion, attention, checklist or tone."""
    if evaluation is Evaluation.FUSION:
        return evaluate_fusion(study)
    if evaluation is Evaluation.ATTENTION:
        return evaluate_attention(study, photo_paths)
    return evaluate_checklist(study) if evaluation is Evaluation.CHECKLIST else evaluate_tone(study)


def _build_captioner(repository: Path | None, model: str | None) -> Captioner:
    """Return a captioner for `repository` if given, else for a configured or local Triton, else the in-process one."""
    settings = load_settings(model_repository=repository, model=model)
    if repository:
        return build_in_process_captioner(settings)
    if not settings.triton and (stack := find_running_stack(settings.home)):
        settings = stack.apply_to(settings)
    print_message(f"Using Triton at {settings.triton}" if settings.triton else "Using the models in this process")
    return build_captioner(settings)


def export(
    repository: Annotated[Path, typer.Argument(help="A Triton model repository; it is created if it is missing.")],
    run: RunOption = _DEFAULT_RUN_DIRECTORY,
    model: ModelOption = None,
    triton: Annotated[
        str | None, typer.Option(help="HOST:PORT of a server that polls the repository: wait for it, and check it too.")
    ] = None,
) -> None:
    """Add a trained scene model to a model repository as its next version, after verifying its outputs."""
    with _report_missing_prerequisites():
        settings = load_settings(triton=triton)
        version = export_run(run, repository, model)
        print_message(f"Exported version {version} into {repository}. Its files agree with the trained model.")
        if triton:
            settings = settings.model_copy(
                update={"model_repository": repository, "model": model, "model_version": None}
            )
            languages = read_served_manifests(repository, version, model)[version].languages
            server, reference = build_captioner(settings), build_in_process_captioner(settings)
            verify_server(server, reference, languages, settings.stall_timeout_seconds)
            print_message(f"Triton at {triton} serves it, and agrees too.")


COMMANDS = [train, evaluate, export]
