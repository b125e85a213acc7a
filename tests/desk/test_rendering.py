"""HTML escaping, translations and language selection."""

from datetime import UTC, datetime
from functools import cache

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from bildtext.desk.app import create_app
from bildtext.desk.rendering import get_renderer
from bildtext.desk.state import Desk
from bildtext.desk.stream.feed import Feed, FeedEntry
from bildtext.desk.uploads import UploadResult
from bildtext.language.registry import REGISTRY
from bildtext.pipeline.captioning import CaptionResult, CaptionSources
from bildtext.schema.analysis import Analysis, Story
from bildtext.schema.items import Article, Photo, Place
from bildtext.schema.reasons import Reason
from bildtext.schema.record import ArticleRef, Entity, Excerpt, PhotoRef, Record, Review, Source, Suggestion
from bildtext.settings import Settings
from bildtext.wire.parsing.errors import ErrorCode, ParseFailure
from bildtext.wire.parsing.text import clean_text
from desk.helpers import build_message

SPECIAL_STRINGS = [
    "<script>",
    "</textarea>",
    "<b>",
    '" x="',
    "' x='",
    "<!--",
    "&amp;",
    "{{ 7 * 7 }}",
    "{editor}",
    "%s",
    "ß",
]
texts = st.lists(st.sampled_from(SPECIAL_STRINGS) | st.text(max_size=3), max_size=5).map(
    lambda parts: clean_text(f"a{''.join(parts)}")
)


def render_pages(text):
    """Render every template with `text` in each field that an item, an editor or a file name controls."""
    source = Source(text, "body", 0, len(text))
    text_fields = dict.fromkeys(("language", "caption", "alt_text", "scene", "credit"), text)
    record = Record(
        photo=PhotoRef(text, 1),
        article=ArticleRef(text, 1, "link", 1),
        status="review",
        reasons=(text,),
        restrictions=(text,),
        entities=(Entity(text, text, False, source),),
        excerpts=(Excerpt(0, len(text), source),),
        suggestions=(Suggestion(text, text, 0.5),),
        review=Review("1", "edit", text, datetime.now(UTC)),
        **text_fields,
    )
    photo = Photo(guid=text, headline=text, caption=text, persons=(text,), place=Place(text, text, text))
    article = Article(guid=text, language=text, headline=text, teaser=text, body=text)
    sources = CaptionSources(photo, None, Story(article, Analysis(), ()), None, "de")
    entry, renderer, feed = FeedEntry("1", 1, "1", record), get_renderer("de"), Feed()
    feed.add_messages([build_message(record, 0)])
    upload = UploadResult([CaptionResult(record, sources)], [ParseFailure(text, text, ErrorCode.BAD_XML)], {})
    app.state.desk = Desk(SETTINGS, feed, None)
    return [
        renderer.render_template(
            "record.html", pane={"entry": entry, "is_public": True, "sources": sources, "siblings": [entry]}
        ),
        renderer.render_template("articles.html", articles=[article], can_unlink=True),
        renderer.render_template("upload_results.html", upload=upload),
        client.get("/", params={"q": text}).text,
    ]


SETTINGS = Settings.model_construct()
app = create_app(Desk(SETTINGS, Feed(), None), None)
client = TestClient(app, base_url="http://localhost")


def get_structure(page):
    """Return the tag and attribute names of every element in the HTML `page`."""
    return [(element.tag, sorted(element.attrib)) for element in html.fromstring(page).iter()]


@cache
def get_expected_structures():
    return list(map(get_structure, render_pages("plain")))


@given(texts)
def test_wire_text_is_escaped_in_every_template(text):
    pages = render_pages(text)
    assert list(map(get_structure, pages)) == get_expected_structures()
    record, articles, upload_results, page = map(html.fromstring, pages)
    assert record.xpath("//textarea/text()") == [text, text]
    assert record.xpath("//@data-person") == articles.xpath("//@data-article")[:1] == [text]
    assert upload_results.xpath("string(//p[@class='shown'])") == page.xpath("string(//span[@class='text'])") == text
    assert page.xpath("//input[@name='q']/@value") == [text]


def test_no_translation_key_resolves_to_a_dict_method():
    assert "built-in method" not in "".join(render_pages("plain"))


def get_key_tree(translations):
    """Return the nested keys of `translations` without their values."""
    if isinstance(translations, list):
        return [len(group["keys"]) for group in translations]
    return (
        {name: get_key_tree(value) for name, value in translations.items()} if isinstance(translations, dict) else None
    )


def test_both_languages_have_the_same_keys_and_translate_every_reason():
    german, english = (get_renderer(language).translations for language in REGISTRY)
    assert get_key_tree(german) == get_key_tree(english)
    for reason in Reason:
        assert german["reasons"][reason] and german["advice"][reason] != english["advice"][reason]


@pytest.mark.parametrize(
    ("accept_language", "language"), [("fr-CH, en-GB;q=0.8, de;q=0.5", "en"), ("DE", "de"), ("fr", "de")]
)
def test_language_follows_accept_language_and_defaults_to_settings(accept_language, language):
    assert f'<html lang="{language}">' in client.get("/", headers={"Accept-Language": accept_language}).text


def test_lang_parameter_is_saved_in_cookie():
    browser = TestClient(app, base_url="http://localhost", headers={"Accept-Language": "de"})
    browser.get("/?lang=en")
    assert '<html lang="en">' in browser.get("/").text
