"""word2vec and GloVe vectors. gensim runs in a subprocess, in an environment that the first call builds."""

import pytest

from bildtext.arrays import normalize_vectors
from bildtext.errors import BildtextError
from bildtext.models.decoders.vocabulary import Vocabulary
from bildtext_training.scenes.data.word_vectors import build_word_vectors, fit_glove, fit_word2vec
from bildtext_training.scenes.experiment import WordVectorConfig

pytestmark = pytest.mark.slow

VOCABULARY = Vocabulary([f"w{index}" for index in range(8)])


@pytest.mark.parametrize("fit_vectors", [fit_word2vec, fit_glove])
def test_words_with_the_same_context_get_similar_vectors(fit_vectors):
    sentences = [[8, 10, 11], [9, 10, 11], [12, 14, 15], [13, 14, 15]] * 500
    vectors = fit_vectors(sentences, 16, 8, 0)[8:]
    vectors = normalize_vectors(vectors - vectors.mean(axis=0))
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[4]
    assert vectors[4] @ vectors[5] > vectors[4] @ vectors[1]


def test_glove_is_read_from_stanfords_text_format(tmp_path):
    def read_vectors(text):
        (tmp_path / "glove.txt").write_text(text, encoding="utf-8", newline="")
        config = WordVectorConfig(vectors=("glove",), dimensions=2, glove={"en": "glove.txt"})
        return build_word_vectors(config, tmp_path, "en", VOCABULARY, [], 0)[8:11].tolist()

    expected = [[1, -1], [0, 0], [-1, 1]]
    assert read_vectors("w0 3 -3\nother 9 9\nw2 -3 3\n") == read_vectors("\ufeffw0 3 -3\r\nw2 -3 3") == expected
    for text, expected_error in {
        "w0 1 2 3\n": "3 dimensions",
        "w0 a b\n": "no GloVe file",
        "": "no GloVe file",
    }.items():
        with pytest.raises(BildtextError, match=expected_error):
            read_vectors(text)
