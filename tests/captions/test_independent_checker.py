"""Tests the checker that verifies records independently of the composer."""

import json
from dataclasses import asdict

from bildtext.captions.compose import compose_record
from bildtext.schema.items import Photo
from bildtext_training.captions.checker import find_unsourced_text, find_wrongly_pictured
from captions.caption_cases import FEATURES, build_story

PHOTO = Photo(guid="photo", caption="Nora Wendt hält ein Plakat von Paul Renner.")


def build_documents():
    """Return a composed record and its article, both as JSON-like dicts."""
    story = build_story("Eva Brandl eröffnet die Messe.")
    return json.loads(compose_record(PHOTO, FEATURES, None, story, None, language="de").to_json()), asdict(
        story.article
    )


def test_an_unmodified_record_passes():
    record, article = build_documents()
    assert [*find_unsourced_text(record, asdict(PHOTO), article), *find_wrongly_pictured(record, asdict(PHOTO))] == []


def test_an_invented_name_a_recombined_name_and_a_wrong_offset_are_detected():
    record, article = build_documents()
    record["alt_text"] = "Jan Thiel steht neben Nora Renner."
    record["entities"][0]["source"]["start"] += 1
    errors = set(find_unsourced_text(record, asdict(PHOTO), article))
    assert {
        "word not in any item: Thiel",
        "name parts not adjacent in any item: Nora Renner",
        "entity differs from its source: Nora Wendt",
    } <= errors


def test_people_from_a_poster_or_the_article_count_as_wrongly_pictured():
    record, _ = build_documents()
    record["entities"] = [{"text": name, "pictured": True} for name in ("Nora Wendt", "Paul Renner", "Eva Brandl")]
    assert list(find_wrongly_pictured(record, asdict(PHOTO))) == ["Paul Renner", "Eva Brandl"]
