"""Trains the German name model, and evaluates it against spaCy's own entity recognizer."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from bildtext.context.analyser import analyse_articles
from bildtext.context.entities.tagging import run_spacy, tokenize_text
from bildtext.language.de.entities.name_model import UsageTable, extract_candidates, hash_text
from bildtext.language.lexicon import DATA_DIRECTORY
from bildtext.language.spacy_models import acquire_pipeline
from bildtext.schema.items import Article
from bildtext.schema.span import Span
from bildtext_training.context.desks import load_desk_articles
from bildtext_training.context.intervals import bootstrap_metric
from bildtext_training.context.labelled_names import (
    ENTITY_TYPES,
    Annotation,
    LabelledText,
    load_germeval,
    load_labelled_news,
)
from bildtext_training.matching.corpora import read_rows
from bildtext_training.scenes.data.features import track_progress

_USAGE_LABELS = ("", "PER", "given name", "surname", "LOC", "ORG", "MISC")
_PRECEDING_WORD_SETS = (
    {"der", "die", "das", "den", "dem", "des", "ein", "eine", "einen", "einem", "einer", "im", "am", "zum", "zur"},
    {"in", "aus", "nach"},
)


def train(data_directory: Path, output_directory: Path = DATA_DIRECTORY) -> Path:
    """Train the German name model, write it to `de/names.npz` under `output_directory`, and return that path.

    Takes a few minutes on one core.
    """
    labelled_texts = [*load_germeval(data_directory), *load_labelled_news(data_directory)]
    hashes, fractions = build_usage_table(count_uses(_load_unlabelled_texts(data_directory, labelled_texts)))
    weights = fit_name_model(
        [text for text in labelled_texts if text.is_tuning], UsageTable.from_arrays(hashes, fractions)
    )
    np.savez_compressed(output_directory / "de" / "names.npz", usage_keys=hashes, usage_shares=fractions, **weights)
    return output_directory / "de" / "names.npz"


def _load_unlabelled_texts(data_directory: Path, labelled_texts: Sequence[LabelledText]) -> list[str]:
    """Return the German teasers, captions and 10kGNAD articles, without the teasers and captions that have labels."""
    labelled_lines = {part for text in labelled_texts for part in text.text.split("\n")}
    teasers = (
        row[field]
        for name in ("de-teasers", "dpa-captions")
        for row in read_rows(data_directory, name)
        for field in ("lead", "caption")
    )
    return [text for text in dict.fromkeys(teasers) if text and text not in labelled_lines] + [
        text for _, text in load_desk_articles(data_directory)
    ]


def count_uses(texts: Sequence[str]) -> Counter[tuple[str, int]]:
    """Count the uses of each capitalized word in `texts`, keyed by the word and the column of `UsageTable`."""
    counts = Counter[tuple[str, int]]()
    with acquire_pipeline("de") as nlp:
        docs = (tokenize_text(nlp, text) for text in track_progress(texts, "Tagging news"))
        for doc in nlp.get_pipe("ner").pipe(docs, batch_size=64):  # type: ignore[attr-defined]
            for token in (token for token in doc if token.text != token.lower_):
                label = token.ent_type_
                if label == "PER" and token.i + 1 < len(doc) and token.nbor().ent_iob_ == "I":
                    label = "given name"
                elif label == "PER" and token.ent_iob_ == "I":
                    label = "surname"
                counts[token.text, _USAGE_LABELS.index(label)] += 1
                for column, words in enumerate(_PRECEDING_WORD_SETS, len(_USAGE_LABELS)):
                    counts[token.text, column] += token.i > 0 and token.nbor(-1).lower_ in words
    return counts


def build_usage_table(counts: Counter[tuple[str, int]]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Return the hashes of the words used at least three times, and their smoothed usage fractions as 0 to 255."""
    words = sorted({word for word, _ in counts}, key=hash_text)
    table = np.array(
        [[counts[word, column] for column in range(len(_USAGE_LABELS) + len(_PRECEDING_WORD_SETS))] for word in words]
    )
    totals = table[:, : len(_USAGE_LABELS)].sum(axis=1)
    is_frequent = totals >= 3
    fractions = np.rint(255 * table / (totals[:, None] + 2)).astype(np.uint8)
    return np.array([hash_text(word) for word in words], np.uint32)[is_frequent], fractions[is_frequent]


