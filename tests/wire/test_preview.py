import pytest
from PIL import ImageFile

from bildtext.wire.preview import is_urgent, preview_items
from support.wire_files import (
    build_article_xml,
    build_jpeg,
    build_json_entry,
    build_photo_zip,
    build_zip,
    embed_iptc,
    encode_json,
)


@pytest.mark.parametrize("urgency", [1, 2, 3, 10])
def test_urgency_1_and_2_are_urgent_in_every_format(urgency):
    element = f"<urgency>{urgency}</urgency>"
    files = [
        build_article_xml("a", content_meta=element),
        build_zip({"inner.zip": build_photo_zip("p", content_meta=element)}),
        encode_json(build_json_entry("a", urgency=urgency)),
        embed_iptc(build_jpeg(), {10: str(urgency)}),
    ]
    assert list(map(is_urgent, files)) == [urgency <= 2] * len(files)


def test_a_preview_decodes_no_pixels(monkeypatch):
    file = build_photo_zip("p", status="canceled")
    monkeypatch.delattr(ImageFile.ImageFile, "load_prepare")
    assert [(item.guid, item.status) for item in preview_items(file)] == [("p", "canceled"), ("", "usable")]


@pytest.mark.parametrize("file", [build_article_xml("a")[:-40], build_photo_zip("p")[:-40], build_jpeg()[:20]])
def test_damaged_input_has_no_preview_and_is_not_urgent(file):
    assert (preview_items(file), is_urgent(file)) == (None, False)
