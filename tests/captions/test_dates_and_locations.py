"""Tests how captions state the photo's date, location, event and sports fixture."""

from datetime import date

import pytest

from bildtext.schema.items import Place
from captions.caption_cases import build_record, build_scene

BOATS = build_scene("Boote liegen an einem Steg.", people=0)


@pytest.mark.parametrize(
    ("place", "phrase"),
    [
        (Place(city="Husum", area="Schleswig-Holstein"), "in Husum"),
        (Place(city="Sylt"), "auf Sylt"),
        (Place(country="Türkei"), "in der Türkei"),
        (Place(country="Iran"), "im Iran"),
        (Place(country="USA"), "in den USA"),
        (Place(country="Niederlande"), "in den Niederlanden"),
        (Place(country="Philippinen"), "auf den Philippinen"),
        (Place(area="Saarland"), "im Saarland"),
        (Place(city="Landkreis Stade"), "im Landkreis Stade"),
    ],
)
def test_a_location_gets_its_preposition_and_article(place, phrase):
    assert build_record(scene=BOATS, place=place).draft == f"Boote liegen {phrase} an einem Steg."


def test_a_location_that_needs_inflection_gets_a_separate_sentence():
    record = build_record(scene=BOATS, place=Place(country="Vereinigte Arabische Emirate"))
    assert record.draft == "Boote liegen an einem Steg. Aufnahmeort: Vereinigte Arabische Emirate."


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Arbeiter bauen ein Gerüst auf.", "Arbeiter bauen in Hanau ein Gerüst auf."),
        ("Ein Rad dreht sich im Wind.", "Ein Rad dreht sich in Hanau im Wind."),
        (
            "Ein Baum, der umgestürzt ist, liegt auf einem Weg.",
            "Ein Baum, der umgestürzt ist, liegt in Hanau auf einem Weg.",
        ),
        ("Trümmer auf einer Wiese", "Trümmer auf einer Wiese in Hanau."),
        ("Nora Wendt, Chefin der Stadtwerke", "Nora Wendt, Chefin der Stadtwerke, aufgenommen in Hanau."),
        ("Das Foto zeigt einen Brunnen.", "Das Foto zeigt einen Brunnen. Die Aufnahme entstand in Hanau."),
        ("Tauben sitzen auf dem Hanauer Marktplatz.", "Tauben sitzen auf dem Hanauer Marktplatz."),
        ("Ein Werk steht in Offenbach am Fluss.", "Ein Werk steht in Offenbach am Fluss."),
        ("Nora Wendt, Chefin der Stadtwerke lacht.", "Nora Wendt, Chefin der Stadtwerke, lacht in Hanau."),
    ],
)
def test_the_city_in_the_header_is_added_unless_the_description_has_a_location(description, expected):
    assert build_record(f"19.05.2026, Hessen, Hanau: {description}").caption == expected


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "Handball: Oberliga, TV Holm - SG Berg, 4. Spieltag, Paul Renner (r) jubelt.",
            "Paul Renner (r) jubelt beim Spiel TV Holm gegen SG Berg in Hanau.",
        ),
        (
            "Handball: Oberliga, TV Holm - SG Berg, 4. Spieltag. Fans feiern nach dem Spiel.",
            "Fans feiern nach dem Spiel TV Holm gegen SG Berg in Hanau.",
        ),
        (
            "Darts: WM, 2. Runde, Paul Renner - Jan Thiel. Paul Renner wirft einen Pfeil.",
            "Paul Renner wirft beim Spiel gegen Jan Thiel in Hanau einen Pfeil.",
        ),
        (
            "Handball: Oberliga, TV Holm - SG Berg, 4. Spieltag. Paul Renner, spricht bei der Pressekonferenz.",
            "Handball, Oberliga, TV Holm gegen SG Berg, 4. Spieltag: "
            "Paul Renner spricht in Hanau bei der Pressekonferenz.",
        ),
        (
            "Handball: Oberliga, TV Holm - SG Berg, 4. Spieltag. Renner wird Sportchef beim TV Holm.",
            "Renner wird Sportchef beim TV Holm.",
        ),
        (
            "Biathlon: Weltcup, Sprint, Frauen. Nora Wendt steht am Start.",
            "Biathlon, Weltcup, Sprint, Frauen: Nora Wendt steht in Hanau am Start.",
        ),
    ],
)
def test_a_fixture_becomes_part_of_the_sentence(caption, expected):
    assert build_record(f"19.05.2026, Hessen, Hanau: {caption}").caption == expected


