"""Which names are protected, and how they are shortened."""

import pytest

from bildtext.output.newsml import build_newsml_item
from bildtext.pipeline.redaction import NameRedactor
from support.tiny_model import NOW, build_pipeline, collect_records
from support.wire_files import build_article_xml, build_photo_zip

TRIAL = "Der Prozess gegen Jonas K. hat in Kiel begonnen. Die Anklage wirft Jonas K. Betrug vor."


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("Jonas Kerbel", "Kerbels Anwalt spricht mit Jonas Kerbel.", "K.s Anwalt spricht mit Jonas K."),
        ("Kerbel, Jonas", "KERBEL-PROZESS, jonas_kerbel", "K.-PROZESS, jonas_K."),
        ("Jonas Paul van Kerbel", "Herr van Kerbel", "Herr van K."),
        ("Jonas Körbel", "Koerbel, Korbel und JonasKörbel", "K., K. und JonasK."),
        ("Jonas Kerbel-Lang", "Jonas Kerbel-Lang", "Jonas K.-L."),
        ("Jonas Klein", "Das Haus von Klein ist klein.", "Das Haus von K. ist klein."),
        ("Jonas Kerbel", "Foto: Anna Kerbel/dpa, Familie Kerbel", "Foto: Anna Kerbel/dpa, Familie K."),
        ("Jonas Kerbel", "Der Kerbelprozess, die Kerbelsche Villa", "Der K.-Prozess, die K.sche Villa"),
        ("Jonas Kerbel", "prozess-kerbel #kerbelprozess", "prozess-K. #K.-Prozess"),
        ("Jonas Kerbels Anwalt", "Kerbel schweigt", "K. schweigt"),
        ("Jonas Koerbel", "Körbel, Ko\u0308rbel, KÖRBEL", "K., K., K."),
        ("Jonas Kovac", "Kovač schweigt", "K. schweigt"),
        ("KERBEL Jonas (GER)", "Kerbel", "K."),
        ("kerbel_jonas_01.jpg", "Kerbel", "K."),
        ("Jonas Kerbel-Lang schweigt", "Kerbel-Lang", "K.-L."),
        ("Jonas Klein", "Kleine Kinder im Kleinwagen von Klein", "Kleine Kinder im Kleinwagen von K."),
        ("Jonas Koch", "Ein Koch grüßt Koch und Koch Jan Okel.", "Ein Koch grüßt K. und Koch Jan Okel."),
        ("Jonas Koch", "der Koch-Prozess, die Kochs, der Koch GmbH", "der K.-Prozess, die K.s, der K. GmbH"),
        ("In Kiel, Jonas K. sagt aus. Jonas kommt. Paul Kerbel", "Kiel kommt, Kerbel", "Kiel kommt, Kerbel"),
    ],
)
def test_a_surname_is_learned_and_shortened(source, text, expected):
    redactor = NameRedactor(("Jonas K.",), credit="Anna Kerbel/dpa").learn_surnames([source])
    assert redactor.redact_text(text) == expected


def test_a_keyword_with_the_initial_is_suspect_only_while_the_surname_is_unknown():
    redactor, labels = NameRedactor(("Jonas K.",)), ["Kerbel", "Kiel", "Justiz", "a/jonas-kerbel.jpg"]
    assert list(map(redactor.may_identify, labels)) == [True, True, False, True]
    assert list(map(redactor.learn_surnames(["Jonas Kerbel"]).may_identify, labels)) == [True, False, False, True]


