"""Tests who counts as pictured, and how names, roles and suggestions enter a caption."""

import pytest

from captions.caption_cases import build_record, build_scene, get_pictured_names


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Paul Renner spricht im Landtag.", ["Paul Renner"]),
        ("Bürgermeisterin Nora Wendt (SPD) eröffnet ein Freibad.", ["Nora Wendt"]),
        (
            "Nora Wendt, Ministerin für Arbeit und Soziales, und Paul Renner stehen im Foyer.",
            ["Nora Wendt", "Paul Renner"],
        ),
        ("Nora Wendt spricht mit Paul Renner (r).", ["Nora Wendt", "Paul Renner"]),
        ("Nora Wendt spricht über Paul Renner.", ["Nora Wendt"]),
        (
            "Nora Wendt (l-r), Paul Renner und Eva Brandl stehen auf einer Bühne.",
            ["Nora Wendt", "Paul Renner", "Eva Brandl"],
        ),
        ("Auf der Bühne steht Paul Renner.", ["Paul Renner"]),
        ("Das Foto zeigt Paul Renner bei einer Lesung.", ["Paul Renner"]),
        ("Die Präsidentin des Landtags, Nora Wendt, läutet eine Glocke.", ["Nora Wendt"]),
        ("Nora Wendt, Tochter von Paul Renner, steht am Hafen.", ["Nora Wendt"]),
        ("Paul Renner steht am Hafen. Nora Wendt hatte ihn eingeladen.", ["Paul Renner"]),
        ("Nora Wendt (l) als Anna Berg in einer Szene des Films.", ["Nora Wendt"]),
        ("Fußball: Oberliga, SV Holm - TSV Berg, 3. Spieltag. Holms Paul Renner jubelt.", ["Paul Renner"]),
        ("Aktivisten tragen Masken von Paul Renner (l) und Nora Wendt (r).", []),
        ("Ein Plakat von Paul Renner hängt an einer Laterne.", []),
        ("Ein Wahlplakat zeigt Paul Renner (l) und Nora Wendt.", []),
        ("Paul Renner lächelt von einem Wahlplakat.", []),
        ("Ein Mann hält ein Foto von Paul Renner (l) in die Höhe.", []),
        ("Anhänger von Paul Renner und Nora Wendt feiern auf dem Markt.", []),
        ("Die Tochter von Paul Renner (r) legt Blumen nieder.", []),
        ("Das Haus des Sängers Paul Renner steht leer.", []),
        ("Paul Renners Anwalt betritt das Gebäude.", []),
        ("Eine Statue von Paul Renner steht im Park.", []),
        ("Protest gegen die Regierung und Paul Renner.", []),
        ("Ein Mann, der Paul Renner ähnelt, sitzt auf einer Bank.", []),
        ("Im Saal begrüßen Fans Paul Renner.", []),
        ("Das Schiff «Paul Renner» liegt im Hafen.", []),
        ("Die Fregatte Paul Renner liegt im Hafen.", []),
        ("Rettungskräfte arbeiten an einem Deich.", []),
        ("Paul Renner will die Steuern senken.", []),
        ("Paul Renner hat die Wahl gewonnen.", []),
        ("Paul Renner ist neuer Trainer in Holm.", []),
        ("Paul Renner verteidigt den Haushalt.", []),
        ("Paul Renner tritt zurück.", []),
        ("Paul Renner (nicht im Bild) spricht zu Anhängern.", []),
        ("Paul Renner als Wachsfigur im Museum.", []),
        ("Das Wandbild zeigt Paul Renner.", []),
        ("Jemand geht über einen Platz.", []),
        ("Wird Paul Renner der nächste Landrat?", []),
    ],
)
def test_only_subjects_and_companions_with_a_position_are_pictured(caption, expected):
    assert get_pictured_names(build_record(caption)) == expected


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Mayor Laura Finch speaks at a library.", ["Laura Finch"]),
        ("Laura Finch, left, talks to Peter Marsh, right, at a fair.", ["Laura Finch", "Peter Marsh"]),
        ("Laura Finch answers a question from Peter Marsh.", ["Laura Finch"]),
        ("Supporters of Peter Marsh wave flags.", []),
        ("Protesters wear masks of Peter Marsh (L) and Laura Finch.", []),
        ("Peter Marsh's house stands empty.", []),
    ],
)
def test_only_subjects_and_companions_with_a_position_are_pictured_in_english(caption, expected):
    assert get_pictured_names(build_record(caption, language="en")) == expected


def test_people_on_masks_are_only_mentioned_and_the_record_is_ready():
    record = build_record(
        "Aktivisten tragen Masken von Paul Renner (l) und Nora Wendt.", "Renner verteidigt die Reform."
    )
    assert record.status == "ready"
    assert {"Paul Renner", "Nora Wendt"} <= {entity.text for entity in record.entities if not entity.pictured}
    assert not record.suggestions


def test_a_listed_person_who_is_only_on_a_poster_goes_to_review():
    record = build_record("Ein Plakat von Paul Renner hängt an einer Laterne.", persons=("Paul Renner",))
    assert (get_pictured_names(record), record.reasons) == ([], ("person-conflict",))


def test_a_listed_person_whom_the_description_omits_is_added_once_without_a_position():
    record = build_record("Paul Renner (l) steht am Hafen.", persons=("Paul Renner", "Nora Wendt", "Paul Renner"))
    assert record.caption == "Paul Renner (l) steht am Hafen. Im Bild außerdem: Nora Wendt."
    assert record.status == "ready"


