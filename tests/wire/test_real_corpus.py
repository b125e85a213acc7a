"""Parsing the corpus of real agency files."""

import json
from dataclasses import replace

import pytest
from lxml import etree

from bildtext.wire.parsing.text import clean_text
from support.wire_checks import parse_item, read_with_round_trip
from support.wire_files import build_photo_xml


@pytest.fixture(scope="module")
def items(corpus):
    items, failures = read_with_round_trip(corpus / "wire")
    assert failures == []
    return items


def test_every_text_and_picture_item_is_read(corpus, items):
    expected = set()
    for path in (corpus / "wire").rglob("*.xml"):
        for item in etree.parse(path).iter("{*}newsItem"):
            if item.xpath("*/*[local-name()='itemClass'][contains(@qcode, ':text') or contains(@qcode, ':picture')]"):
                expected.add(item.get("guid"))
    assert len(expected) > 100
    assert expected - {None} <= {item.guid for item in items}


def test_no_non_public_note_is_in_the_result(corpus, items):
    notes = set()
    for path in (corpus / "wire").rglob("*.xml"):
        non_public_elements = etree.parse(path).xpath(
            "//*[@pubconstraint] | //*[@class='np-nonpublic']//*[local-name()='li']"
        )
        notes |= {clean_text("".join(note.itertext())) for note in non_public_elements}
    result = clean_text(" ".join(repr(item) + getattr(item, "newsml", "") for item in items))
    assert len(notes) > 100
    assert [note for note in notes if len(note) > 25 and note in result] == []
    assert "nicht zur Veröffentlichung" not in result and "@example.org" not in result


def test_json_and_dpas_own_conversion_of_it_agree(corpus):
    compared_count = 0
    for path in (corpus / "wire/dpa-digitalwires").glob("*.json"):
        from_json, _ = read_with_round_trip(path)
        from_xml, _ = read_with_round_trip(corpus / "wire/dpa-digitalwires-as-g2" / f"{path.stem}.xml")
        if from_json and from_json[0].kind == "article":
            unconverted = {"content_hash": "", "persons": (), "keywords": ()}
            assert replace(from_json[0], **unconverted) == replace(from_xml[0], **unconverted)
            compared_count += 1
    assert compared_count > 10


def test_every_image_is_attached_to_its_own_item(corpus):
    for directory, count in {
        "dpa-g2-pictures": 2,
        "dpa-g2-pictures-2015": 1,
        "dpa-wireq-batch": 1,
        "reuters": 4,
    }.items():
        photos = [
            item
            for item in read_with_round_trip(corpus / "wire" / directory)[0]
            if item.kind == "photo" and item.rendition
        ]
        assert len({photo.picture_hash for photo in photos if "bildtext" not in photo.guid}) == len(photos) == count


def test_only_captions_with_an_embargo_mark_are_embargoed(corpus):
    rows = [json.loads(line) for line in (corpus / "news/dpa-captions.jsonl").read_bytes().splitlines()]
    for row in rows:
        embargo = parse_item(
            build_photo_xml("p", caption=clean_text(row["caption"]), headline=clean_text(row["headline"]))
        ).embargo
        assert (embargo is not None and embargo.year < 9999) if "SPERRFRIST" in row["caption"] else embargo is None
