"""Which replayed records lose their text where a replay and the live index differ."""

from types import SimpleNamespace

import pytest

from bildtext.schema.items import Status
from bildtext.schema.record import ArticleRef, PhotoRef
from bildtext.stream.retraction.replayed_records import ReplayedRecord
from bildtext.stream.retraction.rules import plan_retractions
from support.tiny_model import NOW
from support.version_summaries import LATER, summarize_article, summarize_photo

PHOTO_ONLY = ReplayedRecord("march", PhotoRef("p", 2), None, None)


def plan_entry(entry, *summaries):
    store = SimpleNamespace(
        get_summaries=lambda item_ids: {
            item_id: [summary for summary in summaries if summary.item_id == item_id] for item_id in item_ids
        },
        get_decisions=lambda guids: [[] for _ in guids],
    )
    return plan_retractions([entry], store, NOW)


def list_reasons(entry, *summaries):
    return [record.reasons[0] for _, record in plan_entry(entry, *summaries).retractions]


@pytest.mark.parametrize(
    ("version", "status", "expected"),
    [(1, Status.WITHHELD, []), (2, Status.WITHHELD, ["withheld"]), (1, Status.CANCELED, ["canceled"])],
)
def test_of_versions_older_than_the_replayed_one_only_a_cancellation_counts(version, status, expected):
    assert list_reasons(PHOTO_ONLY, summarize_photo(version=version, status=status)) == expected


@pytest.mark.parametrize(("standalone_version", "expected"), [(1, ["canceled"]), (2, [])])
def test_a_version_known_only_from_a_canceled_article_is_retracted(standalone_version, expected):
    photos = summarize_photo(version=standalone_version), summarize_photo(version=2, inside="a")
    assert list_reasons(PHOTO_ONLY, *photos, summarize_article("a", status=Status.CANCELED)) == expected


def test_the_expiry_of_a_replayed_article_sets_a_timer():
    entry = ReplayedRecord("march", PhotoRef("p", 1), ArticleRef("a", 1, "similarity", 1), None)
    plan = plan_entry(entry, summarize_photo(version=1), summarize_article("a", version=1, expires=LATER))
    assert (plan.retractions, plan.expiry_times) == ([], {"p": LATER})
