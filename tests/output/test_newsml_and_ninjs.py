import json
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from lxml import etree

from bildtext import samples
from bildtext.output.newsml import build_news_message, build_newsml_item
from bildtext.output.ninjs import build_ninjs_item
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.items import Topic
from bildtext.schema.record import Action, ArticleRef, Entity, PhotoRef, Record, Review, Source
from bildtext.wire.reader import read_message, read_paths
from support.wire_checks import parse_item, parse_items
from support.wire_files import build_association, build_jpeg, build_json_entry, build_photo_xml, embed_iptc, encode_json

NOTE = '<edNote pubconstraint="dpapconstraint:nonpublic">GEHEIM</edNote><edNote>Offen</edNote>'
PHOTO = parse_item(build_photo_xml("urn:x:p", version=2, usage_terms="Nur redaktionell", item_meta=NOTE))
NO_REDACTION = NameRedactor()
REDACTOR = NameRedactor(("Ria S.",), ("Sand",))
STATES = [("ready", ()), ("review", ("no_pixels",)), ("held", ("embargo",)), ("withdrawn", ("superseded",))]


def build_record(photo, status="ready", reasons=(), text="Ria Sand <lacht> & winkt."):
    return Record(
        photo=PhotoRef(photo.guid, photo.version),
        article=ArticleRef("urn:x:a", 4, "link", 1.0),
        status=status,
        reasons=reasons,
        language="de",
        caption=text,
        wire_caption=f"12.03.2026, Kiel: {text}",
        scene="Eine Frau lacht.",
        alt_text=text,
        credit="Jo Beispiel/dpa",
        restrictions=("Nur redaktionell", "Mindesthonorar"),
        entities=(
            Entity("Ria Sand", "PER", True, Source(photo.guid, "caption", 0, 8)),
            Entity("Jan Okel", "PER", False, Source("urn:x:a", "body", 0, 8)),
            Entity("Kiel", "LOC", False, Source("urn:x:a", "body", 9, 13)),
        ),
        topics=(Topic("medtop:01000000", "Kultur", 0.874),),
        model="de-news@1",
    )


def build_item_element(record, photo=PHOTO, redactor=NO_REDACTION, now=None):
    return etree.fromstring(build_newsml_item(record, photo, redactor, now))


def parse_agency_metadata(record, photo):
    """Return the photo that the record's item describes once it has the agency's guid, as a CMS might export it."""
    item = build_item_element(record, photo)
    item.attrib.update({"guid": photo.guid, "version": str(photo.version)})
    item.find(".//{*}versionCreated").text = photo.version_created and photo.version_created.isoformat()
    return parse_item(etree.tostring(item))


@pytest.fixture(scope="module")
def schema(corpus):
    return etree.XMLSchema(file=corpus / "iptc/newsml-g2-schema/NewsML-G2_2.35-spec-All-Power.xsd")


@pytest.fixture(scope="module")
def photos(corpus):
    items = [
        item for parse_result in read_paths([corpus / "wire", samples.WIRE_DIRECTORY]) for item in parse_result.items
    ]
    return [item for item in items if item.kind == "photo"]


def test_the_agency_metadata_is_kept_and_additions_are_marked():
    item = build_item_element(build_record(PHOTO))
    generated_caption, agency_caption = item.iterfind(".//{*}description[@role='drol:caption']")
    assert item.find(".//{*}description") is generated_caption
    assert (agency_caption.text, dict(agency_caption.attrib)) == (PHOTO.caption, {"role": "drol:caption"})
    assert (generated_caption.text, generated_caption.get("creator"), generated_caption.get("how")) == (
        build_record(PHOTO).caption,
        "bildtext:captioner",
        "howextr:tool",
    )
    assert [terms.text for terms in item.iterfind(".//{*}usageTerms")] == ["Nur redaktionell", "Mindesthonorar"]
    assert [note.text for note in item.iterfind(".//{*}edNote")] == ["Offen"]
    assert [name.text for name in item.iterfind(".//{*}subject[@type='cpnat:person']/{*}name")] == ["Ria Sand"]
    assert item.find(".//{*}subject[@qcode='medtop:01000000']").get("confidence") == "87"
    assert item.find(".//{*}link").get("residref") == "urn:x:a"
    assert item.find(".//{*}remoteContent") is not None


def test_parsing_the_output_does_not_treat_additions_as_agency_metadata():
    photo = parse_item(build_photo_xml("p", caption=""))
    assert parse_agency_metadata(build_record(photo), photo).content_hash == photo.content_hash


def test_two_records_of_one_photo_differ_by_their_key():
    for record in (build_record(PHOTO), replace(build_record(PHOTO), article=None, status="withdrawn")):
        assert build_item_element(record).findtext(".//{*}altId[@type='bildtext:record']") == record.key
        assert build_ninjs_item(record)["altIds"][0]["value"] == record.key


