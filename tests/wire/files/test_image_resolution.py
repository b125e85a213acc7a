"""Resolving a photo's image in directories and zips, and packing the result into messages."""

import os
import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bildtext import samples
from bildtext.ingest.message_builder import build_messages_from_paths
from bildtext.wire.files import image_resolver
from bildtext.wire.reader import read_paths
from support.wire_checks import parse_item, parse_items, read_with_round_trip, write_files
from support.wire_files import (
    build_article_xml,
    build_association,
    build_jpeg,
    build_json_entry,
    build_package_xml,
    build_photo_xml,
    build_photo_zip,
    build_zip,
    embed_iptc,
    encode_json,
    merge_messages,
)

GUID = "urn:newsml:example.org:20260101:260312-99-100001"


@pytest.fixture(params=["directory", "zip"])
def read_files(request, tmp_path):
    return lambda files: read_with_round_trip(
        write_files(tmp_path, files if request.param == "directory" else {"a.zip": build_zip(files)})
    )


@pytest.mark.parametrize(
    ("href", "name"),
    [
        ("picture.jpg", "PICTURE.JPG"),
        ("./picture.jpeg", "picture.jpg"),
        ("images/picture.jpg", "images/picture.jpg"),
        ("https://pictures.example/x/K%C3%BCste%201.jpg?signature=1", unicodedata.normalize("NFD", "Küste 1.jpg")),
        ("tag:example.org,2026:binary_A1-VIEWIMAGE", "tag_example.org_2026_binary_A1-VIEWIMAGE"),
        ("other.jpg", "item.jpg"),
        ("other.jpg", f"{GUID}.jpeg"),
        (None, GUID.replace(":", "_") + "-v3-s2048.jpeg"),
        (None, "260312-99-100001.jpg"),
    ],
)
def test_image_is_resolved_by_href_document_name_or_guid(read_files, href, name):
    (photo, other), failures = read_files(
        {"item.xml": build_photo_xml(GUID, href=href), name: build_jpeg(1), "z.jpg": build_jpeg(2)}
    )
    assert (photo.guid, photo.rendition, other.rendition, failures) == (GUID, build_jpeg(1), build_jpeg(2), [])


@pytest.mark.parametrize(("guid", "name"), [(GUID, "260312-99-1000012.jpg"), ("urn:x:photo-1", "urn_x_photo-1-b.jpg")])
def test_guid_does_not_match_a_longer_name(tmp_path, guid, name):
    (photo, _), _ = read_with_round_trip(
        write_files(tmp_path, {"item.xml": build_photo_xml(guid, href=None), name: build_jpeg()})
    )
    assert photo.rendition is None


def test_same_image_name_resolves_per_directory(read_files):
    files = {f"{name}/item.xml": build_photo_xml(name) for name in "abc"} | {
        "a/picture.jpg": build_jpeg(1),
        "b/picture.jpg": build_jpeg(2),
    }
    assert [photo.rendition for photo in read_files(files)[0]] == [build_jpeg(1), build_jpeg(2), None]


def test_largest_rendition_is_used_and_all_are_claimed(read_files):
    files = {
        "item.xml": build_photo_xml(GUID),
        f"{GUID}-thumb.jpg": build_jpeg(1, (30, 20)),
        f"{GUID}-web.jpg": build_jpeg(1, (300, 200)),
    }
    assert [photo.rendition for photo in read_files(files)[0]] == [build_jpeg(1, (300, 200))]


def test_each_version_takes_its_own_file(read_files):
    files = {f"{n}.xml": build_photo_xml(GUID, version=n) for n in (1, 2)} | {
        f"{GUID}-v{n}.jpg": build_jpeg(n) for n in (1, 2)
    }
    assert [photo.rendition for photo in read_files(files)[0]] == [build_jpeg(1), build_jpeg(2)]


def test_single_image_is_attached_in_a_zip_with_system_files():
    files = {
        "Ordner/": b"",
        "Ordner\\ITEM.XML": build_photo_xml("p"),
        "Ordner/DSC_1.JPG": build_jpeg(),
        "Ordner/Lies mich.txt": b"Hi",
    }
    system_files = {"__MACOSX/Ordner/._DSC_1.JPG": b"\0\5", "Ordner/.DS_Store": b"\0", "Ordner/Thumbs.db": b"\0"}
    assert parse_item(build_zip(files | system_files)) == parse_item(build_photo_zip("p"))


