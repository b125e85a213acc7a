"""Tests the choice of a context sentence, the length limit and the fallbacks for missing inputs."""

import pytest

from bildtext.captions.compose import compose_record
from bildtext.schema.items import Photo
from bildtext.schema.match import Match
from captions.caption_cases import FEATURES, build_record, build_scene, build_story

CRANES = "Kräne stehen auf einer Baustelle."
SITE = build_scene("Ein Kran ragt in den Himmel.", people=0)


@pytest.mark.parametrize(
    "lead", ["Er will mehr Wohnungen bauen.", "Das sorgt für Streit.", "Wird Wohnen bald billiger?"]
)
def test_a_lead_that_cannot_stand_alone_is_not_used_as_context(lead):
    record = build_record(CRANES, lead, headline="Mehr Wohnungen geplant")
    assert (record.caption, record.status) == (CRANES, "ready")


def test_a_claim_keeps_its_attribution_or_is_omitted_entirely():
    claim = "Die Stadt hat nach Angaben von Mietervereinen zu wenige Wohnungen gebaut."
    assert build_record(CRANES, claim).caption == f"{CRANES} {claim}"
    assert build_record(CRANES, claim, max_length=len(CRANES) + len(claim)).caption == CRANES


def test_article_context_replaces_agency_context_about_another_story():
    caption = f"{CRANES} Die Baufirma ist insolvent. (zu dpa: «Baufirma meldet Insolvenz an») Foto: Jo Muster/dpa"
    record = build_record(caption, "Jena plant tausend neue Wohnungen.")
    assert record.caption == f"{CRANES} Jena plant tausend neue Wohnungen."
    assert record.credit == "Jo Muster/dpa"


def test_a_photo_without_an_article_keeps_one_agency_context_sentence():
    record = build_record(f"{CRANES} Jena plant neue Wohnungen. Der Bau beginnt im Herbst.")
    assert (record.caption, record.article) == (f"{CRANES} Jena plant neue Wohnungen.", None)


def test_a_non_descriptive_caption_is_kept_only_for_the_article_it_references():
    caption = "Mieter können sich gegen Lärm wehren. (zu dpa: «Was Mieter gegen Baulärm tun können»)"
    own_record = build_record(caption, "", headline="Was Mieter gegen Baulärm tun können", scene=SITE)
    other_record = build_record(caption, "Jena plant tausend neue Wohnungen.", scene=SITE)
    assert (own_record.caption, own_record.status) == ("Mieter können sich gegen Lärm wehren.", "ready")
    assert (other_record.caption, other_record.reasons) == (other_record.draft, ("machine-caption",))


def test_the_draft_has_no_agency_text_and_is_marked_machine_written():
    record = build_record(CRANES, "Jena plant tausend neue Wohnungen.", scene=SITE)
    assert record.draft == f"{SITE.text} Jena plant tausend neue Wohnungen."
    assert record.machine_written == ("scene", "draft", "alt_text")
    assert "caption" in build_record(scene=SITE).machine_written


def test_usage_terms_move_to_restrictions():
    record = build_record(f"{CRANES} ACHTUNG: Nur zur redaktionellen Verwendung.", restrictions=("Kein Verkauf",))
    assert record.caption == CRANES
    assert record.restrictions[0] == "Kein Verkauf"
    assert "redaktionellen Verwendung" in record.restrictions[1]


def test_max_length_removes_whole_parts_and_keeps_names_positions_and_notes():
    caption = (
        "ARCHIV - 02.03.2020, Hessen, Hanau: Nora Wendt (l), Chefin der Stadtwerke, steht vor einem Kessel, "
        "der gerade gewartet wird (gestellte Szene)."
    )
    ending = " (gestellte Szene). (Archivbild von 2020)"
    variants = [
        "Nora Wendt (l), Chefin der Stadtwerke, steht in Hanau vor einem Kessel, der gerade gewartet wird" + ending,
        "Nora Wendt (l), Chefin der Stadtwerke, steht in Hanau vor einem Kessel" + ending,
        "Nora Wendt (l) steht in Hanau vor einem Kessel" + ending,
        "Nora Wendt (l) steht vor einem Kessel" + ending,
    ]
    for variant in variants:
        record = build_record(caption, "Die Stadtwerke senken den Preis für Fernwärme.", max_length=len(variant))
        assert (record.caption, record.status) == (variant, "ready")
    too_long_record = build_record(caption, max_length=20)
    assert (too_long_record.caption, too_long_record.reasons) == (variants[-1], ("too-long",))


