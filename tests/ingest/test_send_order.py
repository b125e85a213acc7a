import pytest

from bildtext.ingest import send_order
from bildtext.ingest.message_builder import build_messages_from_paths
from support.wire_files import build_article_xml, build_photo_zip

FILES = (
    build_photo_zip("early"),
    build_photo_zip("alone"),
    build_photo_zip("killed"),
    build_photo_zip("killed", version=2, status="canceled"),
    build_photo_zip("urgent", content_meta="<urgency>1</urgency>"),
    build_article_xml("a", links=["early", "late"]),
    build_photo_zip("late"),
)


@pytest.mark.parametrize(
    ("max_buffer_bytes", "expected"),
    [(1 << 20, "killed killed urgent a late early alone"), (0, "early alone killed killed urgent a late")],
)
def test_photos_are_sent_after_the_articles_as_far_as_the_buffer_allows(
    tmp_path, monkeypatch, max_buffer_bytes, expected
):
    monkeypatch.setattr(send_order, "MAX_BUFFER_BYTES", max_buffer_bytes)
    paths = [tmp_path / str(index) for index in range(len(FILES))]
    for path, file in zip(paths, FILES, strict=True):
        path.write_bytes(file)
    messages = send_order.send_articles_first(build_messages_from_paths(paths))
    assert [message.key for message in messages] == expected.split()
