"""Trains the topic classifiers, and evaluates them and the detection of sensitive stories."""

import json
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from bildtext.arrays import FloatArray
from bildtext.context.analyser import analyse_articles
from bildtext.context.media_topics import embed_text, get_top_level_topic, is_sensitive_topic
from bildtext.language.lexicon import DATA_DIRECTORY
from bildtext.schema.items import Article
from bildtext.wire.reader import read_paths
from bildtext_training.context.desks import load_desk_articles
from bildtext_training.context.intervals import bootstrap_percentage

# For each desk, its primary and its secondary top-level topics.
DESKS = {
    "Etat": ((1,), (4,)),
    "Inland": ((11,), (2, 5, 7, 9, 14)),
    "International": ((11, 16), (2, 3)),
    "Kultur": ((1,), (8,)),
    "Panorama": ((2, 3, 5, 6, 7, 8, 10, 12, 14, 17), (11,)),
    "Sport": ((15,), ()),
    "Web": ((13,), (2, 4)),
    "Wirtschaft": ((4,), (9, 10)),
    "Wissenschaft": ((13,), (6, 7)),
}
_VOCABULARY_NAMES = {"de": "german", "en": "english"}
_OPENING_CHARACTERS = 300
_L2_PENALTY = 1 / 30


def train(data_directory: Path, output_directory: Path = DATA_DIRECTORY) -> list[Path]:
    """Train each language's topic model, write `LANGUAGE/topics.npz` under `output_directory`, and return the paths."""
    output_paths = []
    for language in _VOCABULARY_NAMES:
        names, topic_weights = _fit_topic_weights(data_directory, language)
        desk_weights, desk_topics = np.zeros((len(topic_weights), 1), np.float32), np.ones((1, len(names)), np.float32)
        if language == "de":
            desk_weights = _fit_classifier(*_build_desk_examples(load_desk_articles(data_directory)))
            desk_topics = np.array(
                [
                    [(topic in primary) + 0.3 * (topic in secondary) for topic in range(1, 18)]
                    for primary, secondary in DESKS.values()
                ],
                np.float32,
            )
        output_paths.append(output_directory / language / "topics.npz")
        np.savez_compressed(
            output_paths[-1],
            names=names,
            topic_weights=topic_weights,
            desk_weights=desk_weights,
            desk_topics=desk_topics,
        )
    return output_paths


def _fit_classifier(vectors: FloatArray, labels: Sequence[int]) -> FloatArray:
    """Fit a class-balanced logistic regression, and return its weights with the bias as the last row."""
    model = LogisticRegression(alpha=_L2_PENALTY, class_weight="balanced", max_iter=500).fit(vectors, labels)
    return np.vstack([model.coef_.T, model.intercept_]).astype(np.float32)


def _build_desk_examples(articles: Sequence[tuple[str, str]]) -> tuple[FloatArray, list[int]]:
    """Return text vectors and desk indexes: first for each complete article, then for each article's opening.

    The openings are included because many wire items have only a headline and a lead.
    """
    vectors = [embed_text(text[:length], "de") for length in (None, _OPENING_CHARACTERS) for _, text in articles]
    return np.array(vectors), [list(DESKS).index(desk) for desk, _ in articles] * 2


