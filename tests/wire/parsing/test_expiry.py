"""Parsing kills, expiries, usage terms and unreadable dates, and their survival in `ingest`'s messages."""

from datetime import date, datetime

import pytest

from bildtext.wire.reader import read_message
from support.wire_checks import parse_item, parse_items, read_with_round_trip, write_files
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_photo_xml,
    build_photo_zip,
    build_xmp,
    build_zip,
    embed_iptc,
    encode_json,
)

EXPIRY = "2026-04-01T12:00:00+00:00"


def read_photo(directory, data):
    """Return the only photo in the file content `data`, asserting that `ingest`'s message gives the same."""
    items, failures = read_with_round_trip(write_files(directory, {"file": data}))
    (photo,) = (item for item in items if item.kind == "photo")
    assert not failures
    return photo


def build_association_zip(image):
    entry = build_json_entry("a", associations=[build_association("p", "https://cdn.example/p.jpg")])
    return build_zip({"entry.json": encode_json(entry), "p.jpg": image})


PACKAGINGS = [
    lambda image: image,
    lambda image: build_photo_zip("p", image=image),
    lambda image: build_zip({"a.xml": build_article_xml("a"), "p.jpg": image}),
    build_association_zip,
]


@pytest.mark.parametrize("package_image", PACKAGINGS)
@pytest.mark.parametrize(("action", "expected"), [("01", "canceled"), ("02", "usable")])
def test_an_iim_object_kill_cancels_the_photo(tmp_path, package_image, action, expected):
    assert read_photo(tmp_path, package_image(embed_iptc(build_jpeg(), {42: action}))).status == expected


@pytest.mark.parametrize("package_image", PACKAGINGS)
@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (embed_iptc(build_jpeg(), {37: "20260401", 38: "140000+0200"}), EXPIRY),
        (embed_iptc(build_jpeg(), {37: "20261025"}), "2026-10-26T00:00+01:00"),
        (embed_iptc(build_jpeg(), {37: "00000000"}), None),
        (build_jpeg(xmp=build_xmp({"plus:LicenseEndDate": "2026-04-01"})), "2026-04-02T00:00+02:00"),
        (build_jpeg(xmp=build_xmp({"pur:expirationDate": EXPIRY})), EXPIRY),
    ],
    ids=["iim-time", "iim-day", "iim-zeros", "plus", "prism"],
)
def test_an_embedded_expiry_is_read(tmp_path, package_image, image, expected):
    photo = read_photo(tmp_path, package_image(image))
    assert (photo.expires, photo.unreadable_dates) == (expected and datetime.fromisoformat(expected), ())


def test_the_urgency_of_an_image_file_survives_ingest(tmp_path):
    assert read_photo(tmp_path, embed_iptc(build_jpeg(), {10: "1"})).urgency == "1"


def test_an_xmp_embargo_is_read():
    photo = parse_item(build_jpeg(xmp=build_xmp({"pur:embargoDate": EXPIRY})))
    assert photo.embargo == datetime.fromisoformat(EXPIRY)


@pytest.mark.parametrize("build_xml", [build_article_xml, build_photo_xml])
@pytest.mark.parametrize(
    ("rights", "item_meta", "expected"),
    [
        ("", f"<expires>{EXPIRY}</expires><expires>2030-01-01</expires>", EXPIRY),
        ("", "<expires>9999-12-31</expires>", None),
        (f'<rightsInfo/><rightsInfo validto="{EXPIRY}"/>', "<expires>2030-01-01</expires>", EXPIRY),
        (f'<rightsInfo validfrom="2026-01-01" validto="{EXPIRY}"/>', "", EXPIRY),
        (f'<rightsInfo validto="2026-03-20"/><rightsInfo validfrom="2026-03-21" validto="{EXPIRY}"/>', "", EXPIRY),
        (f'<rightsInfo validto="{EXPIRY}"/><rightsInfo validfrom="2030-01-01"/>', "", EXPIRY),
        ('<rightsInfo validto="2026-03-20"/><rightsInfo validfrom="2026-03-21"/>', "", None),
    ],
)
def test_the_earliest_newsml_expiry_applies_unless_the_rights_are_renewed(build_xml, rights, item_meta, expected):
    item = parse_item(build_xml("x", item_meta=item_meta).replace(b"<itemMeta>", f"{rights}<itemMeta>".encode()))
    assert (item.expires, item.unreadable_dates) == (expected and datetime.fromisoformat(expected), ())


def test_the_expiry_of_a_rejected_photo_becomes_a_notice(tmp_path):
    data = build_photo_zip("p", image=build_jpeg()[:700], item_meta=f"<expires>{EXPIRY}</expires>")
    (notice,), _ = read_with_round_trip(write_files(tmp_path, {"p.zip": data}))
    assert (notice.notice_only, notice.expires) == (True, datetime.fromisoformat(EXPIRY))


def test_a_photo_inside_an_article_inherits_its_expiry(tmp_path):
    article = build_article_xml("a", item_meta=f"<expires>{EXPIRY}</expires>")
    photo = read_photo(tmp_path, build_zip({"a.xml": article, "p.jpg": build_jpeg()}))
    assert (photo.expires, photo.own_expires) == (datetime.fromisoformat(EXPIRY), None)


def test_the_usage_terms_of_an_entry_reach_its_photos():
    associations = [build_association("p"), build_association("q", usageterms="Kein Archiv")]
    _, *photos = parse_items(encode_json(build_json_entry("a", associations=associations, usageterms="Nur Print")))
    assert [photo.restrictions for photo in photos] == [("Nur Print",), ("Kein Archiv", "Nur Print")]


@pytest.mark.parametrize(
    ("text", "expected_date", "is_reported"),
    [
        ("2026-03-02", date(2026, 3, 2), False),
        ("2.3.2026", date(2026, 3, 2), False),
        ("2026-03", None, False),
        ("20260000", None, False),
        ("", None, False),
        ("03/02/2026", None, True),
        ("2026-02-30", None, True),
        ("gestern", None, True),
    ],
)
def test_an_unreadable_date_taken_is_reported_in_every_format(tmp_path, text, expected_date, is_reported):
    entry = build_json_entry("p", associations=[build_association("p")], article_html=None, content_created=text)
    files = {
        "content_created": encode_json(entry),
        "contentCreated": build_photo_xml("p", taken=text),
        "DateCreated": embed_iptc(build_jpeg(), {55: text}),
    }
    for field_name, data in files.items():
        photo = read_photo(tmp_path, data)
        assert (photo.taken, photo.unreadable_dates) == (expected_date, (field_name,) if is_reported else ())


def test_an_unreadable_expiry_is_reported():
    (article,) = read_message(build_article_xml("a", item_meta="<expires>bald</expires>"), "file").items
    assert (article.expires, article.unreadable_dates) == (None, ("expires",))