def test_naming_the_item_or_both_files_gives_one_photo(tmp_path):
    write_files(tmp_path, {"item.xml": build_photo_xml("p"), "picture.jpg": build_jpeg(), "unnamed.jpg": build_jpeg(2)})
    for names in (["item.xml"], ["picture.jpg", "item.xml"]):
        assert read_with_round_trip(*(tmp_path / name for name in names)) == ([parse_item(build_photo_zip("p"))], [])


def test_href_cannot_escape_its_directory(tmp_path):
    write_files(tmp_path, {"private.jpg": build_jpeg()})
    for href in ("../private.jpg", str(tmp_path / "private.jpg"), f"file://{tmp_path}/private.jpg"):
        (photo,), _ = read_with_round_trip(write_files(tmp_path / "in", {"item.xml": build_photo_xml("p", href=href)}))
        assert photo.rendition is None


def test_zip_ties_its_single_article_to_unlinked_photos(tmp_path):
    files = {
        "story.xml": build_article_xml("a", links=["p1"], embargo="2099-01-01T00:00:00Z"),
        **{f"{guid}.xml": build_photo_xml(guid, href=f"{guid}.jpg") for guid in ("p1", "p2")},
        **{f"{name}.jpg": build_jpeg(seed) for seed, name in enumerate(("p1", "p2", "loose"))},
    }
    items, _ = read_with_round_trip(write_files(tmp_path, {"a.zip": build_zip(files)}))
    (unlisted_photo,) = (item for item in items if item.kind == "photo" and item.inside == "a")
    assert [item.ties for item in items if item.kind == "package"] == [(("p2", "a"),), ((unlisted_photo.guid, "a"),)]
    assert unlisted_photo.embargo.year == 2099


def test_zip_with_two_articles_or_a_package_adds_no_ties():
    files = {"1.xml": build_article_xml("a"), "2.xml": build_photo_xml("p")}
    assert "package" not in {item.kind for item in parse_items(build_zip(files | {"3.xml": build_article_xml("b")}))}
    items = parse_items(build_zip(files | {"3.xml": build_package_xml("k", "a", [])}))
    assert [item.ties for item in items if item.kind == "package"] == [()]


def test_package_takes_item_classes_from_the_same_message(tmp_path):
    package = build_package_xml("k", "a", ["p"]).replace(b'<itemClass qcode="ninat:text"/>', b"")
    items, _ = read_with_round_trip(write_files(tmp_path, {"m.xml": merge_messages(package, build_article_xml("a"))}))
    assert items[0].ties == (("p", "a"),)


def test_image_among_an_articles_renditions_is_tied_to_it(read_files):
    article = build_article_xml("a").replace(b"<contentSet>", b'<contentSet><remoteContent href="scene.jpg"/>')
    (_, tie, photo), _ = read_files({"story.xml": article, "scene.jpg": build_jpeg()})
    assert (photo.inside, tie.ties) == ("a", ((photo.guid, "a"),))


def test_video_poster_is_not_a_photo(read_files):
    assert read_files(
        {"item.xml": build_photo_xml("v").replace(b"ninat:picture", b"ninat:video"), "picture.jpg": build_jpeg()}
    ) == (
        [],
        [],
    )


@pytest.mark.parametrize("item", [build_photo_xml("p")[:-40], build_photo_xml("p", version="x")])
def test_image_of_a_rejected_item_is_not_a_standalone_photo(read_files, item):
    items, failures = read_files({"item.xml": item, "picture.jpg": embed_iptc(build_jpeg(), {120: "GEHEIM"})})
    assert not items and len(failures) == 1


def test_nested_zips_are_read():
    assert [
        item.guid for item in parse_items(build_zip({"1.zip": build_photo_zip("p1"), "2.zip": build_photo_zip("p2")}))
    ] == [
        "p1",
        "p2",
    ]


def test_directory_is_read_lazily_in_order_despite_special_files(tmp_path):
    write_files(
        tmp_path,
        {
            "b": build_article_xml("b"),
            "a.xml": build_article_xml("a"),
            "sub/c.xml": build_article_xml("c"),
            "README.md": b"<p>",
        },
    )
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    parse_results = read_paths([tmp_path, tmp_path / "missing.xml"])
    assert next(parse_results).skipped_kinds == ("other file",)
    assert next(parse_results).items[0].guid == "a"
    (tmp_path / "b").write_bytes(build_article_xml("changed"))
    remaining_results = list(parse_results)
    assert [item.guid for parse_result in remaining_results for item in parse_result.items] == ["changed", "c"]
    assert [failure.cause for parse_result in remaining_results for failure in parse_result.failures] == [
        "not a regular file",
        "no such file or directory",
    ]