def test_alt_text_uses_the_description_when_scene_confidence_is_low():
    uncertain_scene = build_scene("Ein Hund läuft über eine Wiese.", people=0, confidence=0.2)
    record = build_record("Nora Wendt (SPD, l) steht am Hafen.", scene=uncertain_scene)
    assert (record.alt_text, record.status) == ("Nora Wendt steht am Hafen.", "ready")


def test_corrupted_text_goes_to_review():
    assert build_record("Ein Fu§ball liegt im Tor.").reasons == ("faulty-text",)
    assert build_record("Der Eingang des Museum ist gesperrt.").reasons == ("faulty-text",)


def test_a_photo_without_pixels_is_captioned_from_its_text():
    record = compose_record(Photo(guid="photo", caption=CRANES), None, None, None, None, language="de")
    assert (record.caption, record.alt_text, record.draft) == (CRANES, CRANES, None)
    assert record.reasons == ("no-pixels",)


def test_an_uncertain_match_goes_to_review():
    record = build_record(CRANES, "Jena baut.", match=Match("story", "similarity", 0.7, certain=False))
    assert (record.reasons, record.article.score) == (("uncertain-match",), 0.7)


def test_an_unsupported_language_keeps_the_agency_caption():
    caption = "Nora Wendt parla a Roma. La ministra presenta una riforma."
    record = build_record(caption, "La riforma arriva.", language="it", persons=("Nora Wendt",))
    assert (record.caption, record.reasons) == (caption, ("unsupported-language",))


def test_an_article_in_another_language_gives_no_context():
    story = build_story("The city plans a thousand new flats.", "en")
    record = compose_record(
        Photo(guid="photo", caption=CRANES), FEATURES, None, story, Match("story", "link"), language="de"
    )
    assert record.caption == CRANES


def test_an_unattributed_demand_is_not_context_for_a_pictured_speaker():
    caption = "Nora Wendt spricht im Rathaus."
    assert build_record(caption, "Jena muss alle Freibäder schließen.").caption == caption


def test_a_teaser_sentence_unrelated_to_the_headline_is_skipped():
    teaser = "Viele Träume platzen früh. Jena baut 2027 keine neuen Wohnungen."
    story = build_story("", teaser=teaser, headline="Kein Geld für Wohnungen")
    record = compose_record(Photo(guid="photo", caption=CRANES), FEATURES, None, story, None, language="de")
    assert record.caption == f"{CRANES} Jena baut 2027 keine neuen Wohnungen."


def test_the_lead_is_preferred_to_a_sentence_that_only_introduces_the_pictured_person():
    body = "Jena widmet der Raumfahrt eine Ausstellung. Im Mittelpunkt steht die frühere Astronautin Nora Wendt."
    assert build_record("Nora Wendt lacht.", body).caption == (
        "Die frühere Astronautin Nora Wendt lacht. Jena widmet der Raumfahrt eine Ausstellung."
    )


def test_removing_brackets_from_alt_text_never_concatenates_words():
    assert "Wendtlacht" not in build_record("Nora Wendt (l)lacht im Rathaus.").alt_text


@pytest.mark.parametrize(
    ("sentence", "is_used"),
    [
        ("Jena hat 300 neue Wohnungen gebaut.", True),
        ("Jena will die Mieten für Wohnungen deckeln.", True),
        ("Neue Wohnungen sind laut Mieterbund viel zu teuer.", True),
        ("Die Politik für neue Wohnungen ist ein Trauerspiel.", False),
        ("Jena baut trostlose Wohnungen.", False),
        ("Jena baut Wohnungen – und zahlt drauf.", False),
        ("Ein Investor träumt von Wohnungen am Fluss.", False),
    ],
)
def test_a_teaser_sentence_is_used_only_if_it_is_a_factual_report(sentence, is_used):
    story = build_story("", teaser=f"{sentence} Was nun?", headline="Streit um Wohnungen")
    photo = Photo(guid="photo", caption="Kräne stehen auf einer Baustelle.")
    assert (sentence in compose_record(photo, FEATURES, None, story, None, language="de").caption) is is_used


@pytest.mark.parametrize(("city", "is_used"), [("Kassel", True), ("Bremen", False)])
def test_a_crime_report_is_not_context_for_a_photo_from_another_city(city, is_used):
    lead = "In Kassel soll ein Mann einen Kiosk überfallen haben."
    record = build_record(f"19.05.2026, {city}: Ein Streifenwagen steht an einer Straße.", lead)
    assert (lead in record.caption, record.status) == (is_used, "ready")
