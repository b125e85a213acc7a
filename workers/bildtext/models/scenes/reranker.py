"""Reranks the decoder's sentences by the phrases (n-grams) that captions of similar images tend to contain.

The decoder ranks its sentences by probability, which favours sentences that fit any image. A linear map from the image
to the n-grams of its captions makes different errors and ignores grammar. Their combination selects better than either.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bildtext.arrays import FloatArray

NGRAM_ORDERS = (1, 2, 3, 4)
_TENSOR_SUFFIXES = "rarities", "reading", "table"


def get_tensor_names(language: str) -> list[str]:
    """Return the stored names of the three reranker tensors of `language`.

    They are the IDF weights [phrases + 1], the image projection [dimensions + 1, rank] with its bias in the last row,
    and the phrase vectors [phrases, rank].
    """
    return [f"expected_{language}_{suffix}" for suffix in _TENSOR_SUFFIXES]


def count_ngrams(sentence: str) -> Counter[str]:
    """Count the lower-cased n-grams of one to four words in `sentence`; a key's words are joined with spaces."""
    words = re.findall(r"\w+", sentence.lower())
    return Counter(
        " ".join(words[start : start + order]) for order in NGRAM_ORDERS for start in range(len(words) - order + 1)
    )


class PhraseVectorizer:
    """Computes sparse TF-IDF vectors over `phrases`. `idf` has one more entry, for every n-gram outside `phrases`."""

    def __init__(self, phrases: Sequence[str], idf: FloatArray) -> None:
        self._columns = {phrase: column for column, phrase in enumerate(phrases)}
        self._idf = idf.tolist()

    def vectorize_sentence(self, sentence: str) -> Iterator[tuple[int, float]]:
        """Yield the column and TF-IDF weight of each known n-gram, normalized for each n-gram order as in CIDEr."""
        squared_norms, entries = [1e-9] * len(NGRAM_ORDERS), []
        for phrase, count in count_ngrams(sentence).items():
            column, order_index = self._columns.get(phrase, -1), phrase.count(" ")
            weight = count * self._idf[column]
            squared_norms[order_index] += weight**2
            if column >= 0:
                entries.append((column, order_index, weight))
        return ((column, weight / squared_norms[order_index] ** 0.5) for column, order_index, weight in entries)


class PhraseReranker:
    """One language's low-rank linear map from an image embedding to the expected TF-IDF vector of its captions."""

    def __init__(self, phrases: Sequence[str], tensors: Mapping[str, FloatArray], language: str) -> None:
        idf, self._projection, self._phrase_vectors = (tensors[name] for name in get_tensor_names(language))
        self._vectorizer = PhraseVectorizer(phrases, idf)

    def score_sentences(self, embedding: FloatArray, sentences: Sequence[str]) -> FloatArray:
        """Return each sentence's expected n-gram similarity, about 0 to 1, to a caption of the embedded image."""
        expected = (self._phrase_vectors @ (embedding @ self._projection[:-1] + self._projection[-1])).tolist()
        similarities = [
            sum(expected[column] * weight for column, weight in self._vectorizer.vectorize_sentence(sentence))
            for sentence in sentences
        ]
        return np.array(similarities, np.float32) / np.float32(len(NGRAM_ORDERS))