def test_one_article_protects_the_name_in_other_records_unless_their_article_gives_it():
    caption = "Jonas Kerbel steht in Kiel vor einer Fähre."
    records = collect_records(
        build_pipeline(
            build_photo_zip("p", caption=caption, persons=["Jonas Kerbel"]),
            build_article_xml("trial", links=["p"], body=TRIAL),
            build_article_xml("ferry", links=["p"]),
            build_article_xml("award", links=["p"], body="Der Kapitän Jonas Kerbel hat einen Preis gewonnen."),
        )
    )
    record = records["p", "ferry"]
    assert (record.status, record.reasons) == ("review", ("protected-name",))
    assert record.caption.startswith("Jonas K. steht in Kiel")
    assert all(
        record.caption[excerpt.start : excerpt.end] == caption[excerpt.source.start : excerpt.source.end]
        for excerpt in record.excerpts
        if excerpt.source.field == "caption"
    )
    assert "Jonas Kerbel" in records["p", "award"].caption


def test_an_embargoed_article_and_a_middle_initial_protect_nothing():
    records = collect_records(
        build_pipeline(
            build_photo_zip(
                "p", caption="Jonas K. Lang steht neben Jonas Kerbel.", persons=["Jonas K. Lang", "Jonas Kerbel"]
            ),
            build_article_xml("trial", links=["p"], body=TRIAL, embargo="2999-01-01T00:00:00Z"),
        )
    )
    assert "Jonas Kerbel" in records["p", None].caption


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Jonas K.", {"keywords": ["Kerbel Jonas"]}),
        ("Jonas K.", {"headline": "Fall Kerbel"}),
        ("Jonas K.", {"persons": ["Kerbel"]}),
        ("Jonas K.", {"keywords": ["prozess kerbel"]}),
        ("Jonas K.", {"persons": ["Jonas Karl Kerbel"], "headline": "Fall Kerbel"}),
        ("Dr. K.", {"persons": ["Dr. Jonas Kerbel"]}),
        ("K.", {"persons": ["Jonas Kerbel"]}),
        ("Hans Peter K.", {"persons": ["Hans-Peter Kerbel"]}),
        ("Ahmad Al-K.", {"persons": ["Ahmad Al-Kerbel"]}),
        ("Jonas Sch.", {"persons": ["Jonas Schkerbel"]}),
        ("Jonas Ö.", {"persons": ["Jonas Oekerbel"]}),
        ("Jonas K.s Mutter", {"headline": "Prozess gegen Jonas Kerbel"}),
    ],
)
def test_each_form_of_a_short_name_protects_the_surname(name, fields):
    pipeline = build_pipeline(build_photo_zip("p", caption=f"Der Angeklagte {name} sitzt im Saal.", **fields))
    [result] = pipeline.generate_captions(NOW)
    output = result.record.to_json() + build_newsml_item(result.record, result.photo, result.redactor)
    assert b"kerbel" not in output.lower()
    assert name in result.record.caption


def test_the_surname_of_a_name_that_only_the_photo_shortens_is_learned_from_the_article():
    pipeline = build_pipeline(
        build_photo_zip("p", caption="Jonas K. steht vor einer Fähre."),
        build_article_xml("a", links=["p"], body="Der Kapitän Jonas Kerbel hat in Kiel einen Preis gewonnen."),
    )
    [result] = pipeline.generate_captions(NOW)
    assert result.redactor.surnames == ("Kerbel",)
    assert b"Kerbel" not in result.record.to_json()


@pytest.mark.parametrize(
    "caption", ["Er spielt in Gruppe B. im Tor.", "Eva B. Okel trifft Eva Berg.", "Der Angeklagte B. trifft Eva Berg."]
)
def test_an_initial_of_another_person_or_thing_protects_nothing(caption):
    [result] = build_pipeline(build_photo_zip("p", caption=caption, persons=["Eva Berg"])).generate_captions(NOW)
    assert not result.redactor.surnames


def test_a_common_noun_that_equals_the_surname_stays_in_the_caption():
    caption = "Der Richter spricht in Kiel mit dem Angeklagten Jonas R. im Saal."
    [result] = build_pipeline(build_photo_zip("p", caption=caption, persons=["Jonas Richter"])).generate_captions(NOW)
    assert result.record.caption == caption