def _fit_topic_weights(data_directory: Path, language: str) -> tuple[list[str], FloatArray]:
    """Return the 17 top-level topic names and classifier weights fitted on synthetic texts.

    Each text mixes some typical words of a topic, one of its IPTC definitions, and words of other topics.
    """
    path = data_directory / "iptc" / "media-topics" / f"IPTC-Media-Topics-{_VOCABULARY_NAMES[language]}.json"
    terms = json.loads(path.read_text(encoding="utf-8"))["topics"]
    words_by_topic = tomllib.loads(Path(__file__).with_name("topic-words.toml").read_text(encoding="utf-8"))[language]
    definitions = [(get_top_level_topic(term["topicId"]), f"{term['name']} {term['definition']}") for term in terms]
    rng = np.random.default_rng(0)
    noise_words = " ".join([*words_by_topic.values(), *(text for _, text in definitions)]).split()
    vectors, labels = [], []
    for topic in range(1, 18):
        topic_definitions, words = (
            [text for number, text in definitions if number == topic],
            words_by_topic[str(topic)].split(),
        )
        for _ in range(150):
            noise = [noise_words[index] for index in rng.integers(len(noise_words), size=rng.integers(5, 40))]
            parts = [*rng.choice(words, 5), topic_definitions[rng.integers(len(topic_definitions))], *noise]
            vectors.append(embed_text(" ".join(rng.permutation(parts)), language))
            labels.append(topic)
    names = {get_top_level_topic(term["topicId"]): term["name"] for term in terms if term["topicId"].endswith("000000")}
    return [names[topic] for topic in range(1, 18)], _fit_classifier(np.array(vectors), labels)


def evaluate(data_directory: Path) -> dict[str, Any]:
    """Return accuracies with 95% intervals: on 10kGNAD by cross-validation, on wire articles by their codes."""
    articles = load_desk_articles(data_directory)
    vectors, labels = _build_desk_examples(articles)
    desks, count = np.array(labels), len(articles)
    is_correct = np.zeros(2 * count, bool)
    for train_rows, test_rows in StratifiedKFold(10, shuffle=True, random_state=0).split(
        vectors[:count], desks[:count]
    ):
        train_rows, test_rows = np.r_[train_rows, train_rows + count], np.r_[test_rows, test_rows + count]
        weights = _fit_classifier(vectors[train_rows], desks[train_rows].tolist())
        is_correct[test_rows] = (vectors[test_rows] @ weights[:-1] + weights[-1]).argmax(axis=1) == desks[test_rows]
    items = (item for parse_result in read_paths([data_directory / "wire"]) for item in parse_result.items)
    articles_with_topics = {item.guid: item for item in items if item.kind == "article" and item.body and item.topics}
    return {
        "10kgnad": {
            "articles": count,
            "accuracy": bootstrap_percentage(is_correct[:count]),
            "accuracy on the opening": bootstrap_percentage(is_correct[count:]),
        },
        **{
            f"wire {language}": _evaluate_on_wire(language_articles)
            for language in _VOCABULARY_NAMES
            if (
                language_articles := [
                    article for article in articles_with_topics.values() if article.language == language
                ]
            )
        },
    }


def _evaluate_on_wire(articles: Sequence[Article]) -> dict[str, Any]:
    """Analyse `articles` without topics and keywords, and compare the results with the agency's topic codes."""
    stripped = [replace(article, topics=(), keywords=()) for article in articles]
    openings = [replace(article, body=article.body.split("\n\n")[0][:_OPENING_CHARACTERS]) for article in stripped]
    full_analyses, opening_analyses = analyse_articles(stripped), analyse_articles(openings)
    is_correct = [
        bool(analysis.topics)
        and get_top_level_topic(analysis.topics[0].qcode)
        in {get_top_level_topic(topic.qcode) for topic in article.topics}
        for article, analysis in zip(articles, full_analyses, strict=True)
    ]
    is_coded_sensitive = np.array([any(map(is_sensitive_topic, article.topics)) for article in articles])
    is_flagged = np.array([analysis.sensitive for analysis in opening_analyses])
    results = {
        "articles": len(articles),
        "first topic is one of the agency's": bootstrap_percentage(np.array(is_correct)),
    }
    if is_coded_sensitive.any() and not is_coded_sensitive.all():
        results |= {
            "coded as sensitive": int(is_coded_sensitive.sum()),
            "of those, flagged from headline and lead": bootstrap_percentage(is_flagged[is_coded_sensitive]),
            "of the others, flagged": bootstrap_percentage(is_flagged[~is_coded_sensitive]),
        }
    return results
