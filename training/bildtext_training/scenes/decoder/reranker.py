"""Fits a `PhraseReranker` by reduced-rank ridge regression."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from bildtext.arrays import FloatArray
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.reranker import PhraseVectorizer, count_ngrams, get_tensor_names
from bildtext_training.datasets.examples import Example

MAX_PHRASES = 5000
RANK = 256
_RIDGE_PENALTY = 1.5


def fit_reranker(
    examples: Sequence[Example], embeddings: FloatArray, languages: Sequence[str]
) -> tuple[dict[str, tuple[str, ...]], dict[str, FloatArray]]:
    """Fit a reranker for each of `languages` that has captions; return its n-grams by language, and all tensors.

    `embeddings` belong to the first of `examples`; the rest are ignored.
    """
    phrases, tensors = {}, dict[str, FloatArray]()
    for language in languages:
        if rows := [row for row in range(len(embeddings)) if examples[row].captions.get(language)]:
            phrases[language], language_tensors = _fit_language(
                [examples[row].captions[language] for row in rows], embeddings[rows], language
            )
            tensors.update(zip(get_tensor_names(language), language_tensors, strict=True))
    return phrases, tensors


def _fit_language(
    captions_by_image: Sequence[Sequence[str]], embeddings: FloatArray, language: str
) -> tuple[tuple[str, ...], list[FloatArray]]:
    """Return the most frequent allowed n-grams, and the tensors that map an embedding to their mean TF-IDF weights."""
    image_counts = Counter[str]()
    for captions in captions_by_image:
        image_counts.update(dict.fromkeys((*count_ngrams(caption) for caption in captions), 1))
    phrases = tuple(
        phrase for phrase, _ in image_counts.most_common(MAX_PHRASES) if CONTENT_FILTERS[language].is_allowed(phrase)
    )
    idf = np.log(len(captions_by_image) / np.array([*(image_counts[phrase] for phrase in phrases), 1], np.float32))
    vectorizer = PhraseVectorizer(phrases, idf)
    entries = [
        (row, column, weight / len(captions))
        for row, captions in enumerate(captions_by_image)
        for caption in captions
        for column, weight in vectorizer.vectorize_sentence(caption)
    ]
    rows, columns, values = zip(*entries, strict=True)
    targets = csr_array((values, (rows, columns)), (len(captions_by_image), len(phrases)), dtype=np.float32)

    mean_embedding = embeddings.mean(axis=0)
    inputs = embeddings - mean_embedding
    eigenvalues, eigenvectors = np.linalg.eigh(inputs.T @ inputs)
    whitening = eigenvectors / np.sqrt(eigenvalues + _RIDGE_PENALTY)
    coefficients = targets.T @ (inputs @ whitening)
    top_directions = np.linalg.eigh(coefficients.T @ coefficients)[1][:, -RANK:]
    projection = whitening @ top_directions
    # A last column that is 1 for every image adds each phrase's mean.
    projection = np.block([[projection, np.zeros((len(projection), 1))], [-mean_embedding @ projection, 1]])
    phrase_vectors = np.column_stack([coefficients @ top_directions, targets.mean(axis=0)])
    return phrases, [tensor.astype(np.float32) for tensor in (idf, projection, phrase_vectors)]
