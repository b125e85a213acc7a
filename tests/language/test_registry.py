"""Tests that the registry is the only module that lists the supported languages."""

import subprocess
import sys
from importlib.resources import files
from typing import get_args

import pytest
from typer.testing import CliRunner

from bildtext.captions.compose import compose_record
from bildtext.commands import app
from bildtext.context.analyser import analyse_articles
from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import (
    REGISTRY,
    Registration,
    UnsupportedLanguageError,
    get_data_directory,
    get_language,
)
from bildtext.language.role_words import find_role_word
from bildtext.language.spacy_models import fetch_model_directory
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.schema.items import Article, Photo
from bildtext.settings import Settings

THIRD_DEFINITION = """
import re
from dataclasses import replace

from bildtext.language.en import caption_rules
from bildtext.language.interface import Language

LANGUAGE = Language(
    code="nl",
    tags_by_word_class={"name": "NNP", "noun": "NN", "finite": "VBZ"},
    content_word=re.compile(r"\\w{4,}"),
    find_names=lambda predictions: [prediction.decode_names() for _, prediction in predictions],
    find_role_word=lambda word: None,
    find_title=lambda sentence, index: None,
    phrases=replace(caption_rules.PHRASES, credit="Beeld: "),
    person_patterns=caption_rules.PERSON_PATTERNS,
    sentence_patterns=caption_rules.SENTENCE_PATTERNS,
    build_location_phrase=lambda name, place_field: "te " + name,
)
"""


@pytest.fixture
def third_language(tmp_path, monkeypatch):
    """Register a minimal package for "nl" that reuses the English spaCy model and data, and yield its code."""
    package_directory = tmp_path / "third_language"
    package_directory.mkdir()
    (package_directory / "definition.py").write_text(THIRD_DEFINITION)
    (package_directory / "markers.toml").write_text('conjunctions = ["en"]')
    for name in ("words.toml", "topics.npz"):
        (get_data_directory("en") / name).copy_into(package_directory)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(REGISTRY, "nl", Registration("third_language", REGISTRY["en"].spacy_model))
    yield "nl"
    for cached_function in (get_language, get_lexicon, get_markers, find_role_word):
        cached_function.cache_clear()


def test_a_registered_language_is_analysed_and_captioned_with_its_own_rules(third_language):
    article = Article(guid="urn:article", language=third_language, body="Jan Okel opens a bridge in London.")
    [analysis] = analyse_articles([article])
    assert "London" in [entity.name.text for entity in analysis.entities]

    caption = "03.05.2024, Hessen, Kassel: A crane stands beside a bridge."
    record = compose_record(
        Photo(guid="urn:photo", caption=caption, credit="dpa"), None, None, None, None, language=third_language
    )
    assert record.wire_caption == "3 mei 2024, Hessen, Kassel: A crane stands beside a bridge te Kassel. Beeld: dpa"
    assert "unsupported_language" not in record.reasons
    assert get_markers(third_language).conjunctions == ("en",)


@pytest.mark.parametrize(
    "load", [get_language, get_lexicon, get_markers, fetch_model_directory, lambda code: find_role_word("mayor", code)]
)
def test_an_unknown_language_raises(load):
    with pytest.raises(UnsupportedLanguageError, match="must be one of de, en, got 'fr'"):
        load("fr")


def test_the_setting_and_the_flag_offer_the_registered_languages():
    assert get_args(Settings.model_fields["language"].annotation) == tuple(REGISTRY)
    assert "|".join(REGISTRY) in CliRunner().invoke(app, ["caption", "--help"]).output


@pytest.mark.parametrize("code", REGISTRY)
def test_a_registered_language_is_complete(code):
    assert get_language(code).code == code
    assert get_markers(code).conjunctions
    assert (get_data_directory(code) / "topics.npz").is_file()
    assert files("bildtext.desk").joinpath("translations", f"{code}.toml").is_file()
    assert code in CONTENT_FILTERS


def test_importing_the_registry_loads_no_language_and_no_library():
    code = "import sys, bildtext.language.registry; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"spacy", "numpy", "babel", "bildtext.language.interface", "bildtext.language.de"}.isdisjoint(modules)
