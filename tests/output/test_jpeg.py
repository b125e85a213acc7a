import io
import json
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from bildtext.output import exiftool
from bildtext.output.jpeg import CaptionedImageWriter
from bildtext.pipeline.captioning import CaptionResult, CaptionSources
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.record import ArticleRef, Entity, PhotoRef, Record, Source
from bildtext.wire.parsing.text import clean_text
from bildtext.wire.reader import read_paths
from support.leak_feed import build_image_with_name
from support.leak_verifier import find_words
from support.servers import parse_json_lines, run_command
from support.wire_checks import parse_item, write_files
from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_photo_zip, build_zip, embed_iptc

CAPTION = "Ayşe Doğan <lacht> & winkt in Köln."
EXPECTED_CHANGES = {
    *("XMP-dc:Description", "XMP-iptcCore:AltTextAccessibility", "XMP-iptcExt:PersonInImage", "XMP-x:XMPToolkit"),
    *("IPTC:Caption-Abstract", "Photoshop:IPTCDigest", "File:CurrentIPTCDigest", "MPImage2:MPImageStart"),
}


def read_tags_by_file(path):
    """Return the tags that ExifTool reads from a file or directory, by file name."""
    options = ["-json", "-G1", "-a", "-u", "-struct", "-b", "--System:all", "--ExifTool:all", "--Composite:all"]
    files = json.loads(
        subprocess.run([*exiftool.find_command(), *options, path], capture_output=True, check=True).stdout
    )
    return {Path(file_tags.pop("SourceFile")).name: file_tags for file_tags in files}


def read_tags(path):
    return read_tags_by_file(path)[path.name]


def find_changed_tags(before, after):
    """Return the tags of `before` that differ in `after`, except those that are expected to change."""
    return {name for name, value in before.items() if after.get(name) != value} - EXPECTED_CHANGES


def read_last_scan(path):
    """Return the JPEG's bytes from its last start-of-scan marker on."""
    data = path.read_bytes()
    return data[data.rindex(b"\xff\xda") :]


def build_record(photo, **changes):
    record = Record(
        photo=PhotoRef(photo.guid, photo.version),
        status="ready",
        language="de",
        caption=CAPTION,
        alt_text="Ayşe Doğan winkt.",
        entities=(
            Entity("Ayşe Doğan", "PER", True, Source(photo.guid, "caption", 0, 10)),
            Entity("Jan Okel", "PER", False, Source("a", "body", 0, 8)),
        ),
    )
    return replace(record, **changes)


def write_copies(paths, output_directory, build_records=lambda photo: [build_record(photo)], short_names=()):
    """Write captioned copies of the photos in `paths`, and return the reported error messages."""
    error_messages = []
    with TemporaryDirectory() as temp_directory:
        writer = CaptionedImageWriter(output_directory, Path(temp_directory), error_messages.append)
        items = [item for parse_result in read_paths(paths, writer.store_original) for item in parse_result.items]
        photos = [item for item in items if item.kind == "photo"]
        results = [
            CaptionResult(record, CaptionSources(photo, None, None, None, "de"), redactor=NameRedactor(short_names))
            for photo in photos
            for record in build_records(photo)
        ]
        assert list(writer.write_images(results)) == results
    return error_messages


def write_single_copy(tmp_path, files, **changes):
    """Write the captioned copy of the only photo in `files`, and return its path."""
    assert (
        write_copies(
            [write_files(tmp_path / "in", files)], tmp_path / "out", lambda photo: [build_record(photo, **changes)]
        )
        == []
    )
    [output_path] = (tmp_path / "out").iterdir()
    return output_path