def test_packing_decodes_each_image_once(tmp_path, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        image_resolver,
        "decode_image",
        lambda data, decode=image_resolver.decode_image: decoded.append(data) or decode(data),
    )
    write_files(
        tmp_path,
        {
            "1.xml": build_photo_xml("p"),
            "2.xml": build_photo_xml("p", version=2),
            "picture.jpg": build_jpeg(0, (2000, 1500)),
        },
    )
    assert [(message.kind, message.key) for message in build_messages_from_paths([tmp_path])] == [("photo", "p")] * 2
    assert len(decoded) == 1


def test_entry_with_many_images_is_split_into_messages(tmp_path):
    entry = build_json_entry("a", associations=[build_association(f"p{n}", f"{n}.jpg") for n in range(6)])
    write_files(tmp_path, {"entry.json": encode_json(entry)})
    for n in range(6):
        Image.frombytes("RGB", (512, 512), random.Random(n).randbytes(3 * 512**2)).save(
            tmp_path / f"{n}.jpg", quality=90
        )
    assert len(read_with_round_trip(tmp_path)[0]) == 7
    assert len(list(build_messages_from_paths([tmp_path]))) > 1


def test_item_too_large_for_a_message_is_rejected_but_its_withdrawal_is_sent(tmp_path):
    write_files(
        tmp_path, {"a.xml": build_article_xml("a", status="canceled", body=random.Random(0).randbytes(1_100_000).hex())}
    )
    failure, message = build_messages_from_paths([tmp_path])
    assert failure.code == "too_large" and parse_item(message.data).notice_only


TEXT = st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"]), max_size=30)
STATUS = st.sampled_from(["usable", "withheld", "canceled"])
EMBARGO = st.sampled_from([None, "?", "2026-03-13T05:00:00Z"])
PLAIN_JPEG = st.builds(build_jpeg, st.integers(0, 3), st.sampled_from([(30, 20), (600, 40)]))
ITEM = st.one_of(
    st.builds(build_article_xml, TEXT, body=TEXT, status=STATUS, embargo=EMBARGO, version=st.sampled_from([1, "x"])),
    st.builds(
        build_photo_xml, TEXT, caption=TEXT, status=STATUS, embargo=EMBARGO, href=st.sampled_from([None, "a.jpg", "b"])
    ),
)
ASSOCIATIONS = st.lists(st.builds(build_association, TEXT, st.sampled_from(["a.jpg", "b"]), caption=TEXT), max_size=3)
CONTENT = st.one_of(
    ITEM,
    st.builds(merge_messages, ITEM, ITEM),
    st.lists(st.builds(build_json_entry, TEXT, pubstatus=STATUS, associations=ASSOCIATIONS), max_size=2).map(
        encode_json
    ),
)
IMAGE = PLAIN_JPEG | st.builds(
    embed_iptc, PLAIN_JPEG, st.dictionaries(st.sampled_from([25, 30, 40, 80, 90, 120, 135]), TEXT)
)


def add_truncated_variants(files):
    return files | files.map(lambda data: data[:-30])


FILES = st.fixed_dictionaries(
    {},
    optional={
        "a.xml": add_truncated_variants(CONTENT),
        "c": CONTENT,
        "a.jpg": add_truncated_variants(IMAGE),
        "b.jpg": IMAGE,
    },
)


@settings(max_examples=150)
@given(files=FILES, as_zip=st.booleans())
def test_messages_give_the_same_items_as_the_files(tmp_path_factory, files, as_zip):
    items, _ = read_with_round_trip(
        write_files(tmp_path_factory.mktemp("wire"), {"all.zip": build_zip(files)} if as_zip else files)
    )
    assert all(item.guid and item.content_hash for item in items)


def test_bundled_samples_parse_without_failures():
    items, failures = read_with_round_trip(samples.WIRE_DIRECTORY)
    assert not failures
    assert [bool(item.rendition) for item in items if item.kind == "photo"] == [True] * 5
    assert [item.version for item in items if item.kind == "article"] == [1, 1, 1, 1, 1, 2]
