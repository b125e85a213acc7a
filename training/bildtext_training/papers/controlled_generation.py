"""Evaluates controlled generation: the checklist's required words, and a requested tone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bildtext.errors import BildtextError
from bildtext.models.decoders.checklist import ChecklistDecoder
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext_training.papers.agenda import Agenda, ConstrainedDecoder
from bildtext_training.papers.baselines import LANGUAGE, Study
from bildtext_training.scenes.data.tone_labels import TONES, classify_tone
from bildtext_training.scenes.evaluation.scores import compute_scores

_MAX_REQUIRED_WORDS = 3


def evaluate_checklist(study: Study) -> dict[str, Any]:
    """Return how many required words appear without an agenda, with one, and with constrained search.

    The required words come from a reference caption, so the caption scores only show that the output stays fluent.
    Raises `BildtextError` if the experiment "checklist" has another kind of decoder.
    """
    trial = study.prepare_trial("checklist")
    trained = trial.trained
    if not isinstance(trained.decoder, ChecklistDecoder):
        raise BildtextError(f"the decoder of {trained.experiment.name} has no checklist")
    required_words = _sample_required_words(trial.references)
    agendas = [Agenda(words, trained.vocabularies[LANGUAGE], LANGUAGE) for words in required_words]
    agenda_ids = [agenda.get_padded_ids(_MAX_REQUIRED_WORDS) for agenda in agendas]
    features = np.concatenate([trial.features, agenda_ids], axis=1, dtype=np.float32)
    generators = {
        # Without a margin there is no vote: the most probable sentence is selected, and it may end anywhere.
        "learned_likeliest": trained.build_generator(replace(trained.experiment.search, margin=1e-3, least_end=0)),
        "learned": trained.build_generator(),
        "learned_and_constrained": replace(trained, decoder=ConstrainedDecoder(trained.decoder)).build_generator(),
    }
    sentences_by_model = {"not_told": trial.generate_sentences()} | {
        name: list(
            map(Agenda.restore_required_words, agendas, trial.generate_sentences(features, generator), strict=True)
        )
        for name, generator in generators.items()
    }
    return {
        "split": study.split,
        "required_words": sum(map(len, required_words)),
        "of_them_outside_the_vocabulary": sum(len(agenda.substitutes) for agenda in agendas),
        "models": {
            name: _compute_coverage(sentences, required_words) | compute_scores(sentences, trial.references)
            for name, sentences in sentences_by_model.items()
        },
    }


def _sample_required_words(references: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return, for each photo, one to three random content words of one reference that the content filter allows."""
    rng, content_filter = np.random.default_rng(0), CONTENT_FILTERS[LANGUAGE]
    required_words = []
    for row, captions in enumerate(references):
        content_words = set(captions[int(rng.integers(len(captions)))].split()) - content_filter.function_words
        words = sorted(filter(content_filter.is_allowed, content_words))
        required_words.append([words[index] for index in rng.permutation(len(words))[: 1 + row % _MAX_REQUIRED_WORDS]])
    return required_words


def _compute_coverage(sentences: Sequence[str], required_words: Sequence[Sequence[str]]) -> dict[str, float]:
    """Return the percentage of required words that appear, and of sentences that contain all of theirs."""
    hits_by_sentence = [
        [word in sentence.split() for word in words] for sentence, words in zip(sentences, required_words, strict=True)
    ]
    return {
        "words_that_appear": round(100 * float(np.mean([*hits for hits in hits_by_sentence])), 1),
        "captions_with_all": round(100 * float(np.mean([all(hits) for hits in hits_by_sentence if hits])), 1),
    }


def evaluate_tone(study: Study) -> dict[str, Any]:
    """Caption every photo in each tone with both methods, and return the percentage in that tone and the scores.

    The word list that labelled the training captions also classifies the output.
    """
    models = {}
    for method in ("injection", "cell"):
        trial = study.prepare_trial(f"tone-{method}")
        for tone_name, tone in TONES.items():
            sentences = trial.generate_sentences(np.pad(trial.features, [(0, 0), (0, 1)], constant_values=tone))
            fraction = np.mean([bool(sentence) and classify_tone(sentence.split()) == tone for sentence in sentences])
            metrics = {"in_tone": round(100 * float(fraction), 1), "examples": sentences[:3]}
            models[f"{method}, {tone_name}"] = metrics | compute_scores(sentences, trial.references)
    return {"split": study.split, "models": models}