def test_a_caption_that_needs_review_does_not_have_the_role_that_systems_publish():
    record = build_record(PHOTO, "review", ("no_pixels",))
    item = build_item_element(record)
    assert [element.text for element in item.iterfind(".//{*}description[@role='drol:caption']")] == [PHOTO.caption]
    assert item.findtext(".//{*}description[@role='bildtext:caption-for-review']") == record.caption
    assert item.find(".//{*}signal").get("qcode") == "bildtext:review"
    assert "no_pixels" in build_ninjs_item(record)["edNote"]


@pytest.mark.parametrize(
    ("status", "reasons"),
    [*STATES, ("withdrawn", ("rejected",)), *(("withdrawn", (code,)) for code in ("withheld", "expired"))],
)
def test_only_a_ready_record_is_usable_and_none_that_may_return_is_canceled(status, reasons):
    record, expected = build_record(PHOTO, status, reasons), "usable" if status == "ready" else "withheld"
    assert build_item_element(record).xpath("//*[local-name()='pubStatus']/@qcode") == [f"stat:{expected}"]
    assert build_ninjs_item(record)["pubStatus"] == expected


def test_a_canceled_record_has_its_own_guid_and_only_links_to_the_picture():
    ready, canceled = build_record(PHOTO), build_record(PHOTO, "withdrawn", ("canceled",))
    item, ninjs_item = build_item_element(canceled), build_ninjs_item(canceled)
    assert item.get("guid") == ninjs_item["uri"] == build_item_element(ready).get("guid")
    assert item.get("guid") not in (PHOTO.guid, build_item_element(replace(ready, article=None)).get("guid"))
    expected_links = [("urn:x:a", "4"), ("urn:x:p", "2")]
    assert [(link.get("residref"), link.get("version")) for link in item.iterfind(".//{*}link")] == expected_links
    assert [(link["uri"], link["version"]) for link in ninjs_item["associations"]] == expected_links
    assert item.find("{*}contentSet") is not None


def test_a_later_item_has_a_higher_version_although_its_sources_are_the_same():
    record, start = build_record(PHOTO), datetime(2026, 3, 12, tzinfo=UTC)
    times = [start, start + timedelta(microseconds=1), None]
    newsml_versions = [int(build_item_element(record, now=now).get("version")) for now in times]
    ninjs_versions = [int(build_ninjs_item(record, now)["version"]) for now in times]
    assert all(first < second < third < 2**53 for first, second, third in (newsml_versions, ninjs_versions))


@pytest.mark.parametrize(("status", "reasons"), [*STATES, ("withdrawn", ("canceled",))])
def test_output_that_is_fed_back_is_skipped(status, reasons):
    item = build_newsml_item(build_record(PHOTO, status, reasons), PHOTO, NO_REDACTION)
    for data in (item, build_news_message([item])):
        parse_result = read_message(data, "file")
        assert ([*parse_result.items, *parse_result.failures], [*parse_result.skipped_kinds]) == (
            [],
            ["bildtext record"],
        )


def test_an_item_with_a_protected_name_keeps_its_credit_rights_and_rendition():
    photo = parse_item(build_photo_xml("p", usage_terms="Nur zu Ria Sand", keywords=["Sand", "Justiz"], item_meta=NOTE))
    item = build_item_element(replace(build_record(photo), restrictions=()), photo, REDACTOR)
    texts = [
        [element.text for element in item.iterfind(f".//{{*}}{name}")]
        for name in ("usageTerms", "creditline", "keyword", "edNote")
    ]
    assert texts == [["Nur zu Ria S."], ["Jo Beispiel/dpa"], ["Justiz"], ["Offen"]]
    assert item.find(".//{*}remoteContent").get("href") == "picture.jpg"


@pytest.mark.parametrize(
    ("status", "reason", "pub_status"),
    [("held", "embargo", "withheld"), ("withdrawn", "superseded", "withheld"), ("withdrawn", "canceled", "canceled")],
)
@pytest.mark.parametrize("photo", [PHOTO, None])
def test_held_and_withdrawn_records_carry_no_text(status, reason, pub_status, photo):
    record = build_record(PHOTO, status, (reason,))
    output = build_newsml_item(record, photo, NO_REDACTION).decode() + json.dumps(
        build_ninjs_item(record), ensure_ascii=False
    )
    assert not any(word in output for word in ("Fähre", "Ria", "Kiel", "Beispiel", "Kultur", "Frau"))
    assert build_item_element(record, photo).find(".//{*}pubStatus").get("qcode") == f"stat:{pub_status}"
    assert build_ninjs_item(record)["pubStatus"] == pub_status


def test_a_photo_from_another_format_keeps_all_its_fields():
    _, embedded = parse_items(encode_json(build_json_entry("a", associations=[build_association("p")])))
    standalone = parse_item(
        embed_iptc(build_jpeg(), {120: "Möwen am Kai.", 90: "Kiel", 55: "20260312", 80: "Jo", 116: "(c) Jo"})
    )
    for photo in (embedded, standalone):
        reparsed = parse_agency_metadata(build_record(photo), photo)
        for field in ("guid", "caption", "headline", "place", "taken", "credit", "creator", "copyright"):
            assert getattr(reparsed, field) == getattr(photo, field)


