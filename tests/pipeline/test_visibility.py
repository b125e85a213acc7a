"""Each rule that keeps non-public text out of records, tested alone."""

from datetime import timedelta

import pytest

from bildtext.pipeline import visibility
from bildtext.schema.items import UNTIL_FURTHER_NOTICE, Status
from support.tiny_model import NOW
from support.version_summaries import LATER, summarize_article, summarize_package, summarize_photo

RESTRICTIONS = [{"embargo": LATER}, {"status": Status.WITHHELD}, {"status": Status.CANCELED}]


@pytest.mark.parametrize("restriction", RESTRICTIONS)
def test_a_restricted_article_is_not_public(restriction):
    envelopes = {"a": summarize_article("a"), "b": summarize_article("b", **restriction)}
    assert visibility.find_public_articles(envelopes, NOW) == {"a"}


def test_an_article_becomes_public_exactly_when_its_embargo_ends():
    envelopes = {"a": summarize_article("a", embargo=LATER)}
    assert visibility.find_public_articles(envelopes, LATER - timedelta(microseconds=1)) == set()
    assert visibility.find_public_articles(envelopes, LATER) == {"a"}


@pytest.mark.parametrize("restriction", RESTRICTIONS)
def test_only_a_public_package_links_and_only_its_own_photo(restriction):
    packages = [summarize_package(("p", "a"), ("q", "b")), summarize_package(("p", "c"), **restriction)]
    assert visibility.find_packaged_articles("p", packages, NOW) == {"a"}


def test_a_parent_links_the_photo_in_its_content_version_or_through_a_package():
    articles = {
        "linking": [summarize_article("linking", links=("p",))],
        "packaged": [summarize_article("packaged")],
        "unlinked": [summarize_article("unlinked", links=("p",)), summarize_article("unlinked", version=2)],
        "canceled": [
            summarize_article("canceled", links=("p",)),
            summarize_article("canceled", version=2, status=Status.CANCELED),
        ],
    }
    parent_guids = visibility.find_parent_articles("p", articles, {"packaged", "not-indexed"})
    assert parent_guids == {"linking", "packaged", "canceled"}


@pytest.mark.parametrize(
    ("fields", "is_valid"),
    [
        ({}, True),
        ({"inside": "a", "inside_version": 1}, True),
        ({"inside": "a", "inside_version": 2}, True),
        ({"inside": "a", "inside_version": 3}, False),
        ({"inside": "not-a-parent", "inside_version": 1}, False),
    ],
)
def test_an_embedded_version_is_valid_only_once_its_parent_version_is_indexed(fields, is_valid):
    photo = summarize_photo(**fields)
    valid_versions = visibility.select_valid_versions([photo], {"a": summarize_article("a", version=2)})
    assert valid_versions == ([photo] if is_valid else [])


def test_an_embedded_version_is_visible_only_through_its_article():
    standalone, inside_a, inside_b = versions = [summarize_photo(inside=guid) for guid in (None, "a", "b")]
    assert visibility.select_visible_versions(versions, set()) == [standalone]
    assert visibility.select_visible_versions(versions, {"a"}) == [standalone, inside_a]
    assert visibility.select_visible_versions([inside_b], {"a"}) == []


@pytest.mark.parametrize("status", [Status.WITHHELD, Status.CANCELED])
def test_a_withdrawal_applies_even_from_a_version_that_the_record_cannot_use(status):
    standalone, withdrawal = summarize_photo(), summarize_photo(version=2, inside="a", status=status)
    assert visibility.resolve_photo_envelope([standalone], [standalone, withdrawal]).status is status


def test_a_usable_version_that_the_record_cannot_use_does_not_affect_its_envelope():
    standalone, hidden = summarize_photo(embargo=LATER), summarize_photo(version=2, inside="a")
    assert visibility.resolve_photo_envelope([standalone], [standalone, hidden]) == standalone


@pytest.mark.parametrize(("count", "expected"), list(enumerate([None, "embargo", "withheld", "canceled"])))
def test_the_strictest_restriction_is_returned_in_any_order(count, expected):
    envelopes = [summarize_photo(embargo=NOW), *(summarize_photo(**fields) for fields in RESTRICTIONS[:count])]
    assert visibility.find_restriction(envelopes, NOW) == expected
    assert visibility.find_restriction(envelopes[::-1], NOW) == expected


def test_the_next_embargo_end_ignores_ended_and_indefinite_embargoes():
    ignored = [summarize_photo(embargo=end) for end in (None, NOW, UNTIL_FURTHER_NOTICE)]
    pending = [summarize_photo(embargo=end) for end in (LATER + timedelta(days=1), LATER)]
    assert visibility.find_next_transition(ignored, NOW) is None
    assert visibility.find_next_transition(ignored + pending, NOW) == LATER
