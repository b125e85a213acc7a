"""Tests how an edited text or a confirmed suggestion updates the rest of the record."""

from hypothesis import given
from hypothesis import strategies as st

from bildtext.captions.compose import compose_record
from bildtext.captions.editing import apply_edited_texts
from bildtext.captions.highlighting import get_source_text
from bildtext.schema.items import Photo
from captions.caption_cases import FEATURES, build_scene, build_story, get_pictured_names

LEAD = "Bürgermeisterin Nora Wendt eröffnet das neue Hallenbad. Auch Paul Renner aus Fulda lobt den Bau."
AGENCY_CAPTION = "19.05.2026, Hessen, Hanau: Jan Okel (l) steht am Becken. Foto: Jo Muster/dpa"


def compose_case(caption, *, language="de", confirmed_person=None):
    """Return (record, photo, story) for a photo with this `caption`."""
    photo, story = Photo(guid="photo", language=language, caption=caption), build_story(LEAD)
    scene = build_scene("Eine Frau spricht an einem Rednerpult.", "Eine Frau")
    return (
        compose_record(photo, FEATURES, scene, story, None, language=language, confirmed_person=confirmed_person),
        photo,
        story,
    )


def test_the_wire_caption_is_rebuilt_from_the_edited_caption():
    record, photo, story = compose_case(AGENCY_CAPTION)
    edited = apply_edited_texts(
        record, photo, story, caption="Jan Okel (l) steht mit Paul Renner am Becken.", alt_text="Ein Bad."
    )
    assert edited.wire_caption == f"19.05.2026, Hessen, Hanau: {edited.caption} Foto: Jo Muster/dpa"
    assert edited.alt_text == "Ein Bad."
    assert [edited.caption[usage.start : usage.end].strip() for usage in edited.excerpts] == [
        "Jan Okel (l) steht",
        "am Becken",
    ]
    sources = {usage.text: usage.source.guid for usage in edited.entities}
    assert (sources["Jan Okel"], sources["Paul Renner"]) == ("photo", "story")
    assert get_pictured_names(edited) == ["Jan Okel"]
    assert edited.machine_written == ("scene", "draft")


def test_unchanged_texts_return_an_equal_record():
    record, photo, story = compose_case(AGENCY_CAPTION)
    assert apply_edited_texts(record, photo, story, caption=record.caption, alt_text=record.alt_text) == record


def test_a_field_is_machine_written_while_it_contains_scene_words():
    record, photo, story = compose_case("")

    def is_machine_written(record, photo, caption):
        return "caption" in apply_edited_texts(record, photo, story, caption=caption, alt_text=None).machine_written

    assert is_machine_written(record, photo, "Die Chefin spricht am Rednerpult.")
    assert not is_machine_written(record, photo, "Festakt im Hallenbad.")
    assert is_machine_written(*compose_case(AGENCY_CAPTION)[:2], "Jan Okel spricht an einem Rednerpult.")


def test_an_unsupported_language_keeps_the_fallback_wire_caption():
    record, photo, story = compose_case("Mies istuu penkillä. Foto: Jo Muster/dpa", language="fi")
    edited = apply_edited_texts(record, photo, story, caption="Nainen istuu.", alt_text=None)
    assert edited.wire_caption == "Nainen istuu. (Jo Muster/dpa)"


@given(st.integers(0, 90), st.integers(0, 20), st.text(max_size=20))
def test_every_excerpt_equals_its_source_after_any_edit(start, length, inserted_text):
    record, photo, story = compose_case(AGENCY_CAPTION)
    caption = record.caption[:start] + inserted_text + record.caption[start + length :]
    edited = apply_edited_texts(record, photo, story, caption=caption, alt_text=None)
    assert edited.caption == caption
    for excerpt in edited.excerpts:
        text = get_source_text(excerpt.source, photo if excerpt.source.guid == "photo" else story.article)
        assert text[excerpt.source.start : excerpt.source.end] == caption[excerpt.start : excerpt.end]


def test_a_confirmed_person_is_pictured_in_every_text():
    suggestion = next(candidate for candidate in compose_case("")[0].suggestions if candidate.person == "Nora Wendt")
    record = compose_case("", confirmed_person="Nora Wendt")[0]
    assert record.caption == suggestion.caption
    assert record.alt_text == "Nora Wendt spricht an einem Rednerpult."
    assert (get_pictured_names(record), record.suggestions) == (["Nora Wendt"], ())


def test_a_confirmed_person_is_ignored_if_the_photo_names_people_or_the_article_lacks_the_name():
    assert compose_case(AGENCY_CAPTION, confirmed_person="Nora Wendt")[0] == compose_case(AGENCY_CAPTION)[0]
    assert compose_case("", confirmed_person="Ria Sand")[0] == compose_case("")[0]
