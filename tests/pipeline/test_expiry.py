"""The records of a photo once it or its article expires, and when one of their dates is unreadable."""

from datetime import timedelta
from itertools import permutations

import pytest

from bildtext.pipeline.plan import plan_records
from support.tiny_model import NOW, build_pipeline, collect_records
from support.wire_files import build_article_xml, build_jpeg, build_photo_zip, build_zip

EXPIRY = NOW + timedelta(hours=2)
EXPIRES = f"<expires>{EXPIRY.isoformat()}</expires>"


def get_statuses(pipeline, now):
    return {
        article: (record.status, *record.reasons) for (_, article), record in collect_records(pipeline, now).items()
    }


def test_an_expired_photo_is_withdrawn_by_a_timer():
    pipeline = build_pipeline(build_photo_zip("p", item_meta=EXPIRES))
    (candidates,) = pipeline.index.find_candidates(["p"], {})
    assert plan_records(candidates, NOW).next_transition == EXPIRY
    assert get_statuses(pipeline, NOW) == {None: ("ready",)}
    assert get_statuses(pipeline, EXPIRY) == {None: ("withdrawn", "expired")}


def test_the_text_of_an_expired_article_leaves_the_caption():
    pipeline = build_pipeline(build_photo_zip("p"), build_article_xml("a", links=["p"], item_meta=EXPIRES))
    (candidates,) = pipeline.index.find_candidates(["p"], {})
    assert plan_records(candidates, NOW).next_transition == EXPIRY
    assert get_statuses(pipeline, EXPIRY) == {"a": ("withdrawn", "expired"), None: ("ready",)}
    assert all(b"Betrieb" not in record.to_json() for record in collect_records(pipeline, EXPIRY).values())


def test_a_photo_inside_an_article_expires_with_it_unless_a_later_version_extends_it():
    package = build_zip({"a.xml": build_article_xml("a", item_meta=EXPIRES), "p.jpg": build_jpeg()})
    assert get_statuses(build_pipeline(package), EXPIRY) == {"a": ("withdrawn", "expired")}
    for files in permutations([package, build_article_xml("a", version=2)]):
        assert get_statuses(build_pipeline(*files), EXPIRY)["a"][0] != "withdrawn"


@pytest.mark.parametrize("caption", ["Eine Fähre liegt im Hafen.", "Ein Schiff liegt am Kai.", "Ein Boot legt ab."])
def test_an_expiry_applies_if_the_same_version_was_also_sent_without_it(caption):
    for files in permutations([build_photo_zip("p", caption=caption), build_photo_zip("p", item_meta=EXPIRES)]):
        assert get_statuses(build_pipeline(*files), EXPIRY) == {None: ("withdrawn", "expired")}


@pytest.mark.parametrize("fields", [{"taken": "03/02/2026"}, {"item_meta": "<expires>bald</expires>"}])
def test_an_unreadable_date_sends_the_record_to_review(fields):
    assert get_statuses(build_pipeline(build_photo_zip("p", **fields)), NOW) == {None: ("review", "unreadable-date")}
