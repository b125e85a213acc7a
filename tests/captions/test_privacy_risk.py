"""Tests that a story on crime or courts is not attached to an uninvolved person, and that names stay shortened."""

import pytest

from captions.caption_cases import build_record, build_scene

ROBBERY = "Ein Mann soll eine Tankstelle überfallen haben."
TRIAL = "Der Unternehmer Paul Renner steht wegen Betrugs vor Gericht."


@pytest.mark.parametrize(
    "caption",
    [
        "Ein Mann geht über einen Platz.",
        "Kinder spielen auf einem Hof.",
        "Eine Rentnerin sitzt auf einer Bank.",
        "Ein Zuschauer sitzt auf einer Tribüne.",
        "Polizisten führen einen Mann ab.",
        "Nora Wendt steht vor einem Laden.",
        "Das Hotel «Seeblick» steht am Ufer.",
        "Blick auf das Lessing-Gymnasium.",
        "Die Kita Sonnenschein liegt an einem Park.",
        "Polizisten begleiten einen Dänen zu einem Wagen.",
        "Der Vermieter (l) steht im Flur.",
    ],
)
def test_a_bystander_gets_no_context_no_suggestion_and_a_review(caption):
    record = build_record(caption, TRIAL, scene=build_scene("Ein Mann geht über einen Platz.", "Ein Mann"))
    assert (record.caption, record.reasons, record.suggestions) == (caption, ("sensitive-story",), ())
    assert "Renner" not in record.to_json().decode()


def test_an_unnamed_man_detected_only_by_the_model_gets_no_crime_context():
    record = build_record(body=TRIAL, scene=build_scene("Ein Mann steht vor einem Gebäude.", "Ein Mann"))
    assert record.caption == "Ein Mann steht vor einem Gebäude."
    assert "sensitive-story" in record.reasons
    assert not record.suggestions


def test_a_person_in_the_scene_whom_the_description_omits_goes_to_review():
    record = build_record(
        "Ein Fahrrad lehnt an einer Wand.", TRIAL, scene=build_scene("Eine Frau geht vorbei.", "Eine Frau")
    )
    assert record.reasons == ("sensitive-story",)


@pytest.mark.parametrize(
    "caption",
    [
        "Polizisten stehen an einer Kreuzung.",
        "Ein Feuerwehrmann rollt einen Schlauch aus.",
        "Ein Blaulicht leuchtet.",
        "Polizeifahrzeuge stehen an einer Kreuzung.",
    ],
)
def test_uniformed_staff_and_objects_keep_the_context_with_its_hedge(caption):
    record = build_record(caption, ROBBERY)
    assert (record.status, record.caption) == ("ready", f"{caption} {ROBBERY}")


def test_police_are_not_exempt_from_a_story_that_accuses_them():
    record = build_record(
        "Polizisten stehen an einer Kreuzung.", "Zwei Polizisten sollen einen Mann misshandelt haben."
    )
    assert (record.caption, record.reasons) == ("Polizisten stehen an einer Kreuzung.", ("sensitive-story",))


def test_the_storys_own_subject_keeps_the_context():
    record = build_record("Paul Renner sitzt im Gerichtssaal.", TRIAL)
    assert record.status == "ready"
    assert record.caption.endswith("Renner steht wegen Betrugs vor Gericht.")


def test_a_minister_whom_the_story_omits_needs_no_review_but_gets_no_context():
    caption = "Innenministerin Nora Wendt (SPD) spricht im Landtag."
    record = build_record(caption, ROBBERY)
    assert (record.status, record.caption) == ("ready", caption)


def test_a_name_that_the_article_shortens_is_never_given_in_full():
    record = build_record(
        "Jonas Kerbel sitzt im Gerichtssaal. Kerbel (l) spricht mit einem Anwalt.",
        "Jonas K. steht wegen Spionage vor Gericht.",
        persons=("Jonas Kerbel",),
        scene=build_scene("Ein Mann sitzt an einem Tisch.", "Ein Mann"),
    )
    assert "Kerbel" not in record.to_json().decode()
    assert record.caption.startswith("Jonas K. sitzt im Gerichtssaal.")
    assert "protected-name" in record.reasons


def test_a_name_that_the_photo_shortens_is_not_expanded_from_its_list_or_the_article():
    record = build_record(
        "Der Angeklagte Jonas K. sitzt im Saal.",
        "Jonas Kerbel steht wegen Spionage vor Gericht.",
        persons=("Jonas Kerbel",),
    )
    assert "Kerbel" not in record.to_json().decode()


def test_a_photo_of_a_bystander_without_an_article_loses_the_agency_context():
    record = build_record("Ein Kind schaukelt auf einem Spielplatz. Die Polizei ermittelt wegen Missbrauchs.")
    assert (record.caption, record.reasons) == ("Ein Kind schaukelt auf einem Spielplatz.", ("sensitive-story",))


def test_a_bystander_gets_no_context_in_english():
    record = build_record("A man walks past a fence.", "Police arrested Peter Marsh on a murder charge.", language="en")
    assert (record.caption, record.reasons) == ("A man walks past a fence.", ("sensitive-story",))


def test_a_named_witness_gets_no_context_about_the_unnamed_suspect():
    record = build_record("Paul Renner steht vor einem Laden.", f"{ROBBERY}\n\nEr sei erschrocken, sagte Paul Renner.")
    assert "überfallen" not in record.caption
