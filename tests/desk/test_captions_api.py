"""`POST /v1/captions`, with the stack's models."""

import pytest
from fastapi.testclient import TestClient

from bildtext.desk.app import create_app
from bildtext.desk.state import Desk
from bildtext.desk.stream.feed import Feed
from bildtext.schema.record import Record
from bildtext.settings import Settings
from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_photo_zip, merge_messages

TEXT = "Neue Fähre für Kiel\n\nDie Stadt Kiel hat eine neue Fähre\nin Betrieb genommen.\n\nSie fährt mit Strom.\n"
SENTENCE = "Die Stadt Kiel hat eine neue Fähre in Betrieb genommen."


@pytest.fixture(scope="module")
def post_files(stack):
    client = TestClient(create_app(Desk(stack.settings, Feed(), None), None), base_url="http://localhost")

    def send_request(files, **fields):
        return client.post("/v1/captions", files=[("files", file) for file in files.items()], data=fields)

    return send_request


@pytest.mark.parametrize(
    "photo",
    [
        {"p.zip": build_photo_zip("p")},
        {"p.xml": build_photo_xml("p"), "C:\\Bilder\\picture.jpg": build_jpeg()},
        {"../.x": build_jpeg()},
    ],
    ids=["zip", "item and image", "image only"],
)
def test_photo_is_captioned_for_the_only_uploaded_article(post_files, photo):
    [record] = post_files(photo | {"a.xml": build_article_xml("a")}).json()["records"]
    assert (record["article"]["guid"], bool(record["scene"])) == ("a", True)
    assert SENTENCE in record["caption"]
    assert record.keys() == Record.__dataclass_fields__.keys()


def test_plain_text_article_gives_the_same_caption_as_field_and_as_windows_file(post_files):
    photo = {"p.zip": build_photo_zip("p")}
    [from_field] = post_files(photo, text=TEXT).json()["records"]
    [from_file] = post_files(photo | {"a.txt": TEXT.replace("\n", "\r\n").encode("utf-8-sig")}).json()["records"]
    assert SENTENCE in from_field["caption"]
    assert (from_file["caption"], from_file["article"]) == (from_field["caption"], from_field["article"])


def test_matching_selects_among_several_articles(post_files):
    files = {
        "p.zip": build_photo_zip("p"),
        "a.xml": build_article_xml("a"),
        "b.xml": build_article_xml("b", links=["p"]),
    }
    assert [record["article"]["guid"] for record in post_files(files).json()["records"]] == ["b"]


@pytest.mark.parametrize(
    "article",
    [
        {"a.xml": build_article_xml("a", embargo="2099-01-01T00:00:00Z")},
        {"a.txt": f"Sperrfrist: 1. Januar 2099, 12.00 Uhr\n\n{SENTENCE}".encode()},
    ],
    ids=["xml", "text"],
)
def test_embargoed_article_gives_no_text(post_files, article):
    response = post_files({"x.jpg": build_jpeg()} | article)
    assert "held" in [record["status"] for record in response.json()["records"]]
    assert "Betrieb" not in response.text


def test_bad_files_are_reported_and_other_files_are_captioned(post_files):
    response = post_files({"p.zip": build_photo_zip("p"), "half.jpg": build_jpeg()[:400], "a.pdf": b"%PDF"})
    assert (response.status_code, len(response.json()["records"])) == (200, 1)
    error_codes = {failure["name"]: failure["code"] for failure in response.json()["refusals"]}
    assert error_codes == {"half.jpg": "bad_picture", "a.pdf": "unknown_format"}


def test_request_without_usable_photo_returns_error_detail(post_files):
    for response, expected_detail in [
        (post_files({"half.jpg": build_jpeg()[:400]}), "half.jpg: the JPEG is truncated"),
        (post_files({"a.xml": build_article_xml("a")}), "no photo"),
        (post_files({}), "no photo"),
        (post_files({"x.jpg": build_jpeg()}, language="fr"), "language"),
        (post_files({"x.jpg": build_jpeg()}, article=TEXT), "unknown field 'article'"),
    ]:
        assert (response.status_code, expected_detail in response.json()["detail"]) == (422, True)
    assert (
        post_files({"many.xml": merge_messages(*(build_article_xml(f"a{index}") for index in range(51)))}).status_code
        == 413
    )


def test_openapi_schema_names_are_stable():
    schemas = create_app(Desk(Settings(), Feed(), None), None).openapi()["components"]["schemas"]
    assert schemas.keys() == {
        *("Body_caption", "Captions", "Problem", "Refusal", "Code"),
        *("Record", "PhotoRef", "ArticleRef", "Entity", "Excerpt", "Review", "Source", "Suggestion", "Topic"),
    }
    assert schemas["Captions"]["properties"]["refusals"]["items"] == {"$ref": "#/components/schemas/Refusal"}
    assert schemas["Refusal"]["properties"]["code"] == {"$ref": "#/components/schemas/Code"}
    assert schemas["Refusal"]["title"] == "Refusal"
