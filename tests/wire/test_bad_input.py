"""Malformed, oversized and unsafe input is rejected with an error code, without raising or quoting content."""

import io
import pickle
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError
from bildtext.wire.reader import read_message
from support.wire_checks import parse_single_failure, read_with_round_trip, write_files
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_photo_xml,
    build_photo_zip,
    build_zip,
    embed_iptc,
    encode_json,
)

BILLION_LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


def build_xml_with_dtd(dtd, reference, **fields):
    data = build_article_xml("a", headline="HERE", **fields).replace(b"HERE", reference.encode())
    return data.replace(b"<newsMessage", f"<!DOCTYPE newsMessage {dtd}><newsMessage".encode())


def build_zip_bomb(size, count=1, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method, compresslevel=1) as archive:
        for n in range(count):
            archive.writestr(f"{n}.xml", b"<" + bytes(size))
    return data.getvalue()


@pytest.mark.parametrize(
    ("build", "code", "expected_message"),
    [
        (lambda: b"", "unknown_format", "empty"),
        (lambda: b"GEHEIM", "unknown_format", "unknown format"),
        (lambda: b"<GEHEIM></GEHEIM2>", "bad_xml", "line 1: tag name mismatch"),
        (lambda: b"<a>&GEHEIM;</a>", "bad_xml", "undeclared entity"),
        (lambda: b"<a>GEHEIM \xe4</a>", "bad_xml", "encoding"),
        (lambda: b'<?xml version="1.0" encoding="GEHEIM"?><a/>', "bad_xml", "encoding"),
        (lambda: b"<a>" * 5000, "bad_xml", "malformed"),
        (lambda: build_xml_with_dtd(f"[{BILLION_LAUGHS}]", "&e9;"), "unsafe", "entities"),
        (lambda: build_article_xml("a", body="x" * limits.MAX_XML_BYTES), "too_large", "5 MB"),
        (lambda: build_article_xml("a" * 2000), "too_large", "guid"),
        (lambda: b'{"urn": GEHEIM}', "bad_json", "line 1"),
        (lambda: b'{"urn": "GEHEIM \xe4"}', "bad_json", "UTF-8"),
        (lambda: b"[" + b"1," * limits.MAX_ITEMS + b"1]", "too_large", "too many items"),
        (lambda: b"<newsMessage><itemSet>" + b"<a/>" * 10_001 + b"</itemSet></newsMessage>", "too_large", "too many"),
        (lambda: b"[" * 100_000, "bad_json", "nested"),
        (lambda: b'{"urn": "a", "x": ' + b"[" * 300 + b"]" * 300 + b"}", "bad_json", "nested"),
        (lambda: build_jpeg()[:-200], "bad_picture", "truncated"),
        (lambda: build_photo_zip("p", image=build_jpeg()[:-200]), "bad_picture", "truncated"),
        (lambda: build_photo_zip("p", image=b"GEHEIM"), "bad_picture", "neither a JPEG nor a PNG"),
        (lambda: build_photo_zip("p")[:-30], "bad_zip", "truncated"),
        (lambda: build_zip({}), "bad_zip", "holds no"),
        (lambda: build_zip({"../GEHEIM.xml": build_article_xml("a")}), "unsafe", "../"),
        (lambda: build_zip({"a\\..\\..\\b.xml": build_article_xml("a")}), "unsafe", "../"),
        (lambda: build_zip({"/a.xml": build_article_xml("a")}), "unsafe", "absolute"),
        (lambda: build_zip({f"{n}.xml": b"" for n in range(1001)}), "too_large", "1000"),
        (lambda: build_zip({"1.zip": build_zip({"2.zip": build_photo_zip("p")})}), "unsafe", "nested"),
        (lambda: build_zip_bomb(100, method=zipfile.ZIP_BZIP2), "bad_zip", "compression"),
        (lambda: bytes(limits.MAX_FILE_BYTES + 1), "too_large", "64 MB"),
    ],
)
def test_failure_names_the_error_and_quotes_no_content(build, code, expected_message):
    parse_result = read_message(build(), "file")
    (failure,) = parse_result.failures
    assert (parse_result.items, failure.code) == ((), code)
    assert expected_message in failure.cause and "GEHEIM" not in str(failure)


