"""Each step of planning a photo's records, tested alone."""

import pytest

from bildtext.pipeline import plan
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.index import JoinCandidates
from bildtext.schema.decisions import Decision
from bildtext.schema.items import Status
from bildtext.schema.match import Match
from bildtext.schema.record import ArticleRef, PhotoRef, Record
from support.tiny_model import NOW
from support.version_summaries import LATER, summarize_article, summarize_photo

LINK = Match("a", "link")
FERRY_TEXT = "Oberbürgermeisterin Mara Lindqvist tauft in Kiel die Elektrofähre «Möwenflug»."


def build_reassignment_state(article_guid, target_guid):
    """Return the state after an editor has moved the photo from `article_guid` to `target_guid`."""
    fields = {"id": "1", "photo": "p", "number": 1, "follows": None, "editor": "Ada", "time": NOW}
    decision = Decision(article=article_guid, action="change-article", target=target_guid, **fields)
    return DecisionState.from_decisions([decision])


def plan_one_record(match, photo_versions, *articles, failed=False):
    """Call `plan_record` with all `photo_versions` valid and one version of each article."""
    envelopes = {article.guid: article for article in articles}
    candidates = JoinCandidates(photo_versions, {article.guid: [article] for article in articles}, [], DecisionState())
    public_guids = {article.guid for article in articles if article.is_public(NOW)}
    view = plan.resolve_photo_view(candidates, photo_versions, envelopes, public_guids | {match and match.guid})
    return plan.plan_record(match, candidates, view, envelopes, NOW, failed=failed)


@pytest.mark.parametrize("is_packaged", [False, True])
def test_a_non_public_article_is_matched_without_changing_the_public_matches(is_packaged):
    photo = summarize_photo(caption=FERRY_TEXT)
    public_articles = {"b": [summarize_article("b", body=FERRY_TEXT)]}
    articles = {"a": [summarize_article("a", links=() if is_packaged else ("p",))], **public_articles}
    packaged_guids = {"a"} if is_packaged else set()
    [similarity_match] = plan.match_articles(photo, public_articles, {"b"}, set())
    assert plan.match_articles(photo, articles, {"b"}, packaged_guids) == [LINK, similarity_match]
    assert plan.match_articles(photo, articles, {"a", "b"}, packaged_guids) == [LINK]


@pytest.mark.parametrize(("fields", "expected"), [({}, True), ({"inside": "a"}, False), ({"notice_only": True}, False)])
def test_standalone_content_is_neither_embedded_nor_a_notice(fields, expected):
    assert plan.has_standalone_content([summarize_photo(**fields)]) is expected


def test_a_reassignment_replaces_its_article_and_all_similarity_matches():
    matches = [LINK, Match("b", "title"), Match("c", "similarity")]
    state = build_reassignment_state("a", "d")
    assert plan.apply_editor_matches(matches, DecisionState(), "abcd") == matches
    assert plan.apply_editor_matches(matches, state, "abcd") == [Match("b", "title"), Match("d", "editor")]
    assert plan.apply_editor_matches(matches, state, "abc") == [Match("b", "title")]


@pytest.mark.parametrize(
    ("public_guids", "is_standalone", "is_reassigned", "expected"),
    [
        ({"a"}, True, True, False),
        (set(), True, False, True),
        (set(), False, False, False),
        (set(), False, True, True),
    ],
)
def test_a_photo_only_record_exists_only_without_a_public_match(public_guids, is_standalone, is_reassigned, expected):
    state = build_reassignment_state("b", None) if is_reassigned else DecisionState()
    assert plan.needs_photo_only_record([LINK], public_guids, state, is_standalone=is_standalone) is expected


def test_a_public_photo_and_article_are_paired():
    photo, article = summarize_photo(), summarize_article("a")
    assert plan_one_record(LINK, [photo], article) == plan.Pairing(photo, article, LINK)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"embargo": LATER}, "embargo"),
        ({"status": Status.WITHHELD}, "withheld"),
        ({"status": Status.CANCELED}, "canceled"),
        ({"notice_only": True}, "unreadable"),
    ],
)
def test_a_restriction_on_either_item_gives_a_textless_record(fields, reason):
    assert plan_one_record(LINK, [summarize_photo(**fields)], summarize_article("a")).reasons == (reason,)
    assert plan_one_record(LINK, [summarize_photo()], summarize_article("a", **fields)).reasons == (reason,)


def test_a_failure_holds_a_record_but_does_not_replace_its_restriction():
    assert plan_one_record(None, [summarize_photo()], failed=True).reasons == ("failed",)
    assert plan_one_record(None, [summarize_photo(status=Status.CANCELED)], failed=True).reasons == ("canceled",)


@pytest.mark.parametrize("match", [None, LINK])
def test_a_version_from_another_non_public_article_is_never_paired(match):
    standalone, embedded = summarize_photo(), summarize_photo(version=2, inside="b")
    articles = summarize_article("a"), summarize_article("b", embargo=LATER)
    assert plan_one_record(match, [standalone, embedded], *articles).photo == standalone
    assert plan_one_record(match, [embedded], *articles).reasons == ("embargo",)


@pytest.mark.parametrize(
    ("reason", "status"),
    [("canceled", "withdrawn"), ("withheld", "withdrawn"), ("embargo", "held"), ("failed", "held")],
)
def test_a_textless_record_contains_only_ids_and_its_reason(reason, status):
    envelopes = {"a": summarize_article("a", version=3, body=FERRY_TEXT)}
    assert plan.build_textless_record(summarize_photo(caption=FERRY_TEXT), LINK, envelopes, reason) == Record(
        photo=PhotoRef("p", 1), article=ArticleRef("a", 3, "link", 1.0), status=status, reasons=(reason,)
    )


@pytest.mark.parametrize("photo_versions", [[], [summarize_photo(inside="not-indexed")]])
def test_a_photo_without_a_valid_version_has_no_record(photo_versions):
    assert plan.plan_records(JoinCandidates(photo_versions, {}, [], DecisionState()), NOW) == plan.RecordPlan()
