import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.schema.items import Photo, Place
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext_training.datasets.nameless import build_nameless_caption
from bildtext_training.scenes.data.tokenization import mark_slots


def build_marked_caption(caption, language="de", persons=()):
    """Return the nameless form of `caption` with its slots marked, or None if it is excluded."""
    photo = Photo(guid="p", caption=caption, persons=persons, place=Place(city="Kiel"))
    scene = build_nameless_caption(photo, parse_caption(photo), [], language)
    return scene and mark_slots(scene.removesuffix("."), language)


@pytest.mark.parametrize(
    ("caption", "scene"),
    [
        (
            "ARCHIV - 14.03.2026, Kiel: Ministerin Mara Lindqvist (SPD, l) steht in Kiel auf einer Bühne. "
            "Die Wahl ist im Mai. Foto: Jo Beispiel/dpa +++ dpa-Bildfunk +++",
            "<PER> Eine Frau </> steht <LOC> in einer Stadt </> auf einer Bühne",
        ),
        ("Trainer Jan Okel (l) und Torwart Tim Sand sitzen auf einer Bank.", "Zwei Männer sitzen auf einer Bank"),
        ("Das Logo der Siemens AG hängt an einer Wand.", "Das Logo <ORG> einer Organisation </> hängt an einer Wand"),
        ("Eine Fähre liegt im Hafen, während ein Streik läuft.", "Eine Fähre liegt im Hafen"),
    ],
)
def test_names_become_slots_and_background_is_deleted(caption, scene):
    assert build_marked_caption(caption) == scene


def test_english_names_become_slots_and_background_is_deleted():
    caption = "Mayor Ria Sand rides her bicycle during the Harbour Festival on Tuesday."
    assert build_marked_caption(caption, "en") == "<PER> A woman </> rides her bicycle"


@pytest.mark.parametrize(
    ("caption", "language"),
    [
        ("Die Mieten sollen weiter steigen.", "de"),
        ("Eine Fähre liegt in Flensburg.", "de"),
        ("Der Bäcker hat den Laden verkauft.", "de"),
        ("Ein Obdachloser sitzt auf einer Bank.", "de"),
        ("Mara Lindqvist, Präsidentin des Landtags", "de"),
        ("Ria Sand said the plan is a mistake.", "en"),
        ("Ria Sand is a fan of the club.", "en"),
        ("Un bateau est au port.", "fr"),
        ("Ein Boot liegt im Hafen" + " und im Hafen" * 100, "de"),
    ],
)
def test_a_caption_that_describes_no_image_is_excluded(caption, language):
    assert build_marked_caption(caption, language) is None


@given(
    st.sampled_from(["Mara Koch", "Jan Fischer", "Ria Vogel", "Oke Tammsen"]),
    st.sampled_from(
        ["{} winkt", "Ein Hund sitzt neben {}", "Das Haus von {} steht", "Kinder begrüßen {}", "Hier ist {}"]
    ),
    st.sampled_from(["", " am 3. Mai 2024", " auf einer Wiese", ", der einen Hut trägt"]),
    st.booleans(),
)
def test_no_name_or_date_remains(name, opening, ending, uses_surname):
    scene = (
        build_marked_caption(f"{opening.format(name.split()[-1] if uses_surname else name)}{ending}.", persons=(name,))
        or ""
    )
    assert not {*name.split(), "Mai", "2024"} & set(scene.split())