def test_external_entity_is_not_read(tmp_path):
    secret = write_files(tmp_path, {"secret": b"GEHEIM"}) / "secret"
    parse_result = read_message(
        build_xml_with_dtd(f'[<!ENTITY e SYSTEM "{secret.as_uri()}">]', "&e;", status="canceled"), "file"
    )
    assert parse_result.failures[0].code == "unsafe" and "GEHEIM" not in repr(parse_result)
    assert [item.status for item in parse_result.items] == ["canceled"]


@pytest.mark.parametrize(("size", "count"), [(65_000_000, 1), (4_000_000, 70), (60_000_000, 1)])
def test_zip_bomb_is_rejected_without_decompression(size, count):
    data = build_zip_bomb(size, count)
    tracemalloc.start()
    try:
        assert parse_single_failure(data).code == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("envelope", [{"status": "canceled"}, {"status": "withheld"}, {"embargo": "2099-01-01T00:00Z"}])
@pytest.mark.parametrize(
    "build",
    [
        lambda **envelope: build_article_xml("x", version=3, **envelope)[:-60],
        lambda **envelope: build_article_xml("x", version=3, body="x" * limits.MAX_XML_BYTES, **envelope),
        lambda **envelope: build_photo_zip("x", version=3, image=build_jpeg()[:-200], **envelope),
        lambda **envelope: build_zip({"a.xml": build_photo_xml("x", version=3, **envelope), "../b.jpg": build_jpeg()}),
        lambda status="usable", embargo=None: encode_json(
            build_json_entry("x", version=3, pubstatus=status, embargoed=embargo)
        )[:-9],
    ],
)
def test_rejected_item_keeps_its_withdrawal_or_embargo(tmp_path, build, envelope):
    (notice,), failures = read_with_round_trip(write_files(tmp_path, {"file": build(**envelope)}))
    assert failures and notice.notice_only and not notice.headline
    assert (notice.guid, notice.version, notice.status) == ("x", 3, envelope.get("status", "usable"))
    assert bool(notice.embargo) == ("embargo" in envelope)


def test_truncating_a_usable_item_never_withdraws_it():
    for data in (build_photo_xml("p"), encode_json(build_json_entry("a", associations=[build_association("p")]))):
        assert not any(read_message(data[:end], "file").items for end in range(len(data)))


def test_unprintable_characters_in_a_file_name_are_replaced():
    assert read_message(b"", "a\x1b[2J\udcff.xml").failures[0].name == "a?[2J?.xml"


def test_parse_error_can_be_pickled():
    assert pickle.loads(pickle.dumps(ParseError(ErrorCode.BAD_XML, "why"))).to_failure("file").cause == "why"


VALID_FILES = [
    build_article_xml("a", links=["p"], embargo="2026-03-13T05:00:00Z"),
    build_photo_xml("p", persons=["Ria Sand"]),
    build_photo_zip("p"),
    encode_json(build_json_entry("a", associations=[build_association("p")])),
    embed_iptc(build_jpeg(), {120: "Text", 30: "20260313"}),
    build_jpeg(format="PNG", size=(12, 8)),
]


@settings(max_examples=600)
@given(
    st.sampled_from(VALID_FILES),
    st.lists(st.tuples(st.integers(0, 10_000), st.binary(min_size=1, max_size=3)), max_size=3),
)
def test_corrupted_bytes_never_raise(data, patches):
    for offset, patch in patches:
        offset %= len(data)
        data = data[:offset] + patch + data[offset + len(patch) :]
    parse_result = read_message(data, "file")
    assert parse_result.items or parse_result.failures or parse_result.skipped_kinds


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["image", "a"]),
    lambda values: (
        st.lists(values, max_size=2)
        | st.dictionaries(
            st.sampled_from([*build_association("p"), "url", "size", "role", "ednote", "name"]), values, max_size=4
        )
    ),
    max_leaves=8,
)


@settings(max_examples=200)
@given(
    st.dictionaries(
        st.sampled_from([*build_json_entry("a"), "categories", "ednotes", "descriptions"]), JSON_VALUES, max_size=3
    )
)
def test_json_of_any_shape_never_raises(fields):
    parse_result = read_message(encode_json(build_json_entry("a") | fields), "file")
    assert parse_result.items or parse_result.failures or parse_result.skipped_kinds
