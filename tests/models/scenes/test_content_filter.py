"""The content filter, and its use in tokenizing training captions."""

import pytest

from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext_training.scenes.data.tokenization import WireTokenizer, mark_slots


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Ein schwarzer Mann winkt."),
        ("de", "Ein Schwarzer winkt."),
        ("de", "Eine dunkelhäutige Frau liest."),
        ("de", "Zwei weiße junge Männer winken."),
        ("de", "Eine asiatische Frau liest."),
        ("de", "Ein Obdachloser schläft."),
        ("de", "Ein Mann im Rollstuhl liest."),
        ("de", "Ein Dieb rennt."),
        ("de", "Eine Mutter winkt."),
        ("de", "Fünf Männer winken."),
        ("en", "A black man waves."),
        ("en", "An African-American girl reads."),
        ("en", "A dark-skinned boy reads."),
        ("en", "A Muslim woman reads."),
        ("en", "A pregnant woman reads."),
        ("en", "A man waves in New York."),
    ],
)
def test_forbidden_words_are_neither_generated_nor_trained_on(language, text):
    assert not CONTENT_FILTERS[language].is_allowed(text)
    tokens = WireTokenizer([text], language).tokenize_caption(text)
    assert tokens is None or CONTENT_FILTERS[language].is_allowed(" ".join(tokens))


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Ein schwarzer und ein weißer Hund rennen."),
        ("de", "Eine Frau in türkisem Kleid steht am Christbaum."),
        ("en", "A man in a black shirt walks a white dog."),
    ],
)
def test_colours_of_objects_are_allowed(language, text):
    assert CONTENT_FILTERS[language].is_allowed(text)


@pytest.mark.parametrize(
    "text", ["Ein Mann.", "Ein Mann steht auf einem.", "Ein Mann steht vor.", "Ein Hund spielt mit."]
)
def test_fragments_are_rejected(text):
    assert not CONTENT_FILTERS["de"].is_complete_sentence(text)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "eine junge Frau mit Hut winkt", "<PER> eine junge Frau </> mit Hut winkt"),
        ("de", "zwei Männer winken in einer Stadt", "zwei Männer winken <LOC> in einer Stadt </>"),
        ("de", "ein Mann und eine Frau winken", "ein Mann und eine Frau winken"),
        ("de", "eine Mannschaft winkt", "eine Mannschaft winkt"),
        ("en", "a soccer player waves in a city", "<PER> a soccer player </> waves <LOC> in a city </>"),
    ],
)
def test_slots_mark_a_singular_subject_and_an_unnamed_town(language, text, expected):
    assert mark_slots(text, language) == expected
