"""A linear model that decides which token ranges of a German sentence are names.

spaCy's German entity recognizer was trained on Wikipedia. On news it labels common nouns as people, "deutsche" as a
location, and titles as part of a name. This model scores every plausible range, with spaCy's prediction as one input.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from bildtext.arrays import FloatArray, normalize_vectors, softmax
from bildtext.language.de.entities.name_features import NameCandidate, find_name_candidates
from bildtext.language.lexicon import DATA_DIRECTORY
from bildtext.language.tokens import NerPrediction, TaggedSentence, TokenSpan
from bildtext.schema.analysis import EntityType

ENTITY_TYPES: tuple[EntityType, ...] = ("PER", "LOC", "ORG")
MIN_PROBABILITY = 0.28
USAGE_COLUMN_COUNT = 9
"""The number of columns of `UsageTable.fractions`."""


def hash_text(text: str) -> int:
    """Return the CRC-32 of `text`, which is the key of a word or a feature in `names.npz`."""
    return zlib.crc32(text.encode())


@dataclass(frozen=True, slots=True)
class UsageTable:
    """For each capitalized word, the fraction of its uses in news per entity label, after an article and after "in"."""

    row_by_hash: dict[int, int]
    fractions: FloatArray
    """The last row is zeros, for unknown words."""

    @staticmethod
    def from_arrays(hashes: NDArray[np.uint32], quantized_fractions: NDArray[np.uint8]) -> UsageTable:
        """Build the table from word `hashes` and their rows of fractions, stored as 0 to 255."""
        table = np.vstack([quantized_fractions / 255, np.zeros(USAGE_COLUMN_COUNT)]).astype(np.float32)
        return UsageTable({word_hash: row for row, word_hash in enumerate(hashes.tolist())}, table)

    def get_fractions(self, words: Sequence[str]) -> FloatArray:
        """Return one row of fractions per word. An unknown word is retried without a final "s", then gets zeros."""
        get_row = self.row_by_hash.get
        return self.fractions[
            [get_row(hash_text(word), get_row(hash_text(word.removesuffix("s")), -1)) for word in words]
        ]


@dataclass(frozen=True, slots=True)
class NameModel:
    """A softmax classifier over "no name" and `ENTITY_TYPES`, with sparse and dense features."""

    usage: UsageTable
    feature_hashes: NDArray[np.uint32]
    """Sorted."""
    sparse_weights: FloatArray
    dense_weights: FloatArray

    def predict_names(self, predictions: Sequence[tuple[TaggedSentence, NerPrediction]]) -> list[list[TokenSpan]]:
        """Return the names in each sentence: the most probable non-overlapping candidates from `MIN_PROBABILITY` up."""
        names: list[list[TokenSpan]] = [[] for _ in predictions]
        candidates, dense = extract_candidates(predictions, self.usage)
        if not candidates:
            return names
        features = chain.from_iterable(candidate.features for _, candidate in candidates)
        hashes = np.fromiter(map(zlib.crc32, features), np.uint32).reshape(len(candidates), -1)
        rows = np.searchsorted(self.feature_hashes, hashes) % len(self.feature_hashes)
        is_known = (self.feature_hashes[rows] == hashes).astype(np.float32)
        logits = dense @ self.dense_weights + (is_known[:, None] @ self.sparse_weights[rows])[:, 0]
        probabilities = softmax(logits)[:, 1:]
        best_probabilities, type_indexes = probabilities.max(axis=1), probabilities.argmax(axis=1)
        for index in np.argsort(-best_probabilities, kind="stable")[
            : np.count_nonzero(best_probabilities >= MIN_PROBABILITY)
        ]:
            sentence_index, (start, stop, _) = candidates[index]
            if not any(name.start < stop and start < name.stop for name in names[sentence_index]):
                names[sentence_index].append(TokenSpan(ENTITY_TYPES[type_indexes[index]], start, stop))
        return [sorted(sentence_names, key=lambda name: name.start) for sentence_names in names]


@cache
def load_name_model() -> NameModel:
    """Return the German name model that ships with the package, read on first use."""
    with np.load(DATA_DIRECTORY / "de" / "names.npz") as stored:
        order = np.argsort(stored["trait_keys"])
        return NameModel(
            UsageTable.from_arrays(stored["usage_keys"], stored["usage_shares"]),
            stored["trait_keys"][order],
            stored["trait_weights"][order].astype(np.float32),
            stored["dense_weights"].astype(np.float32),
        )


def extract_candidates(
    predictions: Sequence[tuple[TaggedSentence, NerPrediction]], usage: UsageTable
) -> tuple[list[tuple[int, NameCandidate]], FloatArray]:
    """Return all name candidates, each with the index of its sentence, and one row of dense features per candidate."""
    candidates = [
        (sentence_index, candidate)
        for sentence_index, pair in enumerate(predictions)
        for candidate in find_name_candidates(*pair)
    ]
    if not candidates:
        return [], np.zeros((0, 0), np.float32)
    offsets = [0, *accumulate(len(sentence.tokens) for sentence, _ in predictions)]
    start, stop = np.array(
        [
            (offsets[sentence_index] + candidate.start, offsets[sentence_index] + candidate.stop)
            for sentence_index, candidate in candidates
        ]
    ).T
    vectors, states = (
        np.vstack([prediction.vectors for _, prediction in predictions]),
        np.vstack([prediction.hidden_states for _, prediction in predictions]),
    )
    vector_sums = vectors[start]
    for distance in range(1, (stop - start).max()):
        longer_rows = np.flatnonzero(stop - start > distance)
        vector_sums[longer_rows] += vectors[start[longer_rows] + distance]
    boundary_words = [
        predictions[sentence_index][0][index].text
        for sentence_index, (range_start, range_stop, _) in candidates
        for index in (range_start, range_stop - 1, range_start - 1, range_stop)
    ]
    first_usage, last_usage, previous_usage, next_usage = (
        usage.get_fractions(boundary_words).reshape(len(candidates), 4, USAGE_COLUMN_COUNT).swapaxes(0, 1)
    )
    is_single = (stop - start == 1)[:, None]
    parts = (
        3 * normalize_vectors(vector_sums, epsilon=1e-3),
        2 * normalize_vectors(states[start], epsilon=1e-3),
        2 * normalize_vectors(states[stop - 1], epsilon=1e-3),
        4
        * np.hstack(
            [first_usage * is_single, first_usage * ~is_single, last_usage * ~is_single, previous_usage, next_usage]
        ),
    )
    return candidates, np.hstack(parts)