def fit_name_model(texts: Sequence[LabelledText], usage: UsageTable) -> dict[str, Any]:
    """Fit the name classifier on `texts`, and return its arrays under their keys in `names.npz`."""
    paragraphs = {
        paragraph: text for index, text in enumerate(texts) for paragraph in _split_paragraphs(text, str(index))
    }
    predictions = run_spacy(list(paragraphs), "de")
    candidates, dense = extract_candidates(predictions, usage)
    features, labels = [], []
    for index, candidate in candidates:
        sentence = predictions[index][0]
        class_by_range = {
            (start, end): 1 + ENTITY_TYPES.index(entity_type)
            for entity_type, start, end in paragraphs[sentence.paragraph].annotations
        }
        span = sentence.get_span(candidate.start, candidate.stop)
        features.append(dict.fromkeys(map(bytes.decode, candidate.features), 1))
        labels.append(class_by_range.get((span.start, span.end), 0))
    vectoriser = DictVectorizer()
    sparse_features = vectoriser.fit_transform(features)
    repeated_columns = np.flatnonzero(sparse_features.sum(axis=0) >= 2)
    inputs = sparse.hstack([sparse_features[:, repeated_columns], dense]).tocsr()
    weights = (
        LogisticRegression(alpha=1 / 0.3, fit_intercept=False, max_iter=500)
        .fit(inputs, labels)
        .coef_.T.astype(np.float16)
    )
    return {
        "trait_keys": np.array(
            [hash_text(vectoriser.feature_names_[column]) for column in repeated_columns], np.uint32
        ),
        "trait_weights": weights[: len(repeated_columns)],
        "dense_weights": weights[len(repeated_columns) :],
    }


def _split_paragraphs(text: LabelledText, field: str) -> list[Span]:
    """Return each non-blank line of `text` as a span with the field name `field`."""
    return [Span(part, field, text.text.index(part)) for part in text.text.split("\n") if part.strip()]


def evaluate(data_directory: Path) -> dict[str, Any]:
    """Return the exact-span F1 of bildtext and of spaCy on the held-out texts, in percent with 95% intervals."""
    results: dict[str, Any] = {}
    for name, labelled_texts in (
        ("germeval", load_germeval(data_directory)),
        ("news (model-labelled)", load_labelled_news(data_directory)),
    ):
        held_out = [text for text in labelled_texts if not text.is_tuning]
        results[name] = {
            "texts": len(held_out),
            "bildtext": compute_scores(held_out, _find_names_with_bildtext),
            "spacy": compute_scores(held_out, _find_names_with_spacy),
        }
    return results


def compute_scores(texts: Sequence[LabelledText], find_names: Callable[[str], set[Annotation]]) -> dict[str, Any]:
    """Return F1, precision and recall per entity type for the names that `find_names` returns for `texts`."""
    predictions = [find_names(text.text) for text in track_progress(texts, "Finding names")]
    results = {}
    for label in ENTITY_TYPES:
        counts = [
            [
                sum(annotation[0] == label for annotation in annotations)
                for annotations in (text.annotations & predicted, predicted, text.annotations)
            ]
            for text, predicted in zip(texts, predictions, strict=True)
        ]
        correct_count, predicted_count, expected_count = np.sum(counts, axis=0).tolist()
        results[label] = {
            "f1": bootstrap_metric(np.array(counts), lambda total: 200 * total[0] / max(1, total[1] + total[2])),
            "precision": round(100 * correct_count / max(1, predicted_count), 1),
            "recall": round(100 * correct_count / max(1, expected_count), 1),
        }
    return results


def _find_names_with_bildtext(text: str) -> set[Annotation]:
    """Return the entity mentions that the complete article analysis finds in `text`."""
    headline, _, body = text.rpartition("\n")
    (analysis,) = analyse_articles([Article(guid="", language="de", headline=headline, body=body)])
    offsets = {"headline": 0, "body": len(text) - len(body)}
    return {
        (entity.type, offsets[field] + start, offsets[field] + end)
        for entity in analysis.entities
        for field, start, end in entity.mentions
    }


def _find_names_with_spacy(text: str) -> set[Annotation]:
    """Return the entities that spaCy's unmodified pipeline finds in each line of `text`."""
    with acquire_pipeline("de") as nlp:
        return {
            (entity.label_, text.index(part) + entity.start_char, text.index(part) + entity.end_char)
            for part in text.split("\n")
            for entity in nlp(part).ents
        }
