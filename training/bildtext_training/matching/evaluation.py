"""Evaluates similarity matching through the production index and planner, on the test half of the corpora."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.versions import ItemVersion
from bildtext.pipeline.plan import plan_records
from bildtext.schema.match import Match
from bildtext_training.matching.corpora import COMMON_TIMESTAMP, Corpus, is_in_tuning_split
from bildtext_training.matching.embeddings import Embeddings, embed_okc
from bildtext_training.matching.pools import get_features

_BOOTSTRAP_SAMPLE_COUNT = 1000
_FOLD_COUNT = 4


class Outcome(NamedTuple):
    """The result of matching one photo against one pool of articles."""

    expected_guid: str
    """The article that the photo was published with."""
    is_in_pool: bool
    """Whether the pool contained that article."""
    matches: list[Match]


def evaluate(data_directory: Path, embeddings: Embeddings | None = None) -> dict[str, Any]:
    """Return the precision and recall of matching, by scenario.

    Each fold removes a quarter of the articles; all others, tuning ones included, are distractors. `embeddings` are
    those of the OKC corpus; they are computed if omitted.
    """
    embeddings = embeddings or embed_okc(data_directory)
    okc, articles, teasers = (
        Corpus.from_directory(data_directory, name) for name in ("okc", "de-articles", "de-teasers")
    )
    outcomes_by_scenario = {
        "okc": _match_by_folds(okc, embeddings, seed_count=3),
        "okc, among the reported articles only": _match_by_folds(_select_test_articles(okc), embeddings, seed_count=3),
        "okc without pixels": _match_by_folds(okc, {}, seed_count=1),
        "okc, one article at a time": _match_single_articles(okc, embeddings),
        "de-articles": _match_by_folds(articles, {}, seed_count=3),
        "de-articles, one article at a time": _match_single_articles(articles, {}),
        "de-teasers, on their own days": _match_first_fold(_apply_publication_dates(teasers), photo_stride=1),
        "de-teasers, all at one time": _match_first_fold(teasers, photo_stride=5),
    }
    return {scenario: summarise_outcomes(outcomes) for scenario, outcomes in outcomes_by_scenario.items()}


def summarise_outcomes(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Return precision and recall with 95% bootstrap intervals, for all matches and for the certain ones.

    Recall counts only the photos whose article is in the pool.
    """
    rows_by_article: dict[str, list[list[int]]] = {}
    for expected_guid, is_in_pool, matches in outcomes:
        correct = [match for match in matches if match.guid == expected_guid]
        certain_counts = [sum(match.certain for match in group) for group in (correct, matches)]
        rows_by_article.setdefault(expected_guid, []).append([len(correct), len(matches), is_in_pool, *certain_counts])
    counts = np.array([np.sum(rows, axis=0) for rows in rows_by_article.values()])
    # Resample articles and not photos, because the outcomes of one article's photos are correlated.
    probabilities = np.full(len(counts), 1 / len(counts))
    sample_weights = np.random.default_rng(0).multinomial(len(counts), probabilities, _BOOTSTRAP_SAMPLE_COUNT)
    totals, resampled = counts.sum(axis=0), sample_weights @ counts

    def compute_ratio(numerator_column: int, denominator_column: int) -> dict[str, Any]:
        ratios = resampled[:, numerator_column] / np.maximum(1, resampled[:, denominator_column])
        low, high = np.percentile(ratios, [2.5, 97.5])
        value = totals[numerator_column] / max(1, totals[denominator_column])
        return {"value": round(float(value), 3), "interval": [round(float(low), 3), round(float(high), 3)]}

    return {
        "articles": len(counts),
        "trials": len(outcomes),
        "matches": int(totals[1]),
        "precision": compute_ratio(0, 1),
        "recall": compute_ratio(0, 2),
        "certain precision": compute_ratio(3, 4),
        "certain recall": compute_ratio(3, 2),
    }


def _match_by_folds(corpus: Corpus, embeddings: Embeddings, seed_count: int) -> list[Outcome]:
    """Match every test photo against each fold's pool, for `seed_count` different shuffles of the articles."""
    pools = [*_generate_fold_pools(corpus, seed) for seed in range(seed_count)]
    return [*_match_photos(corpus, pool, _list_test_photos(corpus), embeddings) for pool in pools]


def _match_first_fold(corpus: Corpus, photo_stride: int) -> list[Outcome]:
    """Match every `photo_stride`-th test photo against the first fold's pool, without embeddings."""
    return _match_photos(corpus, next(_generate_fold_pools(corpus, 0)), _list_test_photos(corpus)[::photo_stride], {})


def _match_single_articles(corpus: Corpus, embeddings: Embeddings) -> list[Outcome]:
    """Match every test photo against each test article alone, to measure false matches in a nearly empty index."""
    photo_guids = _list_test_photos(corpus)
    pools = ({guid} for guid in corpus.articles if not is_in_tuning_split(guid))
    return [*_match_photos(corpus, pool, photo_guids, embeddings) for pool in pools]


def _list_test_photos(corpus: Corpus) -> list[str]:
    """Return the guids of the photos whose articles are not in the tuning split."""
    return [guid for guid, article_guid in corpus.article_guid_by_photo.items() if not is_in_tuning_split(article_guid)]


def _generate_fold_pools(corpus: Corpus, seed: int) -> Iterator[set[str]]:
    """Shuffle the articles with `seed`, and yield for each fold the guids of all articles outside it."""
    guids = random.Random(seed).sample(sorted(corpus.articles), len(corpus.articles))
    return (set(guids) - set(guids[fold::_FOLD_COUNT]) for fold in range(_FOLD_COUNT))


def _select_test_articles(corpus: Corpus) -> Corpus:
    """Return a copy of `corpus` without the articles of the tuning split."""
    articles = {guid: article for guid, article in corpus.articles.items() if not is_in_tuning_split(guid)}
    return replace(corpus, articles=articles)


def _apply_publication_dates(corpus: Corpus) -> Corpus:
    """Return a copy of `corpus` in which each article and its photos are timestamped with its publication date."""
    dates = corpus.publication_dates
    return replace(
        corpus,
        articles={guid: replace(article, version_created=dates[guid]) for guid, article in corpus.articles.items()},
        photos={
            guid: replace(photo, version_created=dates[corpus.article_guid_by_photo[guid]])
            for guid, photo in corpus.photos.items()
        },
    )


def _match_photos(
    corpus: Corpus, article_guids: Collection[str], photo_guids: Sequence[str], embeddings: Embeddings
) -> list[Outcome]:
    """Add the given articles and photos to a new join index, and return the planned matches of each photo."""
    index = JoinIndex(SqliteStore())
    index.add_versions(
        [ItemVersion(item=corpus.articles[guid], embeddings=embeddings.get(guid, ())) for guid in article_guids]
    )
    index.add_versions(
        [ItemVersion(item=corpus.photos[guid], features=get_features(guid, embeddings)) for guid in photo_guids]
    )
    outcomes = []
    for guid in photo_guids:
        (candidates,) = index.find_candidates([guid], {})
        matches = [pairing.match for pairing in plan_records(candidates, COMMON_TIMESTAMP).pairings if pairing.match]
        expected_guid = corpus.article_guid_by_photo[guid]
        outcomes.append(Outcome(expected_guid, expected_guid in article_guids, matches))
    return outcomes
