"""Tagging in stages and in batches gives the results of one plain spaCy call per paragraph."""

from functools import cache

import numpy as np
import pytest
import spacy
from hypothesis import example, given
from hypothesis import strategies as st

from bildtext.context import analyser
from bildtext.context.batch_cache import BatchCache
from bildtext.context.entities.tagging import run_spacy, tag_paragraphs, tokenize_text
from bildtext.language.spacy_models import fetch_model_directory
from bildtext.schema.items import Article
from bildtext.schema.span import Span

TEXT = """Bürgermeisterin Nora Wendt (SPD) eröffnet in Bad Homburg das Werk der Deutschen Bahn . Jan Okel's Xylqorz
    said the New York Times paid $3 million on Friday , „ Kiel “ - 3. Mai 2026 ? \xa0"""
PARAGRAPHS = st.lists(st.lists(st.sampled_from(TEXT.split(" ")), max_size=30).map(" ".join), max_size=3)


@cache
def load_reference_pipeline(language):
    """Load the spaCy model for `language` with its complete string store and default settings."""
    return spacy.load(fetch_model_directory(language), exclude=["lemmatizer", "senter", "attribute_ruler", "parser"])


@pytest.mark.parametrize("language", ["de", "en"])
@given(texts=PARAGRAPHS)
@example(texts=[TEXT, "Ria Sand"])
def test_tags_entities_and_vectors_equal_those_of_spacy(language, texts):
    nlp, spans = load_reference_pipeline(language), [Span(text, "body", 0) for text in texts]
    predictions = run_spacy(spans, language)
    for span in spans:
        paragraph_predictions = [
            (sentence, prediction) for sentence, prediction in predictions if sentence.paragraph is span
        ]
        doc, starts = (
            tokenize_text(nlp, span.text),
            {sentence.tokens[0].start for sentence, _ in paragraph_predictions[1:]},
        )
        for token in doc:
            token.is_sent_start = token.i == 0 or token.idx in starts
        tokens = [token for token in nlp(doc) if not token.is_space]
        words = [(word.text, word.tag, word.morph) for sentence, _ in paragraph_predictions for word in sentence.tokens]
        assert words == [(token.text, token.tag_, str(token.morph)) for token in tokens]
        names = [
            pair
            for _, prediction in paragraph_predictions
            for pair in zip(prediction.labels, prediction.is_continuation, strict=True)
        ]
        assert names == [(token.ent_type_, token.ent_iob_ == "I") for token in tokens]
        if language != "de":
            continue
        for token, vector in zip(
            tokens, (row for _, prediction in paragraph_predictions for row in prediction.vectors), strict=True
        ):
            np.testing.assert_allclose(vector * token.vector_norm, token.vector, atol=1e-4)


def test_batched_parsing_equals_parsing_each_text_alone(monkeypatch):
    texts = ["Nora Wendt winkt in Kiel.", "", "Ein Kran steht am Ufer. Jan Okel sieht zu.", "Nora Wendt winkt in Kiel."]
    monkeypatch.setattr(analyser, "_parse_cache", BatchCache(analyser._parse_uncached_texts, 0))
    assert analyser.parse_texts(texts, "de") == [analyser.parse_text(text, "de") for text in texts]


def test_analysis_with_cached_paragraphs_equals_uncached_analysis(monkeypatch):
    unchanged = "Die Werft hat die Fähre gebaut.\n\nJan Okel lobte sie.\n\nJan Okel lobte sie."
    first, second = (
        Article(guid="a", language="de", body=f"{lead}\n\n{unchanged}")
        for lead in ("Nora tauft.", "Es regnet in Kiel.")
    )
    cached_analysis = analyser.analyse_articles([first, second])[1]
    monkeypatch.setattr(analyser, "_tag_paragraphs_cached", tag_paragraphs)
    assert analyser.analyse_articles([second]) == [cached_analysis]


def test_a_batch_of_articles_in_several_languages_equals_analysing_each_alone(monkeypatch):
    bodies = {"de": "Minister Jan Okel besucht Kiel.", "en": "Mayor John Okel visits Tulsa.", "fi": "Jan Okel puhuu."}
    articles = [Article(guid=language, language=language, body=body) for language, body in bodies.items()] * 7
    batched_analyses = analyser.analyse_articles(articles)
    monkeypatch.setattr(analyser, "_tag_paragraphs_cached", tag_paragraphs)
    assert batched_analyses == [analyser.analyse_articles([article])[0] for article in articles]
