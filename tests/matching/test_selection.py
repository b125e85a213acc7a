"""Which articles `select_matches` gives a photo."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.matching.keys import MATCH_WINDOW
from bildtext.matching.profiles import build_article_profile, build_photo_profile
from bildtext.matching.selection import Candidate, select_matches
from bildtext.schema.analysis import Story
from bildtext.schema.items import Article, Photo, Topic
from bildtext.schema.match import Match

NOON = datetime(2026, 3, 12, 12, tzinfo=UTC)


def build_article(guid, headline, body, **fields):
    return Article(guid=guid, headline=headline, body=body, **{"version_created": NOON, "language": "de", **fields})


FERRY = build_article(
    "ferry",
    "Neue Elektrofähre für Kiel getauft",
    "Oberbürgermeisterin Mara Lindqvist hat in Kiel die Elektrofähre «Möwenflug» getauft.\n\n"
    "Die Fähre soll über die Förde pendeln. Lindqvist lobte bei der Taufe die Werft.",
)
STRIKE = build_article(
    "strike",
    "Lokführer legen Bahnverkehr lahm",
    "Ein Streik der Lokführer hat den Hauptbahnhof in Kassel lahmgelegt.\n\nReisende warteten auf den Bahnsteigen.",
)
BUDGET = build_article("budget", "Rat beschließt Haushalt", "Der Rat in Kiel hat den Haushalt beschlossen. Er spart.")
FERRY_CAPTION = "Oberbürgermeisterin Mara Lindqvist tauft in Kiel die Elektrofähre «Möwenflug»."


def build_photo(caption=FERRY_CAPTION, **fields):
    return Photo(guid="photo", caption=caption, **{"version_created": NOON, "language": "de", **fields})


def build_candidate(item, *earlier_versions):
    return Candidate(
        build_article_profile(Story(item)),
        tuple(build_article_profile(Story(old_version)).to_headline_stub() for old_version in earlier_versions),
    )


def match_photo(item, *articles, packaged_guids=()):
    candidates = [article if isinstance(article, Candidate) else build_candidate(article) for article in articles]
    return select_matches(build_photo_profile(item, None), candidates, packaged_guids)


def get_match_kinds(matches):
    return {match.guid: match.kind for match in matches}


def test_a_link_holds_outside_the_window_and_overrides_similarity():
    linking = replace(STRIKE, links=("photo",), version_created=NOON + timedelta(days=900))
    assert match_photo(build_photo(), FERRY, linking, packaged_guids=["budget"]) == [
        Match("budget", "link"),
        Match("strike", "link"),
    ]


def test_a_link_that_a_later_version_removed_does_not_match():
    assert match_photo(build_photo(), build_candidate(STRIKE, replace(STRIKE, links=("photo",)))) == []


def test_a_reference_matches_despite_other_quotes_dashes_and_a_new_headline():
    old_version = replace(STRIKE, headline="„Nichts geht mehr“ – Züge stehen")
    quoting = build_photo("Gleise glänzen. (zu dpa: ««Nichts geht mehr» - Zuege stehen»)")
    assert match_photo(quoting, FERRY, build_candidate(STRIKE, old_version)) == [Match("strike", "reference")]


@pytest.mark.parametrize(
    ("gap", "expected"), [(MATCH_WINDOW, 1), (-MATCH_WINDOW, 1), (MATCH_WINDOW + timedelta(seconds=1), 0)]
)
def test_a_reference_holds_inside_the_window(gap, expected):
    quoting = build_photo(f"Gleise glänzen. (zu dpa: «{STRIKE.headline}»)", version_created=NOON + gap)
    assert len(match_photo(quoting, STRIKE)) == expected


def test_a_link_outranks_a_reference_to_the_same_article():
    quoting = build_photo(f"Gleise glänzen. (zu dpa: «{STRIKE.headline}»)")
    assert get_match_kinds(match_photo(quoting, replace(STRIKE, links=("photo",)))) == {"strike": "link"}


def test_every_duplicate_of_the_quoted_story_is_certain():
    summary = replace(STRIKE, guid="summary", body=STRIKE.body + " Am Abend rollten die ersten Züge wieder.")
    matches = match_photo(build_photo(f"Gleise glänzen. (zu dpa: «{STRIKE.headline}»)"), STRIKE, summary)
    assert matches == [Match("strike", "reference"), Match("summary", "reference")]


def test_two_stories_under_one_headline_are_not_certain():
    matches = match_photo(
        build_photo(f"Ein Blaulicht leuchtet. (zu dpa: «{STRIKE.headline}»)"),
        STRIKE,
        replace(FERRY, headline=STRIKE.headline),
    )
    assert matches
    assert not any(match.certain for match in matches)


def test_yesterdays_report_of_the_same_headline_is_not_certain():
    yesterday = replace(STRIKE, guid="yesterday", version_created=NOON - timedelta(days=1))
    matches = match_photo(build_photo(f"Gleise glänzen. (zu dpa: «{STRIKE.headline}»)"), STRIKE, yesterday)
    assert [match.guid for match in matches if match.certain] == ["strike"]


def test_a_photo_that_quotes_another_story_is_not_matched_by_similarity():
    assert match_photo(build_photo(f"{FERRY_CAPTION} (zu dpa: «Werftchef wegen Untreue angeklagt»)"), FERRY) == []


def test_a_reworded_headline_is_found_for_review():
    (match,) = match_photo(build_photo(f"{FERRY_CAPTION} (zu dpa: «Kiel: Elektrofähre getauft»)"), FERRY)
    assert (match.kind, match.certain) == ("similarity", False)


def test_a_listed_title_matches_every_article_that_lists_it():
    listing = [replace(article, picture_titles=("Schiffstaufe an der Förde",)) for article in (BUDGET, STRIKE)]
    matches = match_photo(build_photo(headline="Schiffstaufe an der Förde"), FERRY, *listing)
    assert matches == [Match("budget", "title"), Match("strike", "title")]


def test_a_generic_title_needs_the_content_to_agree():
    listing = [replace(article, picture_titles=("Wetter",)) for article in (FERRY, STRIKE)]
    assert [match.guid for match in match_photo(build_photo(headline="Wetter"), *listing) if match.certain] == ["ferry"]
    assert [match.certain for match in match_photo(build_photo(headline="Wetter"), listing[1])] == [False]


@pytest.mark.parametrize("others", [(), (STRIKE, BUDGET)])
def test_similarity_finds_the_story_in_any_pool(others):
    (match,) = match_photo(build_photo(), FERRY, *others)
    assert (match.guid, match.kind, match.certain) == ("ferry", "similarity", True)


def test_similarity_handles_compounds_and_inflection():
    waiting = build_photo("Ein Reisender wartet beim Lokführerstreik auf einem Bahnsteig des Kasseler Hauptbahnhofs.")
    assert get_match_kinds(match_photo(waiting, FERRY, STRIKE, BUDGET)) == {"strike": "similarity"}


def test_similarity_handles_english():
    story = build_article(
        "choir",
        "Choir rehearses in flooded chapel",
        "Conductor Ria Sandoval rehearsed with her choir in the flooded chapel at Millbrook.",
        language="en",
    )
    singing = build_photo("Ria Sandoval conducts a rehearsal of the Millbrook choir.", language="en")
    assert get_match_kinds(match_photo(singing, story, FERRY)) == {"choir": "similarity"}


def test_persons_and_keywords_count_without_a_caption():
    tagged = build_photo("", persons=("Mara Lindqvist",), keywords=("Elektrofähre", "Taufe"))
    assert get_match_kinds(match_photo(tagged, FERRY, BUDGET)) == {"ferry": "similarity"}


@pytest.mark.parametrize("caption", ["", "Ein Hund läuft in Kiel über eine Wiese."])
def test_an_unrelated_photo_has_no_match_even_with_a_single_candidate(caption):
    assert match_photo(build_photo(caption), FERRY) == []


def test_two_stories_with_equal_scores_give_no_match():
    trial = build_article(
        "trial", "Prozess um Schmiergeld", "Mara Lindqvist aus Kiel sagt vor Gericht über Spenden aus."
    )
    prize = build_article("prize", "Preis für Radwege", "Mara Lindqvist aus Kiel erhält die Plakette eines Vereins.")
    assert match_photo(build_photo("Mara Lindqvist aus Kiel."), trial, prize) == []


def test_a_duplicate_story_is_matched_but_another_report_from_the_same_template_is_not():
    duplicate = replace(FERRY, guid="retold", body=FERRY.body + " Hunderte sahen zu.")
    elsewhere = replace(FERRY, guid="ulm", headline=FERRY.headline.replace("Kiel", "Ulm"), body="")
    elsewhere = replace(elsewhere, body=FERRY.body.replace("Kiel", "Ulm"))
    assert set(get_match_kinds(match_photo(build_photo(), FERRY, duplicate))) == {"ferry", "retold"}
    assert "ulm" not in get_match_kinds(match_photo(build_photo(), FERRY, elsewhere))


def test_distance_in_time_and_topic_lowers_the_score():
    caption = "Mara Lindqvist tauft in Kiel eine Fähre."
    (near_match,) = match_photo(build_photo(caption), FERRY)
    (late_match,) = match_photo(build_photo(caption, version_created=NOON + timedelta(hours=40)), FERRY)
    (off_topic_match,) = match_photo(
        build_photo(caption, topics=(Topic("medtop:15000000"),)), replace(FERRY, topics=(Topic("medtop:04000000"),))
    )
    assert max(late_match.score, off_topic_match.score) < near_match.score


def test_items_without_a_time_match_only_each_other():
    undated_photo = build_photo(version_created=None)
    assert match_photo(undated_photo, FERRY) == []
    assert get_match_kinds(match_photo(undated_photo, replace(FERRY, version_created=None))) == {"ferry": "similarity"}


POOL = [FERRY, STRIKE, BUDGET, replace(FERRY, guid="twin"), replace(BUDGET, guid="other", headline=FERRY.headline)]


@given(st.permutations(POOL), st.sampled_from(["", f" (zu dpa: «{FERRY.headline}»)"]))
def test_the_order_of_candidates_makes_no_difference(shuffled, reference):
    expected = match_photo(build_photo(FERRY_CAPTION + reference), *POOL)
    assert expected
    assert match_photo(build_photo(FERRY_CAPTION + reference), *shuffled) == expected
