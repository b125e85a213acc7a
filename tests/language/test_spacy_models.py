"""Loading spaCy's models and looking up their word vectors."""

import math
import subprocess
import sys

import numpy as np

from bildtext.language.spacy_models import get_word_vectors


def test_frequent_words_have_lower_ranks_and_unknown_words_have_none():
    get_rank = get_word_vectors("de").get_frequency_rank
    assert get_rank("und") < 10 < get_rank("Haus") < get_rank("Werft") < get_rank("Xylqorz") == math.inf


def test_vectors_have_length_one_and_unknown_words_have_zeros():
    vectors = get_word_vectors("de").get_unit_vectors(["Haus", "Xylqorz"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0], atol=1e-6)
    assert get_word_vectors("de").get_unit_vectors([]).shape == (0, vectors.shape[1])


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


def test_spacy_is_imported_on_first_use_and_without_torch_if_disabled():
    code = """
import sys
from bildtext.context.analyser import parse_text
from bildtext.language.spacy_models import disable_torch
disable_torch()
print("spacy" in sys.modules, len(parse_text("Jan Okel spricht.", "de").entities), "torch.nn" in sys.modules)
"""
    assert run_python(code) == ["False", "1", "False"]


def test_thinc_still_imports_torch_unasked():
    """Once this fails, `spacy_models.disable_torch` can be deleted."""
    code = """
import sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "torch" and sys.exit(print("torch")))
import thinc.compat
"""
    assert run_python(code) == ["torch"]


"""Invariants of the article analysis: source spans, limits, and independence of batching and caching."""
