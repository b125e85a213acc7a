"""Parsing embargoes from the `embargoed` field, editorial notes and marks in the text."""

from datetime import datetime

import pytest

from bildtext.schema.items import UNTIL_FURTHER_NOTICE
from support.wire_checks import parse_item
from support.wire_files import build_article_xml, build_photo_xml

INDEFINITE = UNTIL_FURTHER_NOTICE.isoformat()


def parse_expected_time(text):
    return text and datetime.fromisoformat(text)


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR -", "2026-03-13T05:00+01:00"),
        (
            "ACHTUNG: SPERRFRIST 2. APRIL 17:00 UHR. NICHT VOR DER SPERRFRIST, 2. APRIL, 17.00 UHR!",
            "2026-04-02T17:00+02:00",
        ),
        (
            "ACHTUNG: SPERRFRIST 2. APRIL 05:00 UHR. DIE SPERRFRIST 2. APRIL 2026, 06.00 UHR MESZ",
            "2026-04-02T06:00+02:00",
        ),
        ("Achtung, Sperrfrist: Freitag, 13.03.2026, 5 Uhr -", "2026-03-13T05:00+01:00"),
        ("+++ SPERRFRIST 13.3. 18.30 UHR +++", "2026-03-13T18:30+01:00"),
        ("ACHTUNG: SPERRFRIST 13.03.26 18:30 UHR", "2026-03-13T18:30+01:00"),
        ("ACHTUNG: SPERRFRIST BIS 05:00 UHR AM 13. MAERZ -", "2026-03-13T05:00+01:00"),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 2000 UHR -", "2026-03-13T20:00+01:00"),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 24:00 UHR -", "2026-03-14T00:00+01:00"),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 GMT -", "2026-03-13T05:00+00:00"),
        ("(Sperrfrist 13. März 05.00 Uhr)", "2026-03-13T05:00+01:00"),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ - 12.03.2026, Kiel:", "2026-03-14T00:00+01:00"),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ - 05.03.2026, Kiel:", "2026-03-14T00:00+01:00"),
        ("ACHTUNG: SPERRFRIST 10. MÄRZ 05:00 UHR -", "2026-03-10T05:00+01:00"),
        ("ACHTUNG: SPERRFRIST - 01.03.2019, Kiel:", INDEFINITE),
        ("ACHTUNG: SPERRFRIST: 01.03.2019, Kiel:", INDEFINITE),
        ("ACHTUNG: SPERRFRIST REDEBEGINN -", INDEFINITE),
        ("ACHTUNG: SPERRFRIST 18:00 UHR -", INDEFINITE),
        ("ACHTUNG: SPERRFRIST 31. FEBRUAR 05:00 UHR -", INDEFINITE),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR ORTSZEIT -", INDEFINITE),
        ("ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR. BITTE BEACHTEN SIE DIE SPERRFRIST!", "2026-03-13T05:00+01:00"),
        ("EMBARGOED TO 0001 FRIDAY MARCH 13", INDEFINITE),
        ("ACHTUNG: SPERRFRIST AUFGEHOBEN -", None),
        ("Sperrfrist für Kinofilme verkürzt:", None),
        ("Die Sperrfrist 2026 gilt nicht mehr.", None),
    ],
)
@pytest.mark.parametrize("field", ["caption", "long_caption", "headline"])
def test_embargo_mark_in_the_text_is_parsed(field, mark, expected):
    assert parse_item(
        build_photo_xml("p", **{field: f"{mark} Münzen liegen auf einem Tisch."})
    ).embargo == parse_expected_time(expected)


def test_year_is_the_next_one_in_december():
    photo = build_photo_xml(
        "p", caption="ACHTUNG: SPERRFRIST 2. JANUAR 00:01 UHR - Text", created="2026-12-30T10:00:00Z"
    )
    assert parse_item(photo).embargo == parse_expected_time("2027-01-02T00:01+01:00")


def test_archive_photos_own_year_never_dates_the_embargo():
    caption = "ACHTUNG: SPERRFRIST 2. JANUAR 00:01 UHR - ARCHIV - Text"
    assert (
        parse_item(build_photo_xml("p", caption=caption, created=None, taken="2019-01-01")).embargo
        == UNTIL_FURTHER_NOTICE
    )


