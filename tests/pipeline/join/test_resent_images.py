"""An image file that is sent again with other metadata is a new version of the same photo."""

import os
from dataclasses import replace
from datetime import timedelta
from itertools import permutations

import pytest

from bildtext.ingest.message_builder import build_messages_from_paths
from bildtext.pipeline.intake import build_new_versions
from bildtext.schema.decisions import Approval, Decision
from bildtext.wire.newsml.generated_items import build_tie
from bildtext.wire.parsing.envelope import add_content_hash
from bildtext.wire.reader import read_message
from support.tiny_model import NOW, TinyCaptioner, build_pipeline, collect_records
from support.wire_checks import parse_item, parse_items
from support.wire_files import build_article_xml, build_jpeg, build_xmp, build_zip, embed_iptc

CAPTIONS = ["Eine Fähre liegt im Hafen.", "Ein Frachter liegt im Hafen.", "Ein Segelschiff liegt im Hafen."]
EDITED_CAPTION = "Das Schiff wartet am Kai."
GUIDS = ["", "urn:newsml:example.com:p"]


def build_image(caption, guid="", datasets=None, **xmp_properties):
    xmp = build_xmp({name.replace("_", ":"): value for name, value in xmp_properties.items()})
    return embed_iptc(build_jpeg(xmp=xmp), {120: caption, 5: guid, **(datasets or {})})


def build_story_zip(image):
    return build_zip({"a.xml": build_article_xml("a"), "p.jpg": image})


def get_only_record(pipeline):
    """Return the only record of `pipeline` that is not withdrawn."""
    (record,) = (record for record in collect_records(pipeline).values() if record.status != "withdrawn")
    return record


def add_edit(pipeline, photo_guid):
    approval = Approval(caption=EDITED_CAPTION, own=("caption",))
    decision = Decision(
        id="d",
        photo=photo_guid,
        article=None,
        number=1,
        follows=None,
        editor="Ada",
        time=NOW,
        action="edit",
        approval=approval,
    )
    pipeline.index.add_decisions([decision])


def add_legacy_file(pipeline, data, guid):
    """Index the file content `data` as release 0.2.0 stored it: its photo has `guid` and no file times."""
    items = [item for item in parse_items(data) if item.kind != "package"]
    photo = add_content_hash(replace(items.pop(), guid=guid, received=None))
    items += [photo, build_tie(guid, photo.inside)] if photo.inside else [photo]
    pipeline.index.add_versions(build_new_versions(items, pipeline.index.store, TinyCaptioner(), "de"))
    pipeline.photo_guids[guid] = None


@pytest.mark.parametrize("guid", GUIDS)
@pytest.mark.parametrize("time_property", ["xmp_MetadataDate", "Iptc4xmpExt_IptcLastEdited"])
def test_the_newer_metadata_wins_in_any_order(guid, time_property):
    captions = [CAPTIONS[0], CAPTIONS[1], CAPTIONS[0]]  # the last edit reverts the one before it
    files = [
        build_image(caption, guid, **{time_property: f"2026-03-12T0{hour}:00:00Z"})
        for hour, caption in enumerate(captions)
    ]
    for ordered_files in permutations(files):
        assert CAPTIONS[0] in get_only_record(build_pipeline(*ordered_files, files[1])).caption


@pytest.mark.parametrize("guid", GUIDS)
@pytest.mark.parametrize("package_image", [bytes, build_story_zip])
def test_without_embedded_times_the_later_file_wins_in_any_order(tmp_path, guid, package_image):
    for original, correction in permutations(CAPTIONS[:2]):
        messages = []
        for modified_time, caption in enumerate([original, correction], 1_700_000_000):
            (path := tmp_path / "file").write_bytes(package_image(build_image(caption, guid)))
            os.utime(path, (modified_time, modified_time))
            messages.append([message.data for message in build_messages_from_paths([path])])
        for first, second in permutations(messages):
            assert correction in get_only_record(build_pipeline(*first, *second, *messages[0])).caption


@pytest.mark.parametrize("guid", GUIDS)
@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("interval", [timedelta(0), timedelta(seconds=1)])
def test_without_any_file_time_the_later_message_wins_and_a_redelivery_does_not(guid, batch_size, interval):
    for original, correction in permutations(CAPTIONS[:2]):
        photos = [
            *read_message(build_image(caption, guid), "test", NOW + index * interval).items
            for index, caption in enumerate([original, correction, original])
        ]
        pipeline = build_pipeline()
        for start in range(0, len(photos), batch_size):
            pipeline.add_items(photos[start : start + batch_size])
        assert correction in get_only_record(pipeline).caption


def test_a_correction_in_a_story_zip_replaces_the_standalone_file():
    pipeline = build_pipeline(build_image(CAPTIONS[0]), build_story_zip(build_image(CAPTIONS[1])))
    assert CAPTIONS[1] in get_only_record(pipeline).caption


def test_a_kill_without_a_guid_cancels_the_photo_in_any_order():
    for files in permutations([build_image(CAPTIONS[0]), build_image("", datasets={42: "01"})]):
        assert [record.reasons for record in collect_records(build_pipeline(*files)).values()] == [("canceled",)]


def test_an_editors_text_survives_a_correction():
    pipeline = build_pipeline(build_image(CAPTIONS[0]))
    add_edit(pipeline, get_only_record(pipeline).photo.guid)
    pipeline.add_items([parse_item(build_image(CAPTIONS[1]))])
    record = get_only_record(pipeline)
    assert (record.caption, record.reasons) == (EDITED_CAPTION, ("source-changed",))


@pytest.mark.parametrize("package_image", [bytes, build_story_zip])
def test_a_photo_of_release_0_2_0_keeps_its_guid(package_image):
    pipeline = build_pipeline()
    add_legacy_file(pipeline, package_image(build_image(CAPTIONS[0])), "urn:bildtext:old")
    for sent_caption, expected in [(CAPTIONS[0],) * 2, (CAPTIONS[1],) * 2, (CAPTIONS[0], CAPTIONS[1])]:
        for item in parse_items(package_image(build_image(sent_caption))):
            pipeline.add_items([item])
        record = get_only_record(pipeline)
        assert record.photo.guid == "urn:bildtext:old" and expected in record.caption


@pytest.mark.parametrize("edited_guid", ["urn:bildtext:0", "urn:bildtext:1"])
def test_of_two_photos_that_release_0_2_0_made_of_one_image_the_edited_one_stays(edited_guid):
    pipeline = build_pipeline()
    for index, caption in enumerate(CAPTIONS[:2]):
        add_legacy_file(pipeline, build_image(caption), f"urn:bildtext:{index}")
    add_edit(pipeline, edited_guid)
    pipeline.add_items([parse_item(build_image(CAPTIONS[2]))])
    record = get_only_record(pipeline)
    assert (record.photo.guid, record.caption) == (edited_guid, EDITED_CAPTION)


def test_a_message_from_the_ingest_of_release_0_2_0_joins_the_photo_in_any_order():
    for files in permutations([build_image(CAPTIONS[0], "urn:bildtext:old"), build_image(CAPTIONS[1])]):
        assert get_only_record(build_pipeline(*files))
