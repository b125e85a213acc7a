"""Parsing an agency caption into header, sentences, annotations and references."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.schema.items import Photo, Place
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext.wire.agency_caption.sentences import find_position_marks

EMBARGO = (
    "ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR. ACHTUNG: DIESER BEITRAG DARF NICHT VOR DER SPERRFRIST, 13. MÄRZ, "
    "05.00 UHR, VERÖFFENTLICHT WERDEN! EIN BRUCH DES EMBARGOS HAT FOLGEN. - "
)
DESCRIPTION = "EU-Flaggen wehen vor dem Rathaus."


def parse_text(caption="", **fields):
    return parse_caption(Photo(guid="p", caption=caption, **fields))


def get_spans(parts, *, is_description=True):
    return [*sentence.spans for sentence in parts.sentences if sentence.is_description == is_description]


def parse_sentence_texts(caption):
    return [sentence.text for sentence in parse_text(caption).sentences]


def test_long_caption_is_parsed_into_all_parts():
    parts = parse_text(
        long_caption="dpatopbilder - ARCHIV - 02.11.2025, Hessen, Fulda: Mara Lind (l) winkt (gestellte Szene). "
        "Sie tritt zurück. Neben ihr steht Tim Roske (r). (zu dpa: «Lind geht») Foto: Jo B. Beispiel/dpa - "
        "ACHTUNG: Nur zur redaktionellen Verwendung +++ dpa-Bildfunk +++"
    )
    assert parts.marks == {"DPATOPBILDER", "ARCHIV"}
    assert (parts.day, parts.place) == (date(2025, 11, 2), Place(city="Fulda", area="Hessen"))
    assert [span.text for span in get_spans(parts)] == ["Mara Lind (l) winkt", "Neben ihr steht Tim Roske (r)."]
    assert [span.text for span in get_spans(parts, is_description=False)] == ["Sie tritt zurück."]
    assert [span.text for span in parts.note_spans] == ["gestellte Szene"]
    assert (parts.references, parts.credit) == (("Lind geht",), "Jo B. Beispiel/dpa")
    assert parts.restrictions == ("ACHTUNG: Nur zur redaktionellen Verwendung",)


def test_feature_reference_by_author_and_date_is_masked():
    parts = parse_text(f"ARCHIV - Zum Themendienst-Bericht von Ria Sand vom 3. Mai 2024: {DESCRIPTION}")
    assert ([sentence.text for sentence in parts.sentences], parts.marks, parts.day) == (
        [DESCRIPTION],
        {"ARCHIV"},
        None,
    )


def test_sentences_come_from_the_short_caption_and_the_header_from_the_long_one():
    parts = parse_text("Ein Kran steht still.", long_caption="ARCHIV - 01.02.2019, Kiel: Ein Kran steht. Foto: A B/dpa")
    assert [(span.text, span.field) for span in get_spans(parts)] == [("Ein Kran steht still.", "caption")]
    assert (parts.marks, parts.city_span.text, parts.city_span.field) == ({"ARCHIV"}, "Kiel", "long_caption")


@pytest.mark.parametrize(
    ("header", "place"),
    [
        ("Berlin", Place(city="Berlin")),
        ("---", Place()),
        ("Hessen, --", Place(area="Hessen")),
        ("NA, Ulm", Place(city="Ulm")),
        ("Österreich, St. Pölten", Place(city="St. Pölten", country="Österreich")),
        ("Sachsen-Anhalt, Halle (Saale)", Place(city="Halle (Saale)", area="Sachsen-Anhalt")),
    ],
)
def test_header_places(header, place):
    parts = parse_text(f"12.03.2026, {header}: {DESCRIPTION}")
    assert (parts.place, parts.sentences[0].text) == (place, DESCRIPTION)


def test_invalid_date_is_masked_and_ignored():
    parts = parse_text(f"31.02.2026, Ulm: {DESCRIPTION}")
    assert (parts.day, parts.place.city) == (None, "Ulm")


def test_archive_note_sets_the_date():
    assert parse_text("12.03.2026, Ulm: Ein Kran steht still (Archivfoto vom 05.06.1975).").day == date(1975, 6, 5)
    assert parse_text("Ein Kran steht still. (Archivbild von 2019)").year_span.text == "2019"


@pytest.mark.parametrize(
    ("caption", "fields", "marks"),
    [
        (f"SYMBOLBILD - {DESCRIPTION}", {}, {"ILLUSTRATION"}),
        (f"{DESCRIPTION} (Symbolbild zu dpa «Flaggen wehen wieder»)", {}, {"ILLUSTRATION"}),
        (DESCRIPTION, {"credit": "Jo Beispiel/dpa/Illustration"}, {"ILLUSTRATION"}),
        (f"PRODUKTION - {DESCRIPTION}", {}, {"PRODUKTION"}),
        (f"FILE PHOTO: {DESCRIPTION}", {}, {"ARCHIV"}),
        ("Das undatierte Foto zeigt einen Kran.", {}, {"UNDATIERT"}),
    ],
)
def test_wire_marks_are_normalised(caption, fields, marks):
    assert parse_text(caption, **fields).marks == marks


@pytest.mark.parametrize(
    "template",
    [
        "ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR - {}",
        "ACHTUNG: SPERRFRIST BIS AUF WEITERES - {}",
        EMBARGO + "ARCHIV - 01.03.2019, ---: {}",
        "{} (Achtung: Sperrfrist 13. März, 5 Uhr)",
        "ARCHIV - 06.09.2018, Ulm: 06.09.2018, Ulm: ILLUSTRATION - {}",
        "Kombo Seite 3 ARCHIV - 06.09.2018, Ulm: {}",
        "Mediennummer 12345 Beschreibung {} Service",
        "{} (recrop) (zu dpa-Kinostarts) +++ dpa-Bildfunk ++ 25/11/2025",
        "UBz: {} || Mindestpreis 25 Euro",
        "ACHTUNG: Nur zur redaktionellen Verwendung. 12.03.2026, Ulm: {}",
        "ACHTUNG REDAKTIONEN: Bitte Namen prüfen - {}",
        "{} WICHTIGER HINWEIS: Bildfolgen bzw. Filme sind untersagt.",
        "{} REUTERS/Al Bee  (GERMANY - Tags: POLITICS)",
        "ULM, GERMANY - MAY 19: {} (Photo by Al Bee/Getty Images)",
        "FILE- {} (AP Photo/Al Bee, File)",
        "{} Agency/Handout via REUTERS ATTENTION EDITORS - NO RESALES.",
    ],
)
def test_header_and_annotations_are_removed_from_the_sentences(template):
    assert parse_sentence_texts(template.format(DESCRIPTION)) == [DESCRIPTION]


@pytest.mark.parametrize(
    "caption",
    [
        "ACHTUNG Baustelle steht auf einem Schild.",
        'Auf einem Schild steht "ACHTUNG: Nur zur Verwendung im Notfall".',
        "Mara Lind kommt zum dpa-Interview.",
        "Ein Mann hält ein Foto: Es zeigt seinen Sohn.",
        "Ein Schild weist zum Service",
        "Wahlkampf: Plakate hängen an Laternen.",
        "Eva Quist - Gründerin der deutschen Frauenbewegung.",
        "Die Sperrfrist bis 22 Uhr hängt aus.",
        "Jo Fitz kommt am 16.11.2017 zur 69. Verleihung in die St. Anna-Halle.",
        "Ria Sand spricht in der 1012. Sitzung des Rates.",
        "Fans des 1. FC Tal feiern mit Dr. Ria Sand und General a.D. Jan Okel.",
        "Der Angeklagte Jian G. (M) sitzt neben Heinrich XIII. Prinz Tal.",
        "Auf dem Plakat steht «Genug! Wir gehen. Jetzt» in Rot.",
        "U.S. Sen. Jo Doe, left, speaks in Washington, D.C., Jan. 5, 2024.",
    ],
)
def test_single_sentence_is_neither_split_nor_masked(caption):
    assert parse_sentence_texts(caption) == [caption]


@pytest.mark.parametrize(
    "pair",
    [
        ("Im Saal sitzt Jian G.", "Der Prozess beginnt am 5. Mai."),
        ("Tim Roske jubelt über das 2:1.", "Roske wechselt nach Graz."),
        ("Ein Wagen der Formel 1.", "Roske fährt ihn."),
        ("Sie ruft «Genug!»", "Die Menge jubelt."),
    ],
)
def test_two_sentences_are_split(pair):
    assert parse_sentence_texts(" ".join(pair)) == list(pair)


@pytest.mark.parametrize("mark", ["l", "M", "2.v.r.", "3,v,l", "l-r", "vorn r", "Mitte l", "re.", "v.l.n.r.", "2nd L"])
def test_later_sentence_with_a_position_mark_is_description(mark):
    second_sentence = parse_text(f"{DESCRIPTION} Mara Lind (SPD, {mark}) schaut zu.").sentences[1]
    assert second_sentence.is_description
    assert [match[0] for match in find_position_marks(second_sentence.text, 0, len(second_sentence.text))] == [mark]


def test_supplier_note_belongs_to_the_description():
    parts = parse_text(
        f"{DESCRIPTION} Geld wurde zur Verfügung gestellt. Das Foto wurde von der Stadt zur Verfügung gestellt."
    )
    assert [sentence.is_description for sentence in parts.sentences] == [True, False, True]


def test_alteration_note_is_kept_without_its_label():
    parts = parse_text(f"{DESCRIPTION} Foto: A B/dpa - ACHTUNG: Person(en) wurde(n) gepixelt +++ dpa-Bildfunk +++")
    assert [span.text for span in parts.note_spans] == ["Person(en) wurde(n) gepixelt"]


@pytest.mark.parametrize(
    ("note", "headlines"),
    [
        ("(zu dpa: ««Es reicht»: Lind nennt Plan «Unsinn»»)", ["«Es reicht»: Lind nennt Plan «Unsinn»"]),
        ('(Zu dpa "Lind geht (fast) leise")', ["Lind geht (fast) leise"]),
        ('(zu dpa "Lind geht von Bord)', ["Lind geht von Bord"]),
        ("(zu dpa: «Lind geht von Bord»", ["Lind geht von Bord"]),
        ("(zu dpa: «Plan a) ist gescheitert»)", ["Plan a) ist gescheitert"]),
        ('(zu lsw "Lind geht" vom 03.01.2018)', ["Lind geht"]),
        ("(zu dpa/lnw „Lind geht“ - Wiederholung vom 07.11.2022)", ["Lind geht"]),
        ("(zu dpa-KORR Lind geht von Bord)", ["Lind geht von Bord"]),
        ("(zu dpa «Es reicht» sagt Lind im Rat)", ["«Es reicht» sagt Lind im Rat"]),
        ("(zu dpa: «Lind geht» und «Okel kommt»)", ["Lind geht", "Okel kommt"]),
        ("(zu dpa: «Lind mag «Ebbe» und «Flut»»)", ["Lind mag «Ebbe» und «Flut»"]),
        ("Zu dpa «Lind geht» Foto: A B/dpa", ["Lind geht"]),
        ("(zu dpa-Korr am 05.11.2003)", []),
        ('(zu dpa "Lind ge...', []),
    ],
)
def test_referenced_headlines_are_extracted(note, headlines):
    parts = parse_text(f"{DESCRIPTION} {note}")
    assert list(parts.references) == headlines
    assert [sentence.text for sentence in parts.sentences] == [DESCRIPTION]


@pytest.mark.parametrize("ending", [".", ":", ",", ";"])
@pytest.mark.parametrize("description", ["Tim Roske (l) jubelt im Stadion.", "Aues Tim Roske."])
def test_fixture_ends_at_any_separator(ending, description):
    line = "Fußball: 2. Oberliga, SV Aue - 1. FC Tal, 9. Spieltag, Waldstadion"
    parts = parse_text(f"{line}{ending} {description} Er wechselt.")
    assert (parts.fixture.line.text, parts.fixture.home.text, parts.fixture.away.text) == (line, "SV Aue", "1. FC Tal")
    assert [span.text for span in get_spans(parts)] == [description]


def test_tennis_names_its_sides_in_a_sentence_of_their_own():
    parts = parse_text("Tennis: Einzel, Damen, 1. Runde. Lind (Deutschland) - Yu (China). Mara Lind schlägt auf.")
    assert (parts.fixture.home.text, parts.fixture.away.text) == ("Lind", "Yu")
    assert get_spans(parts)[0].text == "Mara Lind schlägt auf."


@pytest.mark.parametrize(
    "line", ["Fußball: Nationalmannschaft, vor dem Test gegen Tal, Training", "Ski nordisch: Weltcup, Damen: Langlauf"]
)
def test_fixture_without_sides_is_extracted_completely(line):
    parts = parse_text(f"{line}, Mara Lind (l) wärmt sich auf.")
    assert (parts.fixture.line.text, get_spans(parts)[0].text) == (line, "Mara Lind (l) wärmt sich auf.")


def test_race_has_no_sides():
    parts = parse_text("Radsport: Weltcup - Bergrennen, 2. Etappe, Tim Roske fährt vorn.")
    assert (parts.fixture.home, get_spans(parts)[0].text) == (None, "Tim Roske fährt vorn.")


FRAGMENTS = [
    *(
        "ARCHIV - ",
        "12.03.2026, ",
        "Hessen, Ulm: ",
        EMBARGO,
        "Fußball: ",
        "SV Aue - FC Tal",
        "9. Spieltag",
        DESCRIPTION,
    ),
    *("(zu dpa: ", "«", "»", '"', "(", ")", "(l)", "Foto: ", "+++", "||", "(gestellte Szene)", "ACHTUNG: ", "Service"),
    *(" ", "\n", "\xa0", "\x1f", ". ", ", ", " - ", ": ", "😀", "(Archivbild von 2019)", "gepixelt"),
]
CAPTIONS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=14).map("".join)


@given(CAPTIONS, CAPTIONS)
def test_every_span_matches_the_text_at_its_offset(caption, long_caption):
    photo = Photo(guid="p", caption=caption, long_caption=long_caption)
    parts = parse_caption(photo)
    fixture = (parts.fixture.line, parts.fixture.home, parts.fixture.away) if parts.fixture else ()
    header = (parts.day_span, parts.year_span, parts.city_span, parts.area_span, parts.country_span)
    for span in filter(
        None, (*get_spans(parts), *get_spans(parts, is_description=False), *parts.note_spans, *fixture, *header)
    ):
        assert getattr(photo, span.field)[span.start : span.end] == span.text
    assert all(sentence.text for sentence in parts.sentences)
