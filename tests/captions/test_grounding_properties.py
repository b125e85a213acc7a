"""Property tests: every name in a record has a source, whatever the input text."""

from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from bildtext.captions.compose import compose_record
from bildtext.captions.highlighting import get_source_text
from bildtext.schema.items import Photo, Place
from bildtext.schema.match import Match
from bildtext.schema.record import Record
from captions.caption_cases import FEATURES, build_scene, build_story

NAMES = ["Paul Renner", "Nora Wendt", "Eva Brandl", "Jan Thiel", "Lena Vogt", "Georg Sommer", "Mia Kessler"]
# Each description template, with the indexes of the names that it may mark as pictured.
DESCRIPTIONS = [
    ("", ()),
    ("{0} spricht an einem Pult.", (0,)),
    ("{0} (l) und {1} stehen im Foyer. {2} fehlte.", (0, 1)),
    ("{0}, Tochter von {1}, winkt.", (0,)),
    ("{0} spricht über {1} und {2}.", (0,)),
    ("Aktivisten tragen Masken von {0} (l) und {1}.", ()),
    ("Anhänger von {0} feiern.", ()),
    ("{0} will die Steuern senken.", ()),
    ("Tennis: Turnier, Finale, {0} - {1}. Zuschauer klatschen.", ()),
]
BODIES = [
    "Ministerin {3} hat {4} in die Kommission berufen.",
    "{3} trifft {0} in Bremen.\n\n{3} sagte, {4} habe abgesagt.",
    "Die Polizei ermittelt wegen Betrugs gegen {3}.",
]
SCENES = [None, build_scene("Ein Mann steht an einem Pult.", "Ein Mann"), build_scene("Zwei Frauen lachen.", people=2)]
FRAGMENTS = [
    *NAMES,
    "ARCHIV - ",
    "31.02.2020",
    "01.01.0001, X, Y: ",
    "am Montag",
    "(l)",
    "(",
    "«",
    ", ",
    ". ",
    ": ",
    " - ",
    "steht",
    "\n",
]
malformed_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=12).map(" ".join)


def assert_sourced(record, photo, article):
    """Assert that each entity and excerpt of `record` equals the text at its source."""
    items = {photo.guid: photo, article.guid: article}
    for entity in record.entities:
        source = entity.source
        assert get_source_text(source, items[source.guid])[source.start : source.end] == entity.text
    for excerpt in record.excerpts:
        source = excerpt.source
        assert (
            get_source_text(source, items[source.guid])[source.start : source.end]
            == record.caption[excerpt.start : excerpt.end]
        )


@settings(max_examples=150)
@given(
    st.permutations(NAMES),
    st.sampled_from(DESCRIPTIONS),
    st.sampled_from(BODIES),
    st.sampled_from(SCENES),
    st.sets(st.sampled_from([0, 5, 6])),
    st.none() | st.integers(10, 200),
)
def test_every_name_has_a_source_and_only_the_photo_marks_people_pictured(
    names, description, body, scene, listed_indexes, max_length
):
    photo = Photo(
        guid="photo",
        caption=description[0].format(*names),
        persons=tuple(names[index] for index in sorted(listed_indexes)),
    )
    story = build_story(body.format(*names))
    record = compose_record(photo, FEATURES, scene, story, Match("story", "link"), language="de", max_length=max_length)
    assert_sourced(record, photo, story.article)
    pictured = {entity.text for entity in record.entities if entity.pictured}
    assert pictured <= {names[index] for index in (*description[1], *listed_indexes)}
    assert all(record.caption.count(name) == 1 for name in pictured)
    texts = " ".join(filter(None, [record.caption, record.draft, record.alt_text]))
    texts += " ".join(suggestion.caption for suggestion in record.suggestions)
    entity_text = " ".join(entity.text for entity in record.entities)
    assert all(name.split()[1] in entity_text for name in names if name.split()[1] in texts)


@settings(max_examples=200)
@given(
    malformed_text,
    malformed_text,
    st.lists(malformed_text, max_size=2),
    st.builds(Place, st.text(max_size=6), st.text(max_size=6)),
    st.none() | st.dates(date.min, date.max),
    st.sampled_from(SCENES),
    st.sampled_from(["de", "en", "fr"]),
)
def test_malformed_text_still_gives_a_sourced_record(caption, body, persons, place, taken, scene, language):
    photo = Photo(guid="photo", caption=caption, persons=tuple(persons), place=place, taken=taken)
    story = build_story(body, language)
    record = compose_record(photo, FEATURES, scene, story, Match("story", "link"), language=language)
    assert_sourced(record, photo, story.article)
    assert len(record.alt_text or "") <= 250
    assert record.caption or record.status == "review"
    assert Record.from_json(record.to_json()) == record