def test_a_person_list_that_contradicts_the_description_goes_to_review():
    assert build_record("Paul Renner steht am Hafen.", persons=("Nora Wendt",)).reasons == ("person-conflict",)


def test_the_context_does_not_repeat_a_pictured_name_in_full():
    record = build_record("Paul Renner steht am Hafen.", "Der Stadtrat hat Paul Renner zum Ehrenbürger ernannt.")
    assert record.caption == "Paul Renner steht am Hafen. Der Stadtrat hat Renner zum Ehrenbürger ernannt."


def test_a_bare_name_takes_the_articles_role():
    body = "Der Filmpreis wurde zum achten Mal vergeben.\n\nAuch Schauspielerin Nora Wendt war dabei."
    record = build_record("Nora Wendt kommt zur Gala.", body, persons=("Nora Wendt",))
    assert record.caption.startswith("Schauspielerin Nora Wendt kommt zur Gala. ")
    assert [entity.source.guid for entity in record.entities if entity.type == "TITLE"] == ["story"]


def test_role_and_party_move_from_the_context_to_the_name():
    record = build_record("Paul Renner lacht.", "Landrat Paul Renner (SPD) hat den Haushalt verteidigt.")
    assert record.caption == "Landrat Paul Renner (SPD) lacht. Renner hat den Haushalt verteidigt."


def test_a_scene_that_ends_at_its_verb_is_replaced_by_the_name_list():
    assert (
        build_record(scene=build_scene("Eine Frau steht.", "Eine Frau"), persons=("Nora Wendt",)).draft
        == "Im Bild: Nora Wendt."
    )


def test_no_woman_is_suggested_if_the_description_has_a_man():
    assert not build_record(
        "Ein Mann steht an einer Kamera.", "Festivalleiterin Nora Wendt zeigt Kurzfilme."
    ).suggestions


def test_an_archive_photo_does_not_get_the_current_office():
    body = "Die Stadt baut ein neues Freibad.\n\nDas kündigte Bürgermeister Paul Renner an."
    assert build_record("ARCHIV - 02.03.2009, Hessen, Hanau: Paul Renner lacht.", body).caption.startswith(
        "Paul Renner lacht"
    )


def test_an_archive_photo_of_a_relative_gets_neither_role_nor_bare_surname_from_the_article():
    body = "Renner tritt als Landrat zurück.\n\nLandrat Paul Renner war zwölf Jahre im Amt."
    record = build_record("ARCHIV - 04.06.1994, Hessen, Hanau: Georg Renner steht vor einem Hof.", body)
    assert get_pictured_names(record) == ["Georg Renner"]
    assert record.caption.startswith("Georg Renner steht in Hanau vor einem Hof.")
    assert "zurück" not in record.caption
    assert record.reasons == ("namesake",)


def test_one_name_fills_the_slot_of_one_person():
    scene = build_scene("Eine Frau in einem roten Mantel steht an einem Pult.", "Eine Frau")
    record = build_record(scene=scene, persons=("Wendt, Nora",))
    assert record.draft == "Nora Wendt steht an einem Pult."
    assert record.alt_text == "Nora Wendt steht in einem roten Mantel an einem Pult."


@pytest.mark.parametrize(
    ("scene", "persons", "names"),
    [
        (
            build_scene("Ein Mann steht an einem Pult.", "Ein Mann"),
            ("Paul Renner", "Nora Wendt"),
            "Paul Renner und Nora Wendt",
        ),
        (build_scene("Zwei Männer stehen an einem Pult.", people=2), ("Paul Renner",), "Paul Renner"),
        (build_scene("Ein Mann steht an einem Pult.", "Ein Mann", people=2), ("Paul Renner",), "Paul Renner"),
        (build_scene("Ein Junge steht an einem Pult.", "Ein Junge"), ("Paul Renner",), "Paul Renner"),
        (build_scene("Ein Mann hebt seine Hand.", "Ein Mann"), ("Kim Renner",), "Kim Renner"),
    ],
)
def test_names_that_do_not_fit_the_slot_follow_the_scene(scene, persons, names):
    assert build_record(scene=scene, persons=persons).draft == f"{scene.text} Im Bild: {names}."


def test_a_womans_name_does_not_replace_a_man():
    scene = build_scene("Ein Mann steht an einem Pult.", "Ein Mann")
    draft = build_record(body="Ministerin Nora Wendt plant eine Reform.", scene=scene, persons=("Nora Wendt",)).draft
    assert draft.startswith("Ein Mann steht an einem Pult. Im Bild: ")


def test_people_of_the_article_are_suggested_and_never_pictured():
    body = "Die Stadt baut ein Freibad.\n\nDas kündigte Bürgermeister Paul Renner an. Renner will bald beginnen."
    record = build_record(body=body, scene=build_scene("Ein Mann steht an einem Pult.", "Ein Mann"))
    assert get_pictured_names(record) == []
    assert record.caption.startswith("Ein Mann steht an einem Pult.")
    assert record.suggestions[0].person == "Paul Renner"
    assert record.suggestions[0].caption.startswith("Bürgermeister Paul Renner steht an einem Pult.")


def test_nobody_is_suggested_for_an_image_without_people():
    scene = build_scene("Ein Bagger steht auf einer Baustelle.", people=0)
    assert not build_record(body="Bürgermeister Paul Renner plant ein Freibad.", scene=scene).suggestions
