"""The records of a photo as its items arrive, change, are embargoed and are withdrawn."""

from datetime import timedelta

import pytest

from bildtext.errors import BadInputError
from bildtext.pipeline import captioning
from bildtext.pipeline.offline import OfflinePipeline
from bildtext.wire.reader import read_message
from support.tiny_model import NOW, TinyCaptioner, build_pipeline, collect_records
from support.wire_files import (
    build_article_xml,
    build_association,
    build_json_entry,
    build_package_xml,
    build_photo_xml,
    build_photo_zip,
    encode_json,
)

LATER = NOW + timedelta(hours=2)
SECRET = "Die Reederei entlässt ihren Geschäftsführer."
PHOTO = build_photo_zip("p")
ARTICLE = build_article_xml("a", links=["p"])
QUOTING_PHOTO = build_photo_zip("p", caption="Eine Fähre liegt im Hafen. (zu dpa: «Kiel eröffnet eine neue Fähre»)")


def get_statuses(*files, now=NOW):
    return {
        key: (record.status, *record.reasons) for key, record in collect_records(build_pipeline(*files), now).items()
    }


def build_notice(build_xml, guid, status, version=2):
    return build_xml(guid, version=version, status=status, headline="", **{"body" if guid == "a" else "caption": ""})


def test_a_photo_has_a_photo_only_record_until_its_article_arrives():
    assert get_statuses(PHOTO) == {("p", None): ("ready",)}
    assert get_statuses(PHOTO, ARTICLE) == get_statuses(ARTICLE, PHOTO) == {("p", "a"): ("ready",)}


def test_an_article_without_its_photo_has_no_record():
    assert get_statuses(ARTICLE) == {}


def test_later_versions_add_and_drop_links():
    unlinked = build_article_xml("a", version=2, headline="Wetter", body="Es regnet.")
    assert set(get_statuses(PHOTO, ARTICLE, unlinked)) == {("p", None)}
    assert set(get_statuses(PHOTO, unlinked, build_article_xml("a", version=3, links=["p"]))) == {("p", "a")}


def test_photos_and_articles_are_joined_many_to_many():
    files = (
        PHOTO,
        build_photo_zip("q", seed=1),
        build_article_xml("a", links=["p", "q"]),
        build_article_xml("b", links=["p"]),
    )
    assert set(get_statuses(*files)) == {("p", "a"), ("q", "a"), ("p", "b")}


def test_a_link_holds_outside_the_window_and_a_reference_does_not():
    long_after = NOW + timedelta(days=400)
    assert set(get_statuses(PHOTO, build_article_xml("a", links=["p"], created=long_after))) == {("p", "a")}
    assert set(get_statuses(QUOTING_PHOTO, build_article_xml("a", created=long_after))) == {("p", None)}


def test_a_quoted_headline_still_matches_after_it_has_changed():
    reworded = build_article_xml("a", version=2, headline="Neues Schiff auf der Förde")
    for files in ([QUOTING_PHOTO, build_article_xml("a"), reworded], [reworded, QUOTING_PHOTO, build_article_xml("a")]):
        article = collect_records(build_pipeline(*files))["p", "a"].article
        assert (article.version, article.match) == (2, "reference")


def test_a_package_links_until_a_later_version_drops_the_photo():
    story = build_article_xml("a", headline="Wetter", body="Es regnet.")
    assert set(get_statuses(build_package_xml("k", "a", ["p"]), PHOTO, story)) == {("p", "a")}
    assert set(
        get_statuses(build_package_xml("k", "a", ["p"]), PHOTO, story, build_package_xml("k", "a", ["q"], version=2))
    ) == {("p", None)}


def test_of_two_versions_with_one_number_the_one_with_pixels_is_used():
    for files in ([build_photo_xml("p"), PHOTO], [PHOTO, build_photo_xml("p")]):
        assert collect_records(build_pipeline(*files))["p", None].scene


@pytest.mark.parametrize("status", ["canceled", "withheld"])
def test_a_photo_gets_a_photo_only_record_when_its_article_is_withdrawn(status):
    notice = build_notice(build_article_xml, "a", status)
    expected = {("p", "a"): ("withdrawn", status), ("p", None): ("ready",)}
    assert get_statuses(PHOTO, ARTICLE, notice) == get_statuses(notice, notice, ARTICLE, PHOTO) == expected


def test_a_withheld_item_can_be_restored_and_a_canceled_one_cannot():
    restored_version = build_photo_zip("p", version=3)
    assert get_statuses(PHOTO, ARTICLE, build_notice(build_photo_xml, "p", "withheld"), restored_version) == {
        ("p", "a"): ("ready",)
    }
    assert get_statuses(PHOTO, ARTICLE, build_notice(build_photo_xml, "p", "canceled"), restored_version) == {
        ("p", "a"): ("withdrawn", "canceled")
    }


def test_a_withdrawal_applies_even_when_the_image_is_corrupt():
    broken = build_photo_zip("p", version=2, status="canceled", image=b"\xff\xd8\xff\xe0 cut off")
    assert get_statuses(PHOTO, broken) == {("p", None): ("withdrawn", "canceled")}


