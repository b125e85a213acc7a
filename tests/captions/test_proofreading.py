"""Tests which errors in agency text are corrected, and which send the record to review."""

import re

import pytest

from bildtext.schema.items import Place
from captions.caption_cases import build_record


@pytest.mark.parametrize(
    "caption",
    [
        "Ein Gärtner trägt eine Kiste mit Kartofefln.",
        "Ein Kran steht auf einem Baustellengelädne.",
        "Nora Wendt steht vor dem Rathaus unf winkt.",
        "Ein Kran steht vor einem Gebaeude.",
        "Ein Kran steht vor dem alten Rathauses.",
        "Ein Kran steht neben einem Haus das am Ufer liegt.",
        "Blick in eine Halle in der ein Kran steht.",
        "Nora Wendt, Trainerin des TV Holm beim Training.",
        "Nora Wendt (l-r) steht am Hafen.",
        "Nora Wendt (l-r), Ute Lind, Ria Sand Paul Renner und Jan Okel stehen am Hafen.",
        "Neuer Kran eingeweiht Ein Kran steht am Hafen.",
        "Ein Kran steht vor einem Haus mit ein Flachdach.",
        "Eine Lastkahn liegt am Ufer.",
        "Ein grüne Gießkanne steht im Beet.",
        "Ein Kran steht vor dem Eingang des Hafenamt.",
        "Nora Wendt spricht in einer Debatte zu Fahrverbote.",
        "Die neuen Kräne steht am Hafen.",
        "Zwei Kräne stehen einem engen Hafenbecken.",
        "Nora Wendt nimmt an einer Ratssitzung.",
        "Der alte Kran, ein Wahrzeichen der Stadt steht am Hafen.",
        "Nora Wendt, Präsidentin Landtag, steht am Hafen.",
        "Ein Kran steht an einer breiten Strasse.",
        "Nora Wendt steht vor der Natinonalbibliothek.",
        "Ein Kran steht vor der Kunst-Austellung.",
        "Helfer einer Werft steht am Hafen.",
    ],
)
def test_a_text_error_goes_to_review_uncorrected(caption):
    record = build_record(caption)
    assert (record.reasons, record.caption) == (("faulty-text",), caption)


@pytest.mark.parametrize(
    "caption",
    [
        "Ein Kran steht auf einem Hafenerweiterungsgelände.",
        "Eine Quittenmostpresse steht in einer Scheune.",
        "Nora Wendtt (l) steht am Hafen.",
        "Ein Schild mit der Aufschrift «Kartofefln» steht am Weg.",
        "Nebel über dem Hafen - aber die Fähre fährt.",
        "Ein Neugeborenes liegt im Kreis seiner Geschwister.",
        "Ein Kran, der am Ufer steht, hebt ein Boot.",
        "Nora Wendt und Paul Renner (l-r) stehen am Hafen.",
        "Ein Plakat der Partei Die Linke hängt an einer Laterne.",
        "Ein Kran kann eine Fähre heben.",
        "Ein Mann hilft beim Beladen des Kieler Fährschiffs.",
        "Ein Kran, den Kinder bemalt haben, steht am Rande des Hafens.",
        "Nora Wendt nimmt am Hafen einen Preis entgegen.",
        "«Der Kran bleibt», sagt Nora Wendt.",
    ],
)
def test_names_compounds_and_quotations_are_not_errors(caption):
    assert build_record(caption).reasons == ()


def test_an_apposition_is_closed_before_the_next_name():
    record = build_record("Nora Wendt (l), Ministerin für Arbeit und Paul Renner (r) stehen am Hafen.")
    assert record.caption == "Nora Wendt (l), Ministerin für Arbeit, und Paul Renner (r) stehen am Hafen."


@pytest.mark.parametrize(
    "marked",
    [
        "Ein Kran steht neben dem[ dem|] Rathaus.",
        "Nora Wendt (SPD)[|,] Ministerin für Arbeit, steht am Hafen.",
        "Nora Wendt, Ministerin für Arbeit[|,] steht am Hafen.",
        "Nora Wendt (SPD)[,|] steht am Hafen.",
        "Ein Kran steht am Hafen[|,] während eine Fähre anlegt.",
        "Nora Wendt spricht beim SPD[ |-]Parteitag.",
        "Ein Kran steht in Hamburg[ |-]Altona.",
        "Ein Kran ([ |]Baujahr 1950) steht am Hafen.",
        "Ein Kran steht am Hafen.[ +++|]",
        "Nora Wendt (l-r), Ute Lind und Paul Renner[,|] stehen am Hafen.",
        "Ein Kran trägt den Namen «Goliath[«|»].",
        "Nora Wendt, fotografiert am Hafen, ist neue Ministerin.",
        "Nora Wendt spricht für die CDU Hessen.",
        "Nora Wendt, CDU[ |-]Generalsekretärin, jubelt über die 1:0[ |-]Führung.",
        "Nora Wendt zeigt im ZDF Bilder vom Hafen.",
        "Nora Wendt umarmt nach dem 1:0 Torwart Paul Renner.",
        "Nora Wendt, Mutter von Ute Lind und Paul Renner, steht am Hafen.",
        "Ein Kran steht am Hafen, nachdem ein Boot während der Regatta gesunken ist.",
    ],
)
def test_unambiguous_punctuation_errors_are_corrected(marked):
    original, expected = (re.sub(r"\[(.*?)\|(.*?)\]", group, marked) for group in (r"\1", r"\2"))
    record = build_record(original)
    assert (record.caption, record.reasons) == (expected, ())


def test_a_context_sentence_with_a_typo_is_skipped():
    cranes, lead = "Kräne stehen auf einer Baustelle.", "Jena baut 300 neue {}."
    assert build_record(cranes, lead.format("Wohnungen")).caption == f"{cranes} Jena baut 300 neue Wohnungen."
    assert build_record(cranes, "Jena baut eine neues Stadion.").caption == cranes
    record = build_record(cranes, lead.format("Wohnugnen"))
    assert (record.caption, record.status) == (cranes, "ready")


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "Im Juli startet Hessen in die Ferien.",
            "Im Juli startet Hessen in die Ferien. Die Aufnahme entstand in Kiel.",
        ),
        ("Gut besucht ist das Freibad.", "Gut besucht ist das Freibad. Die Aufnahme entstand in Kiel."),
    ],
)
def test_a_city_is_not_inserted_where_it_would_read_as_an_error(caption, expected):
    assert build_record(caption, place=Place(city="Kiel")).caption == expected
