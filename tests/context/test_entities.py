import pytest

from bildtext.commands.files import _build_entities
from bildtext.context.analyser import parse_text
from bildtext.language.person_names import find_person
from context.context_articles import build_story, extract_people


def test_surname_genitive_and_full_name_are_one_person():
    people = extract_people(
        "Kanzler Jan Marwitz reist nach Kiel. Marwitz' Plan ist umstritten. Am Abend sprach Marwitz im Landtag.",
        headline="Marwitz in Kiel",
    )
    assert list(people) == ["Jan Marwitz"]
    assert [mention.field for mention in people["Jan Marwitz"].mentions] == ["headline", "body", "body", "body"]


def test_a_genitive_ending_is_no_part_of_the_name():
    assert list(extract_people("Jan Okels Plan ist gescheitert. Okel schweigt dazu.")) == ["Jan Okel"]
    assert list(extract_people("Trainer Jan Peters lobt die Abwehr. Peters bleibt bis 2030.")) == ["Jan Peters"]


def test_two_people_with_one_surname_are_separate_entities():
    people = extract_people(
        "Minister Jan Okel und die Sängerin Ria Okel kamen nach Kiel. Parteichef Okel hielt eine Rede."
    )
    assert {name: entity.role.text for name, entity in people.items()} == {
        "Jan Okel": "Minister",
        "Ria Okel": "Sängerin",
    }


def test_a_shortened_name_is_never_expanded():
    analysis = build_story("Jian G. steht in Dresden vor Gericht. Der Zeuge Jian Guo sagte am Montag aus.").analysis
    assert [(entity.name.text, entity.shortened) for entity in analysis.entities if entity.type == "PER"] == [
        ("Jian G.", True),
        ("Jian Guo", False),
    ]
    assert find_person(analysis, "Jian Gao") is None


def test_a_surname_that_is_also_a_river_counts_only_as_a_surname():
    people = extract_people("Ministerin Ria Rhein besucht eine Werft am Rhein. Rhein lobte die Arbeiter.")
    assert len(people["Ria Rhein"].mentions) == 2


@pytest.mark.parametrize(
    ("language", "body"),
    [
        ("de", "Von Jo Beispiel, dpa\n\nBremen (dpa) - Jan Okel besucht Kiel.\n\nFoto: Lea Muster/dpa"),
        ("de", "Bremen/Bad Aue (dpa/lni) – Jan Okel besucht Kiel. Foto: Lea Muster/dpa"),
        ("en", "By Jo Sample\n\nBOSTON, March 3 (Reuters) - John Okel visits Chicago. (Reporting by Lea Miller)"),
        ("en", "TULSA, Okla. — John Okel visits Chicago.\n\nPhoto by Lea Miller"),
    ],
)
def test_datelines_bylines_and_photographers_are_dropped(language, body):
    analysis = build_story(body, language).analysis
    expected = ["Jan Okel", "Kiel"] if language == "de" else ["John Okel", "Chicago"]
    assert [entity.name.text for entity in analysis.entities] == expected
    assert analysis.sentences[0].span.text.startswith(expected[0])


def test_common_nouns_and_adjectives_of_origin_are_no_names():
    text = "Rettungskräfte und Polizisten sichern den deutschen Hafen. Regenfälle haben Berliner Keller geflutet."
    assert build_story(text).analysis.entities == ()


def test_a_school_named_after_somebody_is_no_person():
    body = "Students at John Okel High School marched on Friday. Principal Mary Sand said John Okel will stay open."
    assert list(extract_people(body, "en")) == ["Mary Sand"]


def test_an_event_phrase_includes_its_preposition():
    entities = build_story(
        "Mara Lindqvist hat bei der Verleihung des Nordlicht-Preises in Kiel gesungen."
    ).analysis.entities
    (event,) = (entity for entity in entities if entity.type == "EVENT")
    assert event.name.text == "Verleihung des Nordlicht-Preises"
    assert event.phrase.text == "bei der Verleihung des Nordlicht-Preises"


def test_find_person_never_matches_on_the_surname_alone():
    analysis = build_story("Minister Jan Okel tritt zurück. Kanzlerin Sand bedauert den Schritt.").analysis
    assert find_person(analysis, "Okel, Dr. Jan").role.text == "Minister"
    assert find_person(analysis, "Ria Okel") is None
    assert find_person(analysis, "Lea Sand") is None


def test_record_entities_point_into_the_article():
    story = build_story("Kiel (dpa) - Jan\xa0Okel spricht in Hamburg.", headline="Okel im Norden")
    entities = _build_entities(story.article, story.analysis)
    assert [(entity.type, entity.text) for entity in entities] == [("PER", "Jan\xa0Okel"), ("LOC", "Hamburg")]
    for entity in entities:
        assert getattr(story.article, entity.source.field)[entity.source.start : entity.source.end] == entity.text


def test_parse_text_returns_dependencies_and_entities():
    text = "Trainer Tim Roske (l) jubelt in Ulm."
    tokens = parse_text(text, "de").tokens
    assert {token.dep: token.text for token in tokens}["ROOT"] == "jubelt"
    assert [(entity.type, entity.name.start) for entity in parse_text(text, "de").entities] == [("PER", 8), ("LOC", 32)]
    assert parse_text(text, "fi").entities == ()


def test_a_name_used_as_a_location_is_no_person():
    text = "Neighbors met at Okel on Monday. Okel wants a larger lot. Jan Roske said he opposes the Roske plan."
    assert [entity.name.text for entity in parse_text(text, "en").entities if entity.type == "PER"] == ["Jan Roske"]


"""Entity extraction and coreference."""