def build_camera_jpeg():
    """Return a progressive JPEG with EXIF, maker notes, an ICC profile, a comment and custom XMP."""
    exif = Image.Exif()
    exif.update({0x010F: "Kamerawerk", 0x0112: 6})
    exif.get_ifd(0x8769)[0x927C] = b"maker's own notes"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description rdf:about="" xmlns:own="urn:agency:" own:Job="Zürich 7"
        xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/">
      <own:Crop rdf:parseType="Resource"><own:Left>3</own:Left></own:Crop>
      <Iptc4xmpExt:PersonInImage><rdf:Bag><rdf:li>Ria Sand</rdf:li></rdf:Bag></Iptc4xmpExt:PersonInImage>
      </rdf:Description></rdf:RDF></x:xmpmeta>"""
    return build_jpeg(
        size=(900, 600), exif=exif, icc_profile=profile, xmp=xmp.encode(), comment="Notiz", progressive=True
    )


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_the_copy_has_the_new_texts_and_all_other_data_unchanged(tmp_path, encoding):
    original = (
        embed_iptc(build_camera_jpeg(), {120: "Ria Sand in Köln.", 90: "Köln", 80: "Jörg Müller"}, encoding)
        + b"trailer"
    )
    output_path = write_single_copy(tmp_path, {"Köln 1.JPG": original})
    before, after = read_tags(tmp_path / "in" / output_path.name), read_tags(output_path)
    assert after["XMP-dc:Description"] == after["IPTC:Caption-Abstract"] == CAPTION
    assert after["XMP-iptcCore:AltTextAccessibility"] == "Ayşe Doğan winkt."
    assert after["XMP-iptcExt:PersonInImage"] == ["Ria Sand", "Ayşe Doğan"]
    assert (after["IPTC:City"], after["IPTC:By-line"]) == ("Köln", "Jörg Müller")
    # ExifTool reads UTF-8 that is not declared as Latin-1.
    assert find_changed_tags(before, after) == (set() if encoding == "latin-1" else {"IPTC:City", "IPTC:By-line"})
    assert read_last_scan(output_path) == read_last_scan(tmp_path / "in" / output_path.name)
    assert (tmp_path / "in" / output_path.name).read_bytes() == original


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_copy_without_a_protected_name_keeps_its_credit_rights_colours_and_orientation(tmp_path, encoding):
    (exif := Image.Exif())[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    original = build_image_with_name(0, "Jonas Körbel", encoding, exif, icc_profile=profile)
    source = write_files(tmp_path / "in", {"Koerbel.jpg": original})
    assert write_copies([source], tmp_path / "out", short_names=("Jonas K.",)) == []
    [output_path] = (tmp_path / "out").iterdir()
    assert not find_words(output_path.name.encode() + output_path.read_bytes(), ["Körbel"])
    expected = {
        "IPTC:By-line": "Jörg Beispiel",
        "IPTC:City": "Köln",
        "IPTC:SpecialInstructions": "Jonas K. bitte pixeln",
        "IFD0:Copyright": "(c) Jo Beispiel",
        "IFD0:Orientation": "Rotate 90 CW",
        "XMP-photoshop:Headline": "Prozess gegen Jonas K.",
        "XMP-dc:Description": CAPTION,
    }
    after = read_tags(output_path)
    assert {name: after.get(name) for name in expected} == expected
    with Image.open(output_path) as image:
        assert (image.info["icc_profile"], image.tobytes()) == (profile, Image.open(io.BytesIO(original)).tobytes())


def test_a_png_has_no_protected_name_in_any_chunk(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Comment", "Jonas Körbel", zip=True)
    chunks.add(b"prVt", "Jonas Körbel".encode())
    source = write_files(tmp_path / "in", {"p.png": build_jpeg(format="PNG", pnginfo=chunks) + "Körbel".encode()})
    assert write_copies([source], tmp_path / "out", short_names=("Jonas K.",)) == []
    data = (tmp_path / "out/p.png").read_bytes()
    assert find_words(data, ["Körbel", "Doğan"]) == {"Doğan"}
    assert Image.open(io.BytesIO(data)).tobytes() == Image.open(io.BytesIO(build_jpeg(format="PNG"))).tobytes()


def test_no_copy_has_a_gps_position(tmp_path):
    exif = Image.Exif()
    exif.update({0x013B: "Jo Beispiel", 0x8825: {1: "N", 2: (54.0, 19.0, 24.0)}})
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description rdf:about="" xmlns:own="urn:agency:"><own:Flight rdf:parseType="Resource">
      <own:Latitude>54.3233</own:Latitude></own:Flight></rdf:Description></rdf:RDF></x:xmpmeta>"""
    originals = {
        "exif.jpg": build_jpeg(1, exif=exif),
        "exif.png": build_jpeg(2, exif=exif, format="PNG"),
        "xmp.jpg": build_jpeg(3, xmp=xmp),
        "trailer.jpg": build_camera_jpeg() + build_jpeg(4, exif=exif),
        "mpo.jpg": build_jpeg(5, exif=exif, format="MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))]),
    }
    assert write_copies([write_files(tmp_path / "in", originals)], tmp_path / "out") == []
    tags_by_file = read_tags_by_file(tmp_path / "out")
    assert tags_by_file.keys() == originals.keys()
    assert "Latitude" not in str(tags_by_file)
    assert all(path.read_bytes().count(b"\xff\xd8\xff") <= 1 for path in (tmp_path / "out").iterdir())
    assert {tags_by_file[name]["IFD0:Artist"] for name in ("exif.jpg", "exif.png", "mpo.jpg")} == {"Jo Beispiel"}


def test_real_photos_keep_their_pixels_and_metadata(corpus, tmp_path):
    originals = {}
    for _ in read_paths(
        [corpus / "wire"], lambda photo, file: originals.setdefault(photo.picture_hash, file.read_bytes())
    ):
        pass
    source = write_files(tmp_path / "in", {f"{name}.jpg": data for name, data in originals.items()})
    assert write_copies([source], tmp_path / "out") == []
    before, after = read_tags_by_file(source), read_tags_by_file(tmp_path / "out")
    assert len(before) == len(after) == len(originals) > 0
    for name in before:
        assert find_changed_tags(before[name], after[name]) <= {"IPTC:CodedCharacterSet"}
        assert after[name]["XMP-dc:Description"] == after[name]["IPTC:Caption-Abstract"] == CAPTION
        assert read_last_scan(source / name) == read_last_scan(tmp_path / "out" / name)


def test_iim_that_is_too_long_or_out_of_order_is_written_and_kept(tmp_path):
    image_data = embed_iptc(build_jpeg(), {120: "Alt.", 20: "Fähre;" * 20, 0: "\0\2", 30: "RTRX"}, "latin-1")
    after = read_tags(write_single_copy(tmp_path, {"p.jpg": image_data.replace(b"\x1c\x02\x1e", b"\x1c\x01\x1e")}))
    assert (after["IPTC:Caption-Abstract"], after["IPTC:SupplementalCategories"]) == (CAPTION, "Fähre;" * 20)


def test_a_second_image_in_an_mpo_file_remains_readable(tmp_path):
    mpo_data = build_jpeg(format="MPO", save_all=True, append_images=[Image.new("RGB", (8, 8), "red")])
    with Image.open(write_single_copy(tmp_path, {"p.jpg": mpo_data})) as image:
        image.seek(1)
        assert image.size == (8, 8)


def test_a_png_stays_a_png(tmp_path):
    output_path = write_single_copy(tmp_path, {"picture": build_jpeg(format="PNG")})
    assert (output_path.name, read_tags(output_path)["XMP-dc:Description"]) == ("picture.png", CAPTION)
    assert Image.open(io.BytesIO(output_path.read_bytes())).tobytes() == Image.open(tmp_path / "in/picture").tobytes()


def test_a_caption_that_needs_review_is_marked_in_every_tag_and_not_parsed_as_the_agencys(tmp_path):
    output_path = write_single_copy(
        tmp_path, {"p.jpg": embed_iptc(build_jpeg(), {120: "Am Kai."})}, status="review", reasons=("weak-match",)
    )
    texts = [value for value in read_tags(output_path).values() if "winkt" in str(value)]
    assert len(texts) >= 3
    assert all(text.startswith("[UNGEPRÜFT] ") for text in texts)
    assert parse_item(output_path.read_bytes()).caption == "Am Kai."


def test_a_corrected_name_is_removed_and_usage_terms_from_the_caption_are_kept(tmp_path):
    files = {
        "p.xml": build_photo_xml("p", caption="Ayşe Doğan winkt."),
        "p.jpg": embed_iptc(build_camera_jpeg(), {120: "Ria Sand."}),
    }
    output_path = write_single_copy(tmp_path, files, credit="Jo/dpa", restrictions=("Nur redaktionell",))
    after = read_tags(output_path)
    assert b"Ria Sand" not in output_path.read_bytes()
    assert (after["XMP-photoshop:Credit"], after["XMP-xmpRights:UsageTerms"]) == ("Jo/dpa", "Nur redaktionell")


def test_the_ready_record_with_the_most_reliable_match_is_written(tmp_path):
    def build_records(photo):
        cases = [("review", "a", "link"), ("ready", "b", "similarity"), ("ready", "d", "title")]
        cases += [("ready", "c", "title"), ("held", "0", "link")]
        return [
            build_record(photo, status=status, caption=guid, article=ArticleRef(guid, 1, match_kind, 1))
            for status, guid, match_kind in cases
        ]

    assert write_copies([write_files(tmp_path / "in", {"p.jpg": build_jpeg()})], tmp_path / "out", build_records) == []
    assert read_tags(tmp_path / "out/p.jpg")["XMP-dc:Description"] == "c"


def test_no_file_is_overwritten_or_written_outside_the_output_directory(tmp_path):
    unusual_files = {
        "deep/er/-odd\n$(name)" + "ü" * 300 + ".jpg": build_jpeg(3),
        "taken.jpg": build_jpeg(4),
        "linked.jpg": build_jpeg(5),
    }
    source = write_files(
        tmp_path / "in",
        {"1.zip": build_photo_zip("1"), "2.zip": build_photo_zip("2", seed=2), "3.zip": build_zip(unusual_files)},
    )
    output_directory = write_files(tmp_path / "out", {"taken.jpg": b"theirs"})
    (output_directory / "linked.jpg").symlink_to(tmp_path / "elsewhere.jpg")
    for _ in range(2):  # writing an identical copy again is no error
        assert sorted(write_copies([source], output_directory)) == [
            f"{output_directory / name}: not written: another file has this name"
            for name in ("linked.jpg", "taken.jpg")
        ]
    assert (output_directory / "taken.jpg").read_bytes() == b"theirs"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
    assert sorted(path.name[:7] for path in output_directory.iterdir()) == [
        "linked.",
        "odd__(n",
        "picture",
        "picture",
        "taken.j",
    ]


def test_a_file_that_exiftool_rejects_does_not_fail_the_others(tmp_path):
    write_files(tmp_path, {"0.jpg": build_jpeg()[:40], "1.jpg": build_jpeg()})
    failures = exiftool.rewrite_tags(tmp_path, {name: ["-XMP-dc:Title=x"] for name in ("0.jpg", "1.jpg")})
    assert list(failures) == ["0.jpg"]
    assert failures["0.jpg"].startswith("ExifTool says")


@settings(max_examples=2)
@given(st.lists(st.text(min_size=1).map("a{}".format).map(clean_text), min_size=3, max_size=3))
def test_arbitrary_text_is_written_verbatim(tmp_path_factory, texts):
    caption = " ".join([*texts, "-o x.jpg $FileName @ &amp; \\n #[CSTR] 😀", "ü" * 1500])
    after = read_tags(write_single_copy(tmp_path_factory.mktemp("text"), {"p.jpg": build_jpeg()}, caption=caption))
    assert after["XMP-dc:Description"] == caption
    assert caption.startswith(after["IPTC:Caption-Abstract"])


def test_the_command_writes_the_newest_original_and_nothing_held_or_withdrawn(tmp_path):
    large_image = build_jpeg(7, size=(1600, 1200))
    files = {
        "a.xml": build_article_xml("a", links=["p"]),
        "new.zip": build_zip({"p.xml": build_photo_xml("p", version=2), "p.jpg": large_image}),
        "old.zip": build_photo_zip("p"),
        "held.zip": build_photo_zip("h", image=large_image, embargo="2999-01-01T00:00:00Z"),
        "gone.zip": build_photo_zip("g", seed=2),
        "notice.xml": build_photo_xml("g", version=2, status="canceled"),
    }
    completed_process = run_command(
        "caption", write_files(tmp_path / "in", files), "--write-jpeg", tmp_path / "out", "--format", "jsonl"
    )
    [record] = [record for record in parse_json_lines(completed_process) if record["caption"]]
    [output_path] = (tmp_path / "out").iterdir()
    assert (output_path.name, read_tags(output_path)["XMP-dc:Description"]) == ("p.jpg", record["caption"])
    assert large_image.endswith(read_last_scan(output_path))
    assert "1 of the 3 photos" in completed_process.stderr