@given(st.text(min_size=1))
def test_arbitrary_text_is_escaped(text):
    item = build_item_element(build_record(PHOTO, text=f"a{text}"))
    assert [len(element) for element in item.iterfind(".//{*}description")] == [0] * 5


@pytest.mark.parametrize(("status", "reasons"), STATES)
def test_every_real_photo_gives_valid_newsml(schema, photos, status, reasons):
    items = [
        build_newsml_item(build_record(photo, status, reasons), photo, redactor)
        for photo in photos
        for redactor in (NO_REDACTION, REDACTOR)
    ]
    for item in items:
        schema.assertValid(etree.fromstring(item))
    schema.assertValid(etree.fromstring(build_news_message(items * 2)))


def count_properties(item):
    """Count the descendants of `item` by tag, text and attributes."""
    return Counter(
        (element.tag, (element.text or "").strip(), *sorted(element.items())) for element in item.iterdescendants()
    )


def test_no_property_of_a_real_item_is_lost(photos):
    for photo in (photo for photo in photos if photo.newsml):
        original = etree.fromstring(photo.newsml)
        etree.strip_elements(original, "{*}versionCreated", "{*}pubStatus")  # these describe the record's own item
        assert not count_properties(original) - count_properties(build_item_element(build_record(photo), photo))


@pytest.mark.parametrize(
    "data",
    [
        build_photo_xml("p", created="2026-03-12T10:00:00+0100", taken="12.03.2026", embargo=""),
        build_photo_xml("p", created="gestern", taken="2026-03-12T10:00", embargo="2026-03-01"),
        build_photo_xml("p", created=None, taken="2026-02-31", version=0, language="de_DE", status=None),
        build_photo_xml("p", content_meta='<urgency/><keyword rank="">a</keyword><subject qcode=""/><language/><odd/>'),
        build_photo_xml("p", item_meta='<firstCreated/><provider literal="twice"/><generator>late</generator>text'),
        build_photo_xml("p", content_meta='<headline role="main">a</headline><x:y xmlns:x="urn:x"/><by>Jo</by>'),
        build_photo_xml(None).replace(b' xmlns="http://iptc.org/std/nar/2006-10-01/"', b""),
        b'<newsItem xmlns="http://iptc.org/std/nar/2006-10-01/">'
        b'<itemMeta><itemClass qcode="i:picture"/></itemMeta></newsItem>',
    ],
)
def test_an_invalid_agency_item_is_repaired(schema, data):
    photo = parse_item(data)
    schema.assertValid(build_item_element(build_record(photo), photo))


def test_the_samples_are_valid(schema):
    for path in samples.WIRE_DIRECTORY.glob("*.xml"):
        schema.assertValid(etree.parse(path))


@pytest.fixture(scope="module")
def validator(corpus):
    json_schema = json.loads((corpus / "iptc/ninjs/ninjs-schema_3.1.json").read_bytes())
    return Draft202012Validator(json_schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


def build_reviewed_record(action, status="ready", reasons=()):
    review = Review("r1", action, "Jo <&> Bär", datetime(2026, 3, 12, 9, 30, tzinfo=UTC))
    return replace(build_record(PHOTO, status, reasons), review=review, article=ArticleRef("urn:x:a", 4, "editor", 1.0))


def test_a_review_decision_is_recorded_and_not_attributed_to_the_machine():
    item = build_item_element(build_reviewed_record("edit"))
    properties = {element.get("rel"): element.get("value") for element in item.iterfind(".//{*}itemMetaExtProperty")}
    assert properties == {
        "bildtext:decision": "edit",
        "bildtext:editor": "Jo <&> Bär",
        "bildtext:decided": "2026-03-12T09:30:00+00:00",
        "bildtext:match": "editor",
    }
    assert item.find(".//{*}link").get("how") == "howextr:person"
    assert item.find(".//{*}description[@role='drol:caption'][@creator]").get("how") == "howextr:assisted"
    assert parse_agency_metadata(build_reviewed_record("edit"), PHOTO).caption == PHOTO.caption
    assert (
        build_ninjs_item(build_reviewed_record("edit"))["edNote"]
        == "Decided by Jo <&> Bär at 2026-03-12T09:30:00+00:00: edit"
    )


@pytest.mark.parametrize(("status", "reasons"), [*STATES, ("withdrawn", ("rejected",))])
def test_every_decision_is_valid_in_both_formats(schema, validator, status, reasons):
    for action in get_args(Action):
        schema.assertValid(build_item_element(build_reviewed_record(action, status, reasons)))
        validator.validate(build_ninjs_item(build_reviewed_record(action, status, reasons)))


@given(st.text(min_size=1), st.sampled_from(STATES))
def test_ninjs_is_valid_for_any_guid_and_without_an_article(validator, guid, state):
    record = replace(build_record(PHOTO, *state), photo=PhotoRef(guid, 0), article=None, topics=(Topic(guid),))
    validator.validate(build_ninjs_item(record))


@pytest.mark.parametrize(("status", "reasons"), STATES)
def test_every_real_photo_gives_valid_ninjs(validator, photos, status, reasons):
    for photo in photos:
        validator.validate(build_ninjs_item(build_record(photo, status, reasons)))
