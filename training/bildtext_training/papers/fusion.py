"""Reproduces Venkatesan and Sond's nine models, and tests whether fusing features gives a significant gain."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from scipy.stats import ttest_ind

from bildtext_training.papers.baselines import Study
from bildtext_training.scenes.evaluation.scores import compute_bootstrap_interval, compute_cider_per_photo

PAPER_BLEU = {"m1": 52, "m2": 51, "m3": 51, "m4": 53, "m5": 51, "m6": 54, "m7": 55, "m8": 54, "m9": 56}
"""The paper's corpus BLEU. It states no n-gram order, so this is taken to be BLEU-1."""
_TABLE_ROWS = {"word2vec": ("m1", "m2", "m5"), "GloVe": ("m3", "m4", "m6"), "both": ("m7", "m8", "m9")}
_SINGLE, _FUSED = "m4", "m9"
"""The paper's best model without fusion, and its best with fusion."""
_SEEDS = (0, 1, 2)


def evaluate_fusion(study: Study) -> dict[str, Any]:
    """Return the nine models' scores and the gain of M9 over M4, and print them as a table on stderr.

    Trains every model that is missing, M4 and M9 with three seeds each.
    """
    metrics_by_model: dict[str, list[dict[str, Any]]] = {}
    photo_ciders: dict[str, list[Any]] = {_SINGLE: [], _FUSED: []}
    for name in PAPER_BLEU:
        for seed in _SEEDS if name in photo_ciders else _SEEDS[:1]:
            trial = study.prepare_trial(name, seed)
            sentences, metrics = trial.evaluate_decoder()
            metrics_by_model.setdefault(name, []).append(metrics)
            if name in photo_ciders:
                photo_ciders[name].append(compute_cider_per_photo(sentences, trial.references))
    models = {name: runs[0] | {"paper_bleu_1": PAPER_BLEU[name]} for name, runs in metrics_by_model.items()}
    gains = _compute_gains(metrics_by_model)
    photo_gains = np.mean(photo_ciders[_FUSED], 0) - np.mean(photo_ciders[_SINGLE], 0)
    gains["cider"]["interval_over_photos"] = compute_bootstrap_interval(photo_gains)
    unguided_gains = _compute_gains(
        {name: [run.get("without_detectors", run) for run in metrics_by_model[name]] for name in photo_ciders}
    )
    summary = f"{summarize_gains(gains)} Without word detectors, {summarize_gains(unguided_gains)}"
    Console(stderr=True).print(_build_table(models), summary)
    return {
        "split": study.split,
        "models": models,
        "gain_of_m9_over_m4": gains,
        "gain_without_detectors": unguided_gains,
        "verdict": summary,
    }


def _compute_gains(metrics_by_model: Mapping[str, Sequence[Mapping[str, Any]]]) -> dict[str, dict[str, Any]]:
    """Return the gain of M9 over M4 in BLEU-1, BLEU-4 and CIDEr, from each model's metrics for each seed."""
    return {
        metric: compute_gain(*([run[metric] for run in metrics_by_model[name]] for name in (_SINGLE, _FUSED)))
        for metric in ("bleu_1", "bleu_4", "cider")
    }


def compute_gain(single_scores: Sequence[float], fused_scores: Sequence[float]) -> dict[str, Any]:
    """Return the mean of `fused_scores` minus that of `single_scores`, with Welch's 95% interval over the seeds."""
    difference = float(np.mean(fused_scores) - np.mean(single_scores))
    bounds = [difference] * 2
    if np.ptp(single_scores) or np.ptp(fused_scores):
        bounds = ttest_ind(fused_scores, single_scores, equal_var=False).confidence_interval()
    return {
        _SINGLE: list(single_scores),
        _FUSED: list(fused_scores),
        "mean": round(difference, 1),
        "interval_over_seeds": [round(float(bound), 1) for bound in bounds],
    }


def summarize_gains(gains: Mapping[str, Mapping[str, Any]]) -> str:
    """Return a sentence on the effect of fusion on each metric. An effect counts only if no interval contains zero."""
    findings = []
    for metric, gain in gains.items():
        bounds = [*gain["interval_over_seeds"], *gain.get("interval_over_photos", ())]
        effect = "helps" if min(bounds) > 0 else "hurts" if max(bounds) < 0 else "makes no clear difference"
        findings.append(f"{effect} in {metric.upper().replace('_', '-').replace('CIDER', 'CIDEr')} ({gain['mean']:+})")
    return f"M9 against M4: fusion {'; '.join(findings)}."


def _build_table(models: Mapping[str, Mapping[str, Any]]) -> Table:
    """Return the BLEU-1 table of the nine models, with word vectors as rows and backbones as columns."""
    table = Table("", "VGG16", "ResNet50", "both", title="BLEU-1: ours / without word detectors / the paper's")
    for word_vectors, names in _TABLE_ROWS.items():
        table.add_row(word_vectors, *(_format_cell(name, models[name]) for name in names))
    return table


def _format_cell(name: str, metrics: Mapping[str, Any]) -> str:
    unguided_bleu = metrics.get("without_detectors", metrics)["bleu_1"]
    return f"{name.upper()} {metrics['bleu_1']} / {unguided_bleu} / {PAPER_BLEU[name]}"