def test_an_embargoed_article_holds_its_record_and_does_not_affect_the_photo_only_record():
    pipeline = build_pipeline(PHOTO, build_article_xml("a", links=["p"], body=SECRET, embargo=LATER))
    before = collect_records(pipeline)
    assert {key: record.status for key, record in before.items()} == {("p", "a"): "held", ("p", None): "ready"}
    assert before["p", None] == collect_records(build_pipeline(PHOTO))["p", None]
    assert b"Reederei" not in before["p", "a"].to_json()
    assert SECRET in collect_records(pipeline, LATER)["p", "a"].caption


def build_article_with_photo(urn, caption, photo_version=1, **fields):
    return encode_json(
        build_json_entry(urn, associations=[build_association("p", caption=caption, version=photo_version)], **fields)
    )


def test_an_embedded_photo_inherits_the_restrictions_of_its_article():
    embargoed_article = build_article_with_photo("a", SECRET, embargoed=LATER.isoformat())
    assert get_statuses(embargoed_article) == {("p", "a"): ("held", "embargo")}
    assert get_statuses(embargoed_article, build_article_xml("b", links=["p"])) == dict.fromkeys(
        [("p", "a"), ("p", "b")], ("held", "embargo")
    )
    assert get_statuses(embargoed_article, encode_json(build_json_entry("a", version=9, pubstatus="canceled"))) == {
        ("p", "a"): ("withdrawn", "canceled")
    }
    assert get_statuses(embargoed_article, encode_json(build_json_entry("a", version=9))) == {}


def test_an_embargo_that_is_lifted_early_releases_the_embedded_photo():
    embargoed_article = build_article_with_photo(
        "a", "Eine Fähre legt ab.", photo_version=2, embargoed=LATER.isoformat()
    )
    assert collect_records(
        build_pipeline(embargoed_article, build_article_with_photo("a", "Eine Fähre legt ab.", version=9))
    )["p", "a"].caption


def test_the_caption_from_a_secret_article_stays_out_of_the_photos_other_records():
    records = collect_records(
        build_pipeline(PHOTO, build_article_with_photo("a", SECRET, photo_version=5, embargoed=LATER.isoformat()))
    )
    assert records["p", None].photo.version == 1
    assert not any(b"Reederei" in record.to_json() for record in records.values())


def test_corrections_and_duplicates_run_no_model_twice():
    captioner = TinyCaptioner()
    pipeline = build_pipeline(PHOTO, ARTICLE, PHOTO, ARTICLE, captioner=captioner)
    collect_records(pipeline)
    pipeline.add_items(read_message(build_photo_zip("p", version=2, caption="Eine Fähre legt ab."), "test").items)
    assert "Fähre legt" in collect_records(pipeline)["p", "a"].caption
    assert (captioner.encoded_count, captioner.described_count, captioner.embedded_count) == (1, 1, 1)


def test_an_embedded_photo_that_arrives_before_its_embargoed_article_is_not_published():
    pipeline = build_pipeline(build_article_with_photo("a", "Eine Fähre legt ab.", version=1))
    embargoed_items = read_message(
        build_article_with_photo("a", SECRET, 2, version=2, embargoed=LATER.isoformat()), "test"
    ).items
    pipeline.add_items([item for item in embargoed_items if item.kind == "photo"])
    assert not any(b"Reederei" in record.to_json() for record in collect_records(pipeline).values())


def test_an_unparsable_version_lifts_no_restriction():
    unparsable_version = build_photo_zip(
        "p", version=3, embargo=NOW - timedelta(hours=1), image=b"\xff\xd8\xff\xe0 cut off"
    )
    assert get_statuses(PHOTO, build_notice(build_photo_xml, "p", "withheld"), unparsable_version) == {
        ("p", None): ("withdrawn", "withheld")
    }
    assert get_statuses(build_photo_zip("p", embargo=LATER), unparsable_version) == {("p", None): ("held", "embargo")}


def test_a_photo_canceled_inside_an_article_stays_so_when_the_article_drops_it():
    canceling_version = encode_json(
        build_json_entry("a", version=1, associations=[build_association("p", version=2, pubstatus="canceled")])
    )
    version_without_photo = encode_json(build_json_entry("a", version=2))
    assert set(get_statuses(PHOTO, canceling_version, version_without_photo).values()) == {("withdrawn", "canceled")}


def test_a_notice_without_content_withholds_the_same_version_number():
    notice = build_photo_xml("p", status="withheld", caption="", created=LATER)
    assert get_statuses(PHOTO, notice) == get_statuses(notice, PHOTO) == {("p", None): ("withdrawn", "withheld")}


@pytest.mark.parametrize("error_type", [ZeroDivisionError, BadInputError])
def test_a_photo_that_raises_is_held_and_the_others_are_captioned(monkeypatch, error_type):
    compose, failures = captioning.compose_record, []

    def compose_or_raise(photo, *arguments, **keywords):
        if photo.guid != "q":
            raise error_type("the photo is unusable")
        return compose(photo, *arguments, **keywords)

    monkeypatch.setattr(captioning, "compose_record", compose_or_raise)
    pipeline = OfflinePipeline(TinyCaptioner(), captioning.CaptionOptions(), on_failure=failures.append)
    pipeline.add_items([*read_message(PHOTO, "test").items, *read_message(build_photo_zip("q"), "test").items])
    assert {key: record.status for key, record in collect_records(pipeline).items()} == {
        ("p", None): "held",
        ("q", None): "ready",
    }
    assert failures == [f"p: bildtext failed on it with {error_type.__name__}"]
