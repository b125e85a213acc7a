"""Runs in gensim's own Python 3.12, since gensim has no build for 3.15. Imports nothing of bildtext.

Reads a JSON request from stdin, and writes the vectors as a .npy array to stdout. A row stays zero for an unknown word.
"""

import io
import json
import sys

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from numpy.typing import NDArray


def train_word2vec(
    sentences: list[list[int]], vocabulary_size: int, dimensions: int, window: int, seed: int
) -> NDArray[np.float32]:
    """Train word2vec on `sentences` of token ids, and return one row for each id."""
    # With more than one worker, the vectors would differ from run to run.
    model = Word2Vec(sentences, vector_size=dimensions, window=window, min_count=1, epochs=10, workers=1, seed=seed)
    vectors = np.zeros((vocabulary_size, dimensions), np.float32)
    vectors[model.wv.index_to_key] = model.wv.vectors
    return vectors


def read_glove(path: str, words: list[str]) -> NDArray[np.float32]:
    """Return one row for each of `words` from the GloVe text file at `path`. Exit with the cause if it is malformed."""
    try:
        table = KeyedVectors.load_word2vec_format(path, no_header=True, encoding="utf-8-sig")
    except (ValueError, EOFError, TypeError, IndexError) as error:
        sys.exit(f"{path} is no GloVe file: {error}")
    return np.array([table[word] if word in table else np.zeros(table.vector_size) for word in words], np.float32)


if __name__ == "__main__":
    output = io.BytesIO()
    np.save(output, (train_word2vec if sys.argv[1] == "word2vec" else read_glove)(**json.load(sys.stdin)))
    sys.stdout.buffer.write(output.getvalue())
