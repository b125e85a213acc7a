"""Evaluates scenes on held-out press photos against model-labelled judgments."""

from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from bildtext.errors import BildtextError
from bildtext.models.interface import MIN_CONFIDENCE, Captioner, Scene
from bildtext.wire.images.rendition import build_working_rendition
from bildtext_training.scenes.data.news_photos import read_label_rows, read_news_photos

type Judgment = dict[str, str]
"""A row of labels/held_out.csv: whether one sentence is true of one photo."""
_SUBSET_NAMES = {"1": "fresh", "2": "without_people", "3": "judged_before"}
"""By the column `look`. Photos that an earlier model was judged on are a weaker test, so they are reported apart."""


def evaluate_news_scenes(data_directory: Path, captioner: Captioner) -> dict[str, Any]:
    """Return, by language and subset, how many of the captioner's scenes for the held-out photos were judged true.

    A judgment applies to one sentence. Where the model now generates another, the photo is `unjudged` and counts as a
    failure until its row in labels/held_out.csv is updated. Raises `BildtextError` if a judged photo is missing from
    `data_directory` or is not held out.
    """
    photos = read_news_photos(data_directory)
    judgments = read_label_rows("held_out.csv")
    photo_ids = list(dict.fromkeys(judgment["photo"] for judgment in judgments))
    for photo_id in photo_ids:
        if photo_id not in photos or not photos[photo_id].is_held_out:
            raise BildtextError(f"{photo_id} is not a held-out photo of {data_directory}")
    features = captioner.encode(
        [build_working_rendition(photos[photo_id].image_path.read_bytes()) for photo_id in photo_ids]
    )
    results: dict[str, Any] = {"model": captioner.get_model_id(), "photos": len(photo_ids)}
    for language in sorted({judgment["language"] for judgment in judgments}):
        scenes = dict(zip(photo_ids, captioner.describe(features, language), strict=True))
        pairs = [(judgment, scenes[judgment["photo"]]) for judgment in judgments if judgment["language"] == language]
        results[language] = {
            name: _compute_metrics([(judgment, scene) for judgment, scene in pairs if judgment["look"] == subset])
            for subset, name in _SUBSET_NAMES.items()
        }
    return results


def _compute_metrics(pairs: list[tuple[Judgment, Scene | None]]) -> dict[str, Any]:
    """Return the metrics of one subset, given each photo's judgment and its current scene."""
    judged = [(judgment, scene) for judgment, scene in pairs if scene and scene.text == judgment["scene"]]
    confident = [judgment for judgment, scene in judged if scene.confidence >= MIN_CONFIDENCE]
    is_count_correct = [
        int(judgment["people"]) == scene.people for judgment, scene in pairs if scene and scene.people is not None
    ]
    return {
        "no_false_statement": _summarize_proportion(sum(row["true"] == "1" for row, _ in judged), len(pairs)),
        "main_subject_right": _summarize_proportion(sum(row["subject"] == "1" for row, _ in judged), len(pairs)),
        "true_when_sure": _summarize_proportion(sum(row["true"] == "1" for row in confident), len(confident)),
        "head_count_right": _summarize_proportion(sum(is_count_correct), len(is_count_correct)),
        "borderline_counted_as_false": sum(row["borderline"] == "1" for row, _ in judged),
        "from_decoder": sum(scene.source == "decoder" for _, scene in judged),
        "unjudged": {
            judgment["photo"]: scene and scene.text
            for judgment, scene in pairs
            if not scene or scene.text != judgment["scene"]
        },
    }


def _summarize_proportion(count: int, total: int) -> dict[str, Any]:
    """Return `count` and `total` with the 95% Wilson interval of their ratio, in percent."""
    interval = binomtest(count, total).proportion_ci(method="wilson") if total else (0, 1)
    return {"count": count, "of": total, "interval": [round(100 * float(bound)) for bound in interval]}