def test_the_articles_location_and_date_are_never_attributed_to_the_photo():
    record = build_record(body="In Bremen öffnet am 21.05.2026 ein Hafenfest.", scene=BOATS, credit="Jo Muster/dpa")
    assert record.wire_caption == f"{record.caption} Foto: Jo Muster/dpa"
    assert record.caption.startswith(BOATS.text)


def test_the_wire_caption_has_date_region_city_and_credit():
    foreign_place = Place("Izmir", "Ägäis", "Türkei")
    record = build_record(scene=BOATS, place=foreign_place, taken=date(2026, 5, 3), credit="Jo Muster/dpa")
    assert record.wire_caption == "03.05.2026, Türkei, Izmir: Boote liegen in Izmir an einem Steg. Foto: Jo Muster/dpa"


def test_the_description_date_overrides_a_header_that_is_a_day_early():
    record = build_record("ARCHIV - 30.04.2017, ---: Leute tanzen am 01.05.2017 in Jena.", "Jena plant ein Stadtfest.")
    assert record.caption == "Leute tanzen am 01.05.2017 in Jena. Jena plant ein Stadtfest. (Archivbild)"
    assert record.wire_caption.startswith("01.05.2017: ")
    assert record.status == "ready"


def test_a_date_conflict_of_more_than_a_day_goes_to_review():
    assert build_record("02.05.2026, Thüringen, Jena: Leute tanzen am 09.05.2026 in Jena.").reasons == (
        "date-conflict",
    )


@pytest.mark.parametrize(
    "description",
    ["Helfer kleben Plakate für die Wahl am 14.06.2026.", "Blumen liegen an einem Haus, das am 03.01.2026 abbrannte."],
)
def test_the_date_of_another_event_is_not_the_photo_date(description):
    record = build_record(f"19.05.2026, Thüringen, Jena: {description}")
    assert (record.status, record.wire_caption[:10]) == ("ready", "19.05.2026")


def test_a_date_computed_from_a_weekday_is_marked_derived():
    record = build_record("14.05.2026, Thüringen, Jena: Leute tanzen am Freitag auf dem Markt.")
    assert [(entity.text, entity.value, entity.derived) for entity in record.entities if entity.type == "DATE"] == [
        ("Freitag", "2026-05-15", True)
    ]
    assert record.wire_caption.startswith("15.05.2026, ")


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({"taken": date(2026, 4, 20)}, "Stadtfest."),
        ({"taken": date(2026, 4, 19)}, "Stadtfest. (Archivbild von 2026)"),
        ({"long_caption": "ARCHIV - 18.05.2021, ---: Fahnen wehen im Wind."}, "Stadtfest. (Archivbild von 2021)"),
        ({"long_caption": "ARCHIV - Fahnen wehen im Wind."}, "Stadtfest. (Archivbild)"),
        ({"long_caption": "ILLUSTRATION - Fahnen wehen im Wind."}, "Stadtfest. (Symbolbild)"),
        ({"long_caption": "04.05.2026, ---: Fahnen wehen. (Archivbild von 2018)"}, "Stadtfest. (Archivbild von 2018)"),
        ({"credit": "Jo Muster/Illustration/dpa"}, "Stadtfest. (Symbolbild)"),
        ({"long_caption": "PRODUKTION - Fahnen wehen im Wind."}, "Stadtfest."),
    ],
)
def test_archive_photos_and_illustrations_get_a_note(fields, ending):
    assert build_record("Fahnen wehen im Wind.", "Jena plant ein Stadtfest.", **fields).caption.endswith(ending)


def test_the_articles_event_is_added_only_if_the_photo_keywords_name_it():
    body = "Die Stadt ehrt ihre Künstler.\n\nViele Gäste waren bei der Verleihung des Nordlicht-Preises dabei."
    scene = build_scene("Menschen stehen auf einer Bühne.", people=2)
    assert build_record(body=body, scene=scene).draft.startswith(scene.text)
    assert build_record(body=body, scene=scene, keywords=("Nordlicht-Preis",)).draft.startswith(
        "Menschen stehen bei der Verleihung des Nordlicht-Preises auf einer Bühne."
    )


def test_english_captions_use_english_phrases():
    record = build_record(
        body="The harbour will get a new pier.",
        scene=build_scene("A woman stands on a pier.", "A woman", language="en"),
        language="en",
        persons=("Laura Finch",),
        place=Place(country="Netherlands"),
        taken=date(2021, 3, 4),
        credit="Jo Sample",
    )
    assert record.wire_caption == (
        "4 March 2021, Netherlands: Laura Finch stands on a pier in the Netherlands. "
        "The harbour will get a new pier. (File photo from 2021) Photo: Jo Sample"
    )
