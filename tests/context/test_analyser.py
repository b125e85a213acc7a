import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bildtext.context.analyser import analyse_articles
from bildtext.context.selector.model import rank_people
from bildtext.context.sentences.paragraphs import MAX_CHARACTERS
from bildtext.language import spacy_models
from bildtext.schema.analysis import Analysis
from bildtext.schema.items import Article, Topic
from bildtext.wire.reader import read_paths
from context.context_articles import build_story

ANALYSIS_ADAPTER = TypeAdapter(Analysis)
TEXT_FRAGMENTS = [
    *"Jan Okel Okels Okel's Ria Sand G. Dr. Jr. von der die des Der frühere Minister Mayor of former the und".split(),  # noqa: SIM905
    *"Kiel (dpa) - (SPD) FC G20-Gipfel beim sagt said baut soll haben 3. , . . ? : ( ) « » \" ' 😀 e\u0301".split(),  # noqa: SIM905
    *["\n", "\n\n", "\xa0", "\t", "\u200b", "\u2028", "\x00"],
]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=40).map(" ".join) | st.text(max_size=60)


def assert_spans_match_article(article, analysis):
    """Assert that every span of `analysis` equals its source text, and that `analysis` survives a JSON round trip."""
    spans = [sentence.span for sentence in analysis.sentences]
    for entity in analysis.entities:
        spans += filter(None, (entity.name, entity.role, entity.party, entity.phrase))
    for span in spans:
        assert span.text
        assert getattr(article, span.field)[span.start : span.end] == span.text
    assert len(analysis.passages) <= 3
    assert all(sentence.passage < len(analysis.passages) for sentence in analysis.sentences)
    assert ANALYSIS_ADAPTER.validate_json(ANALYSIS_ADAPTER.dump_json(analysis, exclude_defaults=True)) == analysis


@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["de", "en"]))
def test_every_span_equals_its_source_text(headline, teaser, body, language):
    story = build_story(body, language, headline=headline, teaser=teaser)
    assert_spans_match_article(story.article, story.analysis)
    assert all(0 <= confidence <= 1 for _, confidence in rank_people(story, None, None))


def test_spans_of_real_articles_equal_their_source_text(corpus):
    items = (item for parse_result in read_paths([corpus / "wire" / "dpa-digitalwires"]) for item in parse_result.items)
    articles = [item for item in items if item.kind == "article"]
    analyses = analyse_articles(articles)
    assert any(entity.role for analysis in analyses for entity in analysis.entities)
    for article, analysis in zip(articles, analyses, strict=True):
        assert_spans_match_article(article, analysis)


@pytest.mark.parametrize(("language", "body"), [("fi", "Jan Okel puhuu."), (None, "Jan Okel spricht."), ("de", " \n")])
def test_other_languages_and_empty_articles_keep_only_the_agency_topics(language, body):
    topics = (Topic("medtop:15000000", "Sport"),)
    assert build_story(body, language, topics=topics).analysis == Analysis(topics=topics)


def test_text_past_the_limit_is_not_analysed_and_no_sentence_is_truncated():
    filler = "Regen " * (MAX_CHARACTERS["body"] // 6 - 7)
    analysis = build_story(
        f"{filler}\n\nJan Okel eröffnet eine Brücke am 3. Mai in Kiel nicht. Ria Sand kommt."
    ).analysis
    assert analysis.sentences == ()
    assert "Ria Sand" not in [entity.name.text for entity in analysis.entities]


def test_an_analysis_depends_on_neither_its_batch_nor_a_reload(monkeypatch):
    article = Article(guid="1", language="de", body="Minister Jan Okel besucht Kiel. Okel lobt die Werft.")
    other_article = Article(guid="2", language="de", body="Ria Sand singt in Ulm.")
    batched_analysis = analyse_articles([other_article, article])[1]
    with spacy_models.acquire_pipeline("de") as old_pipeline:
        monkeypatch.setattr(spacy_models, "MAX_VOCABULARY_SIZE", len(old_pipeline.vocab) - 1)
    assert analyse_articles([article]) == [batched_analysis]
    with spacy_models.acquire_pipeline("de") as new_pipeline:
        assert new_pipeline is not old_pipeline
