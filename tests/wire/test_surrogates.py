"""No reader returns a lone surrogate, so later stages can encode any item or failure as UTF-8."""

import json
import os

import pytest

from bildtext.wire.reader import read_message
from support.wire_checks import parse_item, parse_items, read_with_round_trip, write_files
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_photo_xml,
    build_zip,
    embed_iptc,
)

ENCODED_SURROGATE = b"\xed\xa0\x80"
XML_SURROGATES = [b"&#xD800;", b"&#57343;", b"&#xD83D;&#xDE00;", ENCODED_SURROGATE]
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:City="Ki@el"><p:Headline>Kai@</p:Headline>
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def remove_replacement_characters(text):
    return text.replace("\ufffd", "")


def build_entry_with_marker(marker):
    """Return a withdrawn JSON entry with `marker` inside each kind of text field."""
    return build_json_entry(
        f"a{marker}",
        pubstatus="canceled",
        headline=f"Fäh{marker}re 😀 \\ud800",
        article_html=f"<p>Ka{marker}i</p>",
        ednotes=[{"ednote": f"Zu diesem Text finden Sie Bilder:\nMö{marker}we"}],
        associations=[build_association("", f"p{marker}.jpg", caption=f"Ha{marker}fen")],
    )


@pytest.mark.parametrize("surrogates", ["\ud800", "\udfff", "\udc00\ud800"])
@pytest.mark.parametrize(
    "encode",
    [
        lambda entry: json.dumps(entry).encode(),
        lambda entry: json.dumps(entry, ensure_ascii=False).encode("utf-8", "surrogatepass"),
        lambda entry: json.dumps(entry, ensure_ascii=False).encode("utf-16", "surrogatepass"),
    ],
    ids=["escaped", "utf-8", "utf-16"],
)
def test_json_loses_only_its_lone_surrogates(tmp_path, encode, surrogates):
    items, _ = read_with_round_trip(write_files(tmp_path, {"a.json": encode(build_entry_with_marker(surrogates))}))
    assert tuple(items) == parse_items(encode(build_entry_with_marker("")))
    assert items[0].headline == "Fähre 😀 \\ud800"


def test_truncated_json_with_a_surrogate_keeps_its_withdrawal():
    notice = read_message(json.dumps(build_entry_with_marker("\ud800")).encode()[:-9], "file").items[0]
    assert (notice.guid, notice.status) == ("a", "canceled")


def test_surrogate_reference_in_html_is_not_decoded_to_a_surrogate():
    entry = build_json_entry("a", article_html="<p>Ka&#xD800;i</p>")
    assert remove_replacement_characters(parse_item(json.dumps(entry).encode()).body) == "Kai"


@pytest.mark.parametrize("surrogate", XML_SURROGATES)
@pytest.mark.parametrize("build_xml", [build_article_xml, build_photo_xml])
def test_xml_with_a_surrogate_is_rejected_and_keeps_its_withdrawal(tmp_path, build_xml, surrogate):
    data = build_xml("a", headline="Ka@i", keywords=["@"], status="canceled", language="de@").replace(b"@", surrogate)
    (notice,), (failure,) = read_with_round_trip(write_files(tmp_path, {"a.xml": data}))
    assert (notice.guid, notice.status, notice.headline, failure.code) == ("a", "canceled", "", "bad_xml")


@pytest.mark.parametrize("surrogate", XML_SURROGATES)
def test_xmp_with_a_surrogate_keeps_the_other_text(tmp_path, surrogate):
    (photo,), _ = read_with_round_trip(write_files(tmp_path, {"a.jpg": build_jpeg(xmp=XMP.replace(b"@", surrogate))}))
    assert remove_replacement_characters(f"{photo.headline} {photo.place.city}") == "Kai Kiel"


def test_iim_with_an_encoded_surrogate_is_decoded_as_windows_1252():
    data = embed_iptc(build_jpeg(), {120: ENCODED_SURROGATE.decode("latin-1")}, "latin-1")
    assert parse_item(data).caption == "í €"


def test_undecodable_file_name_is_read_and_reported_without_surrogates(tmp_path):
    files = {b"k\xfcste.xml": build_photo_xml("p", href=None), b"k\xfcste.jpg": build_jpeg(), b"l\xe4r.xml": b""}
    write_files(tmp_path, {os.fsdecode(name): data for name, data in files.items()})
    (photo,), (failure,) = read_with_round_trip(tmp_path)
    assert (photo.rendition, failure.name) == (build_jpeg(), f"{tmp_path}/l?r.xml")


@pytest.mark.parametrize(
    ("placeholder", "expected_name"), [("@@@", "file/φáÇ.xml"), ("€", "file")], ids=["cp437", "utf-8"]
)
def test_zip_member_name_is_reported_without_surrogates(placeholder, expected_name):
    data = build_zip({f"{placeholder}.xml": b""}).replace(placeholder.encode(), ENCODED_SURROGATE)
    assert [failure.name for failure in read_message(data, "file").failures] == [expected_name]
