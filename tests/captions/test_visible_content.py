"""Tests that captions, drafts and alt texts claim only what the image shows."""

import pytest

from bildtext.schema.items import Place
from captions.caption_cases import build_record, build_scene, build_story, get_pictured_names

KIEL = Place(city="Kiel")


@pytest.mark.parametrize(
    "rest",
    [
        ". Image behind shows Tom Hale, on left with Mayor Paul Renner, on right.",
        ". A photo on the wall shows Paul Renner, right.",
        ". In the background is a portrait of Paul Renner, left.",
        ". Paul Renner, right, is seen on a screen.",
        " as Paul Renner, right, appears on the big screen.",
        " while Paul Renner, left, is seen in a framed photo.",
    ],
)
def test_people_on_a_nested_image_are_only_mentioned_in_english(rest):
    record = build_record("Nora Wendt, center, speaks at a rally" + rest, language="en")
    assert get_pictured_names(record) == ["Nora Wendt"]


@pytest.mark.parametrize(
    "rest",
    [
        ". Im Hintergrund auf einem Bildschirm ist Paul Renner (r) zu sehen.",
        ". Ein Bild im Hintergrund zeigt Paul Renner (l) mit Ute Lind (r).",
        ". Im Hintergrund zeigt ein Foto Paul Renner (l).",
        ". Paul Renner (r) ist auf einem Foto von 1990 zu sehen.",
        ". Daneben liegen Blumen auf einem Foto von Paul Renner (r).",
        ", während Paul Renner (r) auf einer Leinwand zu sehen ist.",
    ],
)
def test_people_on_a_nested_image_are_only_mentioned_in_german(rest):
    assert get_pictured_names(build_record("Nora Wendt (M) spricht im Saal" + rest)) == ["Nora Wendt"]


def test_a_reference_to_the_photo_itself_is_not_a_nested_image():
    record = build_record("Nora Wendt, left, is seen in a file photo.", language="en")
    assert get_pictured_names(record) == ["Nora Wendt"]


@pytest.mark.parametrize(
    "caption",
    ["Die Werft hat nach eigenen Angaben einen Großauftrag erhalten.", "Ein Schlaglicht auf die Pläne der Werft."],
)
def test_a_news_sentence_is_not_used_as_alt_text(caption):
    assert build_record(caption).alt_text is None
    assert (
        build_record(caption, scene=build_scene("Ein Kran steht am Ufer.", people=0)).alt_text
        == "Ein Kran steht am Ufer."
    )


def test_a_dateline_in_a_later_paragraph_is_not_part_of_its_sentence():
    sentence = "Bürgermeisterin Nora Wendt eröffnet in Jena ein neues Freibad."
    story = build_story("Kiel (dpa) - Kiel baut 300 Wohnungen.\n\nJena (dpa) - " + sentence)
    assert [candidate.span.text for candidate in story.analysis.sentences] == ["Kiel baut 300 Wohnungen.", sentence]


def test_the_draft_names_people_whom_only_the_description_marks_pictured():
    scene = build_scene("Eine Frau steht auf einer Bühne.", "Eine Frau")
    assert build_record("Nora Wendt winkt im Saal.", scene=scene).draft == "Nora Wendt steht auf einer Bühne."
    record = build_record("Nora Wendt (l) und Ute Lind (r) winken im Saal.", scene=scene)
    assert record.draft == "Eine Frau steht auf einer Bühne. Im Bild: Nora Wendt und Ute Lind."
    assert "Wendt" not in build_record("Fans tragen Masken von Nora Wendt.", scene=scene).draft


@pytest.mark.parametrize(
    ("text", "language", "draft"),
    [
        ("Eine Katze ist zu sehen.", "de", "Eine Katze ist in Kiel zu sehen."),
        ("Kabel sind zu sehen.", "de", "Kabel sind in Kiel zu sehen."),
        ("Ein Kran steht.", "de", "Ein Kran ist in Kiel zu sehen."),
        ("Zwei Hunde im Schnee.", "de", "Zwei Hunde im Schnee, aufgenommen in Kiel."),
        ("Cables are seen.", "en", "Cables are seen in Kiel."),
    ],
)
def test_a_short_scene_with_a_city_becomes_a_sentence(text, language, draft):
    assert (
        build_record(scene=build_scene(text, people=0, language=language), language=language, place=KIEL).draft == draft
    )


def test_a_name_replaces_the_subject_of_a_short_scene():
    scene = build_scene("Eine Frau ist zu sehen.", "Eine Frau")
    assert build_record(scene=scene, persons=("Nora Wendt",)).draft == "Im Bild: Nora Wendt."
    assert build_record(scene=scene, persons=("Nora Wendt",), place=KIEL).draft == "Nora Wendt ist in Kiel zu sehen."
