"""Plots of caption scores and of attention maps."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bildtext.arrays import IMAGE_SIZE, FloatArray, PixelArray
from bildtext.errors import BildtextError

_METRIC_TITLES = {f"bleu_{order}": f"BLEU-{order}" for order in range(1, 5)} | {
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "seconds_per_caption": "seconds per caption",
    "words_that_appear": "% of required words",
    "in_tone": "% in the tone",
}


def plot_scores(results: Mapping[str, Any], output_path: Path) -> None:
    """Write a chart with a panel per metric, a bar per scored model in `results`, and a marker for its paper's score.

    Raises `BildtextError` if `results` has no caption scores or the file cannot be written.
    """
    models = dict(_find_scored_models(results))
    if not models:
        raise BildtextError("these measures have no caption scores to plot")
    metrics = [metric for metric in _METRIC_TITLES if any(metric in scores for scores in models.values())]
    figure = Figure(figsize=(1.5 + 1.6 * len(metrics), 1 + 0.35 * len(models)), layout="constrained")
    for panel, metric in zip(figure.subplots(1, len(metrics), sharey=True), metrics, strict=True):
        bars = panel.barh(list(models), [scores.get(metric, np.nan) for scores in models.values()], color="#9ec5e8")
        panel.bar_label(bars, label_type="center", fontsize=8)
        paper_scores = [scores.get(f"paper_{metric}", np.nan) for scores in models.values()]
        panel.plot(paper_scores, range(len(models)), "k|", markersize=14)
        panel.set_title(_METRIC_TITLES[metric] + ("" if np.isnan(paper_scores).all() else " ( | paper)"), fontsize=10)
        panel.set(xticks=[], frame_on=False, ylim=(len(models) - 0.5, -0.5))
        panel.tick_params(length=0)
    _save_figure(figure, output_path)


def _find_scored_models(results: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the key and value of each mapping, at any depth of `results`, that holds caption scores."""
    for name, value in results.items():
        if isinstance(value, Mapping):
            yield from [(name, value)] if "rouge_l" in value else _find_scored_models(value)


def plot_attention_maps(
    images: Sequence[PixelArray], word_maps: Sequence[Sequence[tuple[str, FloatArray]]], output_path: Path
) -> None:
    """Write a figure with a row per image: the image, then a copy for each word, darkened where attention is low."""
    column_count = 1 + max(map(len, word_maps))
    figure = Figure(figsize=(1.2 * column_count, 1.45 * len(images)), layout="constrained")
    rows = figure.subplots(len(word_maps), column_count, squeeze=False)
    for row, pixels, image_maps in zip(rows, images, word_maps, strict=True):
        row[0].imshow(pixels)
        for panel, (word, weights) in zip(row[1:], image_maps, strict=False):
            panel.imshow(pixels)
            overlay = np.zeros((*weights.shape, 4))
            overlay[..., 3] = 0.85 * (1 - weights / weights.max())
            panel.imshow(overlay, extent=(0, IMAGE_SIZE, IMAGE_SIZE, 0), interpolation="bicubic")
            panel.set_title(word, fontsize=10, parse_math=False)
        for panel in row:
            panel.set_axis_off()
    _save_figure(figure, output_path)


def _save_figure(figure: Figure, output_path: Path) -> None:
    """Write `figure` in the format of the path's suffix, or raise `BildtextError`."""
    try:
        figure.savefig(output_path, dpi=100)
    except (OSError, ValueError) as error:
        raise BildtextError(f"cannot write the plot {output_path}: {error}") from error
