"""Parsing dpa's digitalwires JSON."""

from datetime import UTC, date, datetime

import pytest

from bildtext.schema.items import Place
from bildtext.wire.parsing.envelope import remove_inherited_restrictions
from bildtext.wire.reader import read_message
from support.wire_checks import parse_item, parse_items, parse_single_failure, read_with_round_trip, write_files
from support.wire_files import build_association, build_jpeg, build_json_entry, embed_iptc, encode_json

FIRST_GUID, SECOND_GUID = (
    "urn:newsml:example.org:20260101:260312-99-100001",
    "urn:newsml:example.org:20260101:260312-99-100002",
)


def test_entry_is_an_article_that_links_its_associations():
    notes = [
        {"role": "dpaednoterole:editorialnote", "ednote": "Zu diesem Text finden Sie Bilder im Angebot:\nKai\nFähre"},
        {"role": "dpaednoterole:editorialnote", "ednote": "GEHEIM", "is_publishable": False},
    ]
    html = '<section class="main"><p>Eins&nbsp;&amp; zwei.</p><dnl-image ref="p2"/><p>Drei\x0b\x00.</p></section>'
    entry = build_json_entry(
        "a", article_html=html, dateline="Kiel (dpa) - ", ednotes=notes, associations=[build_association("p")]
    )
    article, photo = parse_items(encode_json(entry))
    assert (article.body, article.dateline) == ("Eins & zwei.\n\nDrei .", "Kiel (dpa)")
    assert (article.links, article.picture_titles) == (("p", "p2"), ("Kai", "Fähre"))
    assert (photo.inside, photo.language, photo.caption) == ("a", "de", "Eine Fähre liegt im Hafen.")


@pytest.mark.parametrize("status", ["usable", "withheld", "canceled"])
def test_association_inherits_status_embargo_and_the_later_time(status):
    embargo = datetime(2026, 3, 13, tzinfo=UTC)
    old_association = build_association("p", version_created="2020-01-01T00:00:00Z")
    article, photo = parse_items(
        encode_json(
            build_json_entry("a", pubstatus=status, embargoed=embargo.isoformat(), associations=[old_association])
        )
    )
    assert (photo.status, photo.embargo, photo.version_created) == (status, embargo, article.version_created)


def test_association_keeps_its_own_status_and_embargo(tmp_path):
    marked_association = build_association("p", "p.jpg", caption="ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR - Text")
    entry = build_json_entry(
        "a", pubstatus="withheld", embargoed="2099-01-01T00:00Z", associations=[marked_association]
    )
    for image in (build_jpeg(), b"broken"):
        items, _ = read_with_round_trip(write_files(tmp_path, {"entry.json": encode_json(entry), "p.jpg": image}))
        (photo,) = (remove_inherited_restrictions(item) for item in items if item.kind == "photo")
        assert (photo.status, photo.embargo) == ("usable", datetime(2026, 3, 13, 4, tzinfo=UTC))


def test_entry_that_lists_itself_is_a_standalone_photo():
    place = {
        "type": "dnltype:locationcreated",
        "geojson": {"properties": {"locality": "Ulm", "country": "Deutschland"}},
    }
    entry = build_json_entry(
        "p",
        version=4,
        article_html=None,
        content_created="2019-12-07",
        associations=[build_association("p")],
        categories=[place, {"type": "dnltype:person", "name": "Ria Sand"}],
        descriptions=[{"role": "dpadrol:caption-extended", "description": "ARCHIV - Lang."}],
    )
    photo = parse_item(encode_json(entry))
    assert (photo.kind, photo.version, photo.inside, photo.taken) == ("photo", 4, None, date(2019, 12, 7))
    assert (photo.persons, photo.place, photo.long_caption) == (
        ("Ria Sand",),
        Place("Ulm", "", "Deutschland"),
        "ARCHIV - Lang.",
    )


def test_audio_entry_is_skipped():
    parse_result = read_message(
        encode_json(build_json_entry("s", article_html=None, associations=[build_association("s", type="audio")])), "f"
    )
    assert (parse_result.items, parse_result.skipped_kinds) == ((), ("audio",))


def test_withdrawal_without_content_applies_to_article_and_photo():
    items = parse_items(encode_json({"urn": "x", "version": 2, "pubstatus": "canceled"}))
    assert [(item.kind, item.status) for item in items] == [("article", "canceled"), ("photo", "canceled")]


def test_invalid_entry_keeps_its_withdrawal_and_other_entries_are_parsed():
    invalid_entry = build_json_entry(
        "b", pubstatus="canceled", headline={"GEHEIM": 1}, associations=[build_association("p")]
    )
    parse_result = read_message(
        encode_json({"entries": [build_json_entry("a"), invalid_entry, 7, build_json_entry("c")]}), "file"
    )
    assert [(item.guid, item.notice_only) for item in parse_result.items] == [
        ("a", False),
        ("c", False),
        ("b", True),
        ("p", True),
    ]
    assert parse_result.failures[0].cause == "entry 2: the field headline is not text"
    assert len(parse_result.failures) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks(encoding):
    data = encode_json(build_json_entry("a"))
    assert parse_item(data.decode().encode(encoding)) == parse_item(data)


def test_equivalent_number_case_and_space_formats_give_equal_items():
    def build_entry(version, kind, space):
        note = {"ednote": "Zu diesem Text finden Sie Bilder:\nNeue Fähre".replace(" ", space)}
        return encode_json(
            build_json_entry("a", version=version, ednotes=[note], associations=[build_association("p", type=kind)])
        )

    assert (
        parse_items(build_entry(2.0, "Image", "\xa0"))
        == parse_items(build_entry("2", "image", " "))
        == parse_items(build_entry(2, "image", " "))
    )


def test_other_json_is_rejected():
    assert parse_single_failure(b'{"name": "package"}').code == "unknown_format"


def test_association_takes_date_and_archive_mark_from_its_jpeg(tmp_path):
    caption = "ARCHIV - Eine Fähre liegt im Hafen. Foto: Jo Beispiel/dpa"
    files = {
        "entry.json": encode_json(
            build_json_entry(
                "a", associations=[build_association(FIRST_GUID), build_association(SECOND_GUID, caption="Berichtigt.")]
            )
        ),
        **{
            f"{guid}-v1-s2048.jpeg": embed_iptc(build_jpeg(), {120: caption, 55: "20141026", 90: "Kiel"})
            for guid in (FIRST_GUID, SECOND_GUID)
        },
    }
    (_, photo, corrected), _ = read_with_round_trip(write_files(tmp_path, files))
    assert (photo.taken, photo.place.city, photo.long_caption) == (date(2014, 10, 26), "Kiel", caption)
    assert (corrected.taken, corrected.long_caption) == (date(2014, 10, 26), "")


def test_photo_does_not_claim_a_file_named_with_another_guid(tmp_path):
    url = f"https://pictures.example/{SECOND_GUID}-v1-s2048.jpeg"
    entry = build_json_entry(
        "a", associations=[build_association(FIRST_GUID, url), build_association(SECOND_GUID, url)]
    )
    (_, first, second), _ = read_with_round_trip(
        write_files(tmp_path, {"e.json": encode_json(entry), f"{SECOND_GUID}-v1-s2048.jpeg": build_jpeg()})
    )
    assert first.rendition is None and second.rendition
