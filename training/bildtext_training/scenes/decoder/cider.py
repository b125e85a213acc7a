"""CIDEr-D over token ids: the reward for fine-tuning the decoder."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

type Ngram = tuple[int, ...]
_NGRAM_ORDERS = (1, 2, 3, 4)
_LENGTH_SIGMA = 6.0


class _TfIdfVector(NamedTuple):
    """A sentence's TF-IDF weights for all n-gram orders, the norm of each order, and its length in tokens."""

    weights: dict[Ngram, float]
    norms: list[float]
    length: int


class CiderD:
    """Scores sentences against `references`, each photo's captions by its row, which also define the IDF weights."""

    def __init__(self, references: Mapping[int, Sequence[Sequence[int]]]) -> None:
        self._references = references
        photo_counts = Counter(*{*_list_ngrams(caption) for caption in captions} for captions in references.values())
        self._max_idf = math.log(len(references))
        self._idf = {ngram: self._max_idf - math.log(count) for ngram, count in photo_counts.items() if count > 1}

    def score_sentences(self, photo_row: int, sentences: Sequence[Sequence[int]]) -> list[float]:
        """Return the CIDEr-D score, from 0 to 10, of each sentence against the references of `photo_row`."""
        references = [self._vectorize_sentence(caption) for caption in self._references[photo_row]]
        return [
            10 * sum(_compute_similarity(sentence, reference) for reference in references) / len(references)
            for sentence in map(self._vectorize_sentence, sentences)
        ]

    def count_unsupported_words(self, photo_row: int, sentences: Sequence[Sequence[int]]) -> list[int]:
        """Count each sentence's words that no reference of `photo_row` contains, or contains that many times."""
        max_counts = Counter[int]()
        for caption in self._references[photo_row]:
            max_counts |= Counter(caption)
        return [(Counter(sentence) - max_counts).total() for sentence in sentences]

    def _vectorize_sentence(self, token_ids: Sequence[int]) -> _TfIdfVector:
        counts = Counter(_list_ngrams(token_ids))
        weights = {ngram: count * self._idf.get(ngram, self._max_idf) for ngram, count in counts.items()}
        squared_norms = [0.0] * len(_NGRAM_ORDERS)
        for ngram, weight in weights.items():
            squared_norms[len(ngram) - 1] += weight * weight
        return _TfIdfVector(weights, [math.sqrt(squared) or 1.0 for squared in squared_norms], len(token_ids))


def _list_ngrams(token_ids: Sequence[int]) -> list[Ngram]:
    return [
        tuple(token_ids[start : start + order])
        for order in _NGRAM_ORDERS
        for start in range(len(token_ids) - order + 1)
    ]


def _compute_similarity(sentence: _TfIdfVector, reference: _TfIdfVector) -> float:
    """Return the clipped cosine similarity, averaged over the n-gram orders, times the Gaussian length penalty."""
    total = 0.0
    for ngram in sentence.weights.keys() & reference.weights.keys():
        weight, index = reference.weights[ngram], len(ngram) - 1
        total += min(sentence.weights[ngram], weight) * weight / (sentence.norms[index] * reference.norms[index])
    return total / len(_NGRAM_ORDERS) * math.exp(-((sentence.length - reference.length) ** 2) / (2 * _LENGTH_SIGMA**2))
