"""Downloads and loads spaCy's pipelines, once per process, and looks up their word vectors."""

import math
import sys
import threading
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController
lazy import spacy
lazy from spacy.language import Language
lazy from spacy.strings import get_string_id
lazy from thinc.api import use_ops

from bildtext.arrays import FloatArray, normalize_vectors
from bildtext.downloads import fetch_conda_package
from bildtext.language.registry import get_registration

MAX_VOCABULARY_SIZE = 150_000
"""spaCy keeps every word form that it has seen. Above this count the pipeline is reloaded to free them."""

_pipelines: dict[str, Language] = {}
_lock = threading.RLock()


def disable_torch() -> None:
    """Make `import torch` fail for the rest of this process, as if torch were not installed.

    spaCy's dependency thinc imports torch whenever it is installed (`thinc/compat.py`), although these models never
    use it. That costs seconds and about 0.5 GB. Call this at start-up, only in a process whose models run in Triton.
    It has no effect if torch is already imported.
    """
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]


@contextmanager
def acquire_pipeline(language: str) -> Iterator[Language]:
    """Yield the spaCy pipeline for `language` while holding a process-wide lock.

    Blocks while another thread uses any pipeline. The first call in a process loads the model, and the first call on
    a machine downloads it. Do not keep the pipeline after the `with` block, because it may be replaced.
    """
    # An article's matrices are too small to gain from more BLAS threads, which would only spin.
    with _lock, _get_threadpool_controller().limit(limits=1, user_api="blas"):
        if language in _pipelines and len(_pipelines[language].vocab) > MAX_VOCABULARY_SIZE:
            del _pipelines[language]
        if language not in _pipelines:
            _pipelines[language] = _load_pipeline(language)
        yield _pipelines[language]


def fetch_model_directory(language: str) -> Path:
    """Return the directory of the spaCy model for `language`. Blocks to download it if it is not cached."""
    name = get_registration(language).spacy_model
    package_directory = fetch_conda_package(f"spacy-model-{name}", "3.8", with_dependencies=False)
    return package_directory / "site-packages" / name / f"{name}-3.8.0"


class WordVectors:
    """Looks up the vectors and frequency ranks of word forms in one language's spaCy model."""

    def __init__(self, language: str) -> None:
        self._language = language
        with acquire_pipeline(language) as nlp:
            hashes = np.fromiter(nlp.vocab.vectors.keys(), np.uint64)
        # The model lists its keys by descending frequency. Sorted arrays take a tenth of the memory of a dict.
        ranks = np.argsort(hashes)
        self._sorted_hashes, self._ranks = hashes[ranks].data, ranks.astype(np.int32).data

    def get_unit_vectors(self, words: Sequence[str]) -> FloatArray:
        """Return one vector of length 1 per word, or zeros for an unknown word. Blocks like `acquire_pipeline`."""
        with acquire_pipeline(self._language) as nlp:
            rows = nlp.vocab.vectors.find(keys=words)
            vectors: FloatArray = nlp.vocab.vectors.data[rows]
        vectors[rows < 0] = 0
        return normalize_vectors(vectors)

    def get_frequency_rank(self, word: str) -> float:
        """Return the rank of the exact form `word`, 0 for the most frequent, or infinity if it has no vector."""
        hashes, word_hash = self._sorted_hashes, get_string_id(word)
        index = bisect_left(hashes, word_hash)
        return self._ranks[index] if index < len(hashes) and hashes[index] == word_hash else math.inf


@cache
def get_word_vectors(language: str) -> WordVectors:
    """Return the word vectors for `language`. The first call blocks like `acquire_pipeline`."""
    return WordVectors(language)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


def _load_pipeline(language: str) -> Language:
    """Load the spaCy model for `language` without the components and data that bildtext does not read."""
    # The string store holds a million strings, which take most of the load time. Vectors are looked up by hash.
    excluded = ["lemmatizer", "senter", "attribute_ruler", "strings"]
    # numpy's BLAS multiplies twice as fast as the BLIS that thinc bundles.
    with use_ops("numpy", use_blis=False):
        nlp = spacy.load(fetch_model_directory(language), exclude=excluded)
    for labels in nlp.pipe_labels.values():
        for label in labels:
            nlp.vocab.strings.add(label)
    return nlp