EMBARGO_NOTE = '<edNote role="dpaednoterole:embargo">Bitte die Sperrfrist beachten</edNote>'


@pytest.mark.parametrize(
    ("field", "note", "expected"),
    [
        ("", "", None),
        ("", EMBARGO_NOTE, INDEFINITE),
        (None, EMBARGO_NOTE, INDEFINITE),
        ("bald", EMBARGO_NOTE, INDEFINITE),
        ("2026-03-13T05:00:00Z", EMBARGO_NOTE, "2026-03-13T05:00Z"),
        ("2026-03-13", "", "2026-03-14T00:00+01:00"),
        ("2026-10-25T02:30:00", "", "2026-10-25T02:30+01:00"),
        ("2026-03-29T02:30:00", "", "2026-03-29T02:30+01:00"),
        ("2026-10-25", "", "2026-10-26T00:00+01:00"),
        ("2026-03-29", "", "2026-03-30T00:00+02:00"),
        ("2026-10-25+02:00", "", "2026-10-26T00:00+02:00"),
        ("2026-10-25T24:00:00", "", "2026-10-26T00:00+01:00"),
        ("2026-12-31T24:00:00Z", "", "2027-01-01T00:00Z"),
        ("", "<edNote>Frei ab Redebeginn</edNote>", INDEFINITE),
        ("", "<edNote>Verwendung erst nach der Urteilsverkündung</edNote>", INDEFINITE),
        ("", "<edNote>Bitte nicht vor der Pressekonferenz veröffentlichen</edNote>", INDEFINITE),
        ("", "<edNote>Not to be used until the minister has spoken</edNote>", INDEFINITE),
        ("", "<edNote>Hold for release</edNote>", INDEFINITE),
        ("", "<edNote>Strictly under embargo</edNote>", INDEFINITE),
        ("", "<edNote>Nur zur redaktionellen Verwendung</edNote><edNote>Name berichtigt</edNote>", None),
        ("", "<edNote>Editorial use only. No model release.</edNote>", None),
        ("", "<edNote>Bitte das Ende der Sitzung abwarten</edNote>", INDEFINITE),
        ("", "<edNote>Nur redaktionelle Nutzung. Wir melden uns, wenn es losgehen kann.</edNote>", INDEFINITE),
        ("", "<edNote>Wait for the palace's announcement</edNote>", INDEFINITE),
        ("", "<edNote>Ne pas diffuser avant le discours</edNote>", INDEFINITE),
        ("", '<edNote role="dpaednoterole:picture">Frei ab Redebeginn</edNote>', INDEFINITE),
        ("", '<edNote role="dpaednoterole:closingline">dpa ra yyzz s1</edNote>', None),
        ("", "<edNote>Zu diesem Text finden Sie Bilder mit folgendem Titel:</edNote><edNote>Fähre</edNote>", None),
        ("", '<edNote pubconstraint="c:nonpublic">FILE PHOTO -Ortsname korrigiert</edNote>', None),
        ("", "<edNote>Kennzeichen aus rechtlichen Gründen gepixelt</edNote><edNote/>", None),
        ("", "<edNote>For immediate release</edNote>", None),
        (None, "<edNote>Bitte das Ende der Sitzung abwarten</edNote>", None),
        ("9999-12-31T23:59:59-12:00", "", INDEFINITE),
        (None, "<edNote>Sperrfrist 13. März 05.00 Uhr</edNote>", "2026-03-13T05:00+01:00"),
        (None, '<edNote pubconstraint="c:nonpublic">Embargoed until the speech</edNote>', INDEFINITE),
        ("", "<edNote>Die Sperrfrist ist aufgehoben.</edNote>", None),
        (None, "<edNote>Zusammenfassung zum Embargo folgt</edNote>", None),
        (None, "<edNote>Zusammenfassung zur Sperrfrist für Kinofilme bis 1800</edNote>", None),
    ],
)
def test_embargoed_field_and_editorial_note_are_combined(field, note, expected):
    assert parse_item(build_article_xml("a", embargo=field, item_meta=note)).embargo == parse_expected_time(expected)


def test_later_of_field_and_mark_applies():
    photo = build_photo_xml(
        "p", embargo="2026-03-12T11:00:00Z", caption="ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR - Text"
    )
    assert parse_item(photo).embargo == parse_expected_time("2026-03-13T05:00+01:00")
