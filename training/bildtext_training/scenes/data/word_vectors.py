"""word2vec and GloVe vectors (the paper's "textual cues"), alone or summed, that initialize a decoder's embeddings."""

import io
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from bildtext.arrays import FloatArray
from bildtext.downloads import fetch_python_environment
from bildtext.errors import BildtextError
from bildtext.models.decoders.vocabulary import SPECIAL_TOKENS, Vocabulary
from bildtext_training.scenes.experiment import WordVectorConfig

_WINDOW_SIZE = 5
_GENSIM_REQUIREMENTS = ("gensim==4.4.0", "numpy==2.5.5", "scipy==1.18.1")


def build_word_vectors(
    config: WordVectorConfig,
    data_directory: Path,
    language: str,
    vocabulary: Vocabulary,
    captions: Sequence[Sequence[int]],
    seed: int,
) -> FloatArray:
    """Return the standardized sum of the configured sources, [vocabulary, dimensions]; zeros for a word in none.

    A source without a file is trained on the token ids in `captions`. Raises `BildtextError` if a source fails.
    """
    sentences = [[token_id for token_id in caption if token_id >= len(SPECIAL_TOKENS)] for caption in captions]
    matrices = []
    for source in config.vectors:
        if source == "word2vec":
            matrices.append(fit_word2vec(sentences, len(vocabulary), config.dimensions, seed))
        elif language in config.glove:
            matrices.append(read_glove(data_directory / config.glove[language], vocabulary, config.dimensions))
        else:
            matrices.append(fit_glove(sentences, len(vocabulary), config.dimensions, seed))
    # Without standardization, the source with the larger values would dominate the sum.
    return _standardize_vectors(np.sum([_standardize_vectors(vectors) for vectors in matrices], axis=0))


def fit_word2vec(sentences: Sequence[Sequence[int]], vocabulary_size: int, dimensions: int, seed: int) -> FloatArray:
    """Train word2vec on `sentences` of token ids with gensim, and return [vocabulary_size, dimensions]."""
    return _run_gensim(
        "word2vec",
        sentences=sentences,
        vocabulary_size=vocabulary_size,
        dimensions=dimensions,
        window=_WINDOW_SIZE,
        seed=seed,
    )


def read_glove(path: Path, vocabulary: Vocabulary, dimensions: int) -> FloatArray:
    """Return [vocabulary, dimensions] from a file in Stanford's text format: a word and its numbers on each line.

    Raises `BildtextError` if the file is malformed or has another number of dimensions.
    """
    vectors = _run_gensim("glove", path=str(path.resolve(strict=True)), words=list(map(str.lower, vocabulary.tokens)))
    if vectors.shape[1] != dimensions:
        raise BildtextError(f"{path} has {vectors.shape[1]} dimensions, but textual_cues.dimensions is {dimensions}")
    return vectors


def _run_gensim(task: str, **request: object) -> FloatArray:
    """Run `task` of gensim_script.py in gensim's environment, which the first call builds, and return its vectors.

    Raises `BildtextError` with the script's last line of error output if it fails.
    """
    prefix = fetch_python_environment("gensim", ["python 3.12.*"], [_GENSIM_REQUIREMENTS])
    command: list[str | Path] = [prefix / "bin" / "python", "-I", Path(__file__).with_name("gensim_script.py")]
    completed_process = subprocess.run(
        [*command, task], input=json.dumps(request, default=int).encode(), capture_output=True, check=False
    )
    if completed_process.returncode:
        last_line = completed_process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise BildtextError(last_line or f"gensim exited with status {completed_process.returncode}")
    return np.asarray(np.load(io.BytesIO(completed_process.stdout)))


def fit_glove(sentences: Sequence[Sequence[int]], vocabulary_size: int, dimensions: int, seed: int) -> FloatArray:
    """Train GloVe on `sentences` of token ids, and return [vocabulary_size, dimensions]; zeros for an unseen word.

    This is Pennington, Socher and Manning's weighted least squares on the logarithms of the co-occurrence counts.
    """
    corpus = torch.tensor([*(*sentence, *[0] * _WINDOW_SIZE) for sentence in sentences])
    counts = torch.zeros(vocabulary_size, vocabulary_size)
    for distance in range(1, _WINDOW_SIZE + 1):
        counts.index_put_((corpus[:-distance], corpus[distance:]), torch.tensor(1 / distance), accumulate=True)
    counts[0] = counts[:, 0] = 0  # the padding between the sentences
    counts = counts + counts.T
    word_ids, context_ids = counts.nonzero(as_tuple=True)
    pair_counts = counts[word_ids, context_ids]
    weights, targets = (pair_counts / 100).clamp(max=1) ** 0.75, pair_counts.log()
    # The word vectors and the context vectors, each with its bias in the last column.
    tables = torch.randn(2, vocabulary_size, dimensions + 1, generator=torch.Generator().manual_seed(seed)) * 0.05
    optimizer = torch.optim.Adam([tables.requires_grad_()], lr=0.05)
    for _ in range(80):
        products = (tables[0, :, :-1] @ tables[1, :, :-1].T).take(word_ids * vocabulary_size + context_ids)
        biases = tables[0, :, -1].index_select(0, word_ids) + tables[1, :, -1].index_select(0, context_ids)
        optimizer.zero_grad()
        (weights * (products + biases - targets).square()).sum().backward()  # type: ignore[no-untyped-call]
        optimizer.step()
    return np.asarray(tables.detach().sum(0)[:, :-1] * counts.any(1, keepdim=True))


def _standardize_vectors(vectors: FloatArray) -> FloatArray:
    """Centre the non-zero rows of `vectors` and scale them to unit variance. Raises `BildtextError` if fewer than 2."""
    has_vector = vectors.any(axis=1)
    if has_vector.sum() < 2:
        raise BildtextError("the word vectors cover fewer than two of the captions' words")
    centred = (vectors - vectors[has_vector].mean(axis=0)) * has_vector[:, None]
    return np.asarray(centred / centred[has_vector].std(), np.float32)
