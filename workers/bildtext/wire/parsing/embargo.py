"""Parses the end of an embargo from the `embargoed` field, an editorial note, or a mark in the text."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from bildtext.schema.items import UNTIL_FURTHER_NOTICE
from bildtext.wire.parsing.text import PICTURE_TITLES_INTRO
from bildtext.wire.parsing.timestamps import (
    GERMAN_MONTHS,
    GERMAN_TIMEZONE,
    GERMAN_WEEKDAYS,
    add_utc_offset,
    parse_period_end,
)

_MONTH_PREFIXES = tuple("Mär|Mae|Mar|Mrz" if name == "März" else name[:3] for name in GERMAN_MONTHS)
_FILLER = (
    r"(?:[\s:,(]|\b(?:bis|zum|am|um|ab|den|heute|morgen|beachten|frei|für|"
    rf"{'|'.join(GERMAN_WEEKDAYS)}|Sonnabend)\b){{0,16}}"
)
_DAY = (
    rf"(?P<day>\d\d?)\.?\s?(?:(?<=\.)(?P<month>\d\d?)\.|(?<=\. )(?P<spaced>\d\d?)\."
    rf"|(?P<name>{'|'.join(_MONTH_PREFIXES)})[a-zä]*\.?)"
    r"(?:\s?(?P<year>20\d\d)(?!\s?uhr)|(?<=\d\.)(?P<short>\d\d)(?![\d:.]|\s?uhr))?"
)
_TIME = (
    r"(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)(?:\s?uhr)?|\s?uhr)(?!\d|\.\d)"
    r"(?:\s?\(?(?P<zone>mes?z|ces?t|utc|gmt|ortszeit|pm|bst|[ecmp][sd]?t)\b)?"
)
_TIME_FIRST = rf"(?i){_FILLER}{_TIME}{_FILLER}{_DAY}"
_DAY_FIRST = rf"(?i){_FILLER}{_DAY}(?:[ )/-]{{0,3}}{_FILLER}{_TIME})?"
_ZONES = {"utc": UTC, "gmt": UTC} | dict.fromkeys(("", "mez", "mesz", "cet", "cest"), GERMAN_TIMEZONE)

# "Sperrfrist" also occurs in news text (films, players, benefits), so it is an embargo mark only in these forms.
_EMBARGO_MARK = re.compile(
    r"(?i:\bachtung\W{1,6}(?:redaktionen\W{1,6})?sperrfrist\b)"
    rf"|\bSPERRFRIST\b(?=(?i:{_FILLER})\d|\s?[-–:+!)]|$)"
    rf"|(?:^|(?<=[(\[+])\s?)Sperrfrist\b(?=(?i:{_FILLER})\d\d?(?:[.:]|\s?Uhr))"
    r"|(?:\bEMBARGOED|^Embargoed) (?i:until|till|to|for)\b"
)
_EMBARGO_KEYWORD = re.compile(r"\bsperrfrist\b|^\W*embargo(?:ed)?\b", re.IGNORECASE)
_LIFTED = re.compile(r"\W{0,3}(?:(?:ist|wurde|is) )?(?:aufgehoben|entfällt|abgelaufen|lifted)", re.IGNORECASE)
_INSTRUCTION = re.compile(r"^\W*(?:sperrfrist|embargo)|beacht|achtung|gilt|nicht vor", re.IGNORECASE)
_NEGATED = re.compile(r"\b(?:ohne|keine) sperrfrist", re.IGNORECASE)
_RELEASE_CONDITION = re.compile(
    r"""sperr(?:frist|vermerk)|gesperrt|embargo|freigabe|freigegeben|redebeginn|gesprochene\ wort|zurück(?:zu)?halten
    |\b(?:nicht\ (?:\w+\ ){0,3}(?:vor|bevor)|noch\ nicht|erst|frühestens|sobald|nachdem|bis\ auf\ weiteres
        |nicht\ (?:zu\ |zur\ )?(?:veröffentlich|send|publizier|verbreit)\w*
        |(?:frei|veröffentlich\w*|verwend\w*|nutz\w*|send\w*)\W+(?:\w+\ ){0,3}(?:ab|wenn)
        |frei\ (?:nach|mit|für|zu[mr]?)|(?:ab|nach|mit|bei)\ (?:de[mr]\ )?(?:\w*beginn|ende|abschluss|\w+kündung)
        |until|till|before|prior\ to|once|as\ soon\ as|pending|hold|held|(?<!model\ )(?<!property\ )released?
        |(?:only|use|publish\w*|publication)\ (?:after|when|upon)|do\ not\ publish|not\ for\ publication
        |against\ delivery)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_IMMEDIATE_RELEASE = re.compile(
    r"\W*(?:(?:ab )?sofort frei|frei ab sofort|(?:frei )?zur sofortigen \w+"
    r"|for immediate (?:release|use)|no embargo)\W*",
    re.IGNORECASE,
)
_ROUTINE_ROLE = re.compile(
    r"closingline|contacts|correction|genrenote|localities|picture|regionrelevance|service", re.IGNORECASE
)
_ROUTINE_SENTENCE = re.compile(
    r"""redaktionell|honorar|nennung|urheber|copyright|©|quelle|lizenz|vereinbarung|werb(?:ung|e)|weitergabe|archiv
    |zusammenhang\ mit|bericht(?:ig|erstattung)|korr(?:ig|ektur)|aktualis|ergänz|geändert|ersetzt|wiederholung|zuschnitt
    |pixel|unkenntlich|qualität|handout|symbol(?:bild|foto)|illustration|luft(?:bild|aufnahme)|drohne|kontakt|rückfrage
    |zusammenfassung|bild(?:unterschrift|text)|editorial|credit|licen[cs]|no\ (?:sales|resale)
    |(?:model|property)\ release|nur\ (?:zur|für|mit)\ (?:\w+\ ){0,2}(?:nutzung|verwendung)
    |correct|updat|\badds\b|crop|retransmi|file\ (?:photo|picture)|quality|third\ party|contact|\b(?-i:OUT)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{5})[.!;]\s+(?=\w)")
_MAX_MARK_AGE = timedelta(days=90)


def parse_stated_embargo(
    field: str | None, notes: Iterable[tuple[str, str]], sent_at: datetime | None
) -> datetime | None:
    """Return the embargo end that an item's metadata states, or None if it states no embargo.

    `field` is the text of the `embargoed` field, or None if that is absent. `notes` are the role and text of each
    editorial note, used only if `field` is empty or absent. `sent_at` supplies the year of a date without one. An
    embargo without a readable end gives UNTIL_FURTHER_NOTICE.
    """
    if field:
        return parse_period_end(field) or UNTIL_FURTHER_NOTICE  # the year 9999 does not parse either
    ends, is_title_list = [], False
    for role, text in notes:
        is_title_list = is_title_list or bool(PICTURE_TITLES_INTRO.search(text))
        keyword = _EMBARGO_KEYWORD.search(text) if _has_embargo_keyword(text) else None
        if keyword and (_LIFTED.match(text, keyword.end()) or _NEGATED.search(text)):
            continue
        has_routine_role = is_title_list or bool(_ROUTINE_ROLE.search(role))
        if "embargo" in role.lower() or (field is not None and _may_state_condition(text, has_routine_role)):
            ends.append(UNTIL_FURTHER_NOTICE)
        elif keyword and "correction" not in role:
            end = _parse_embargo_end(text, keyword.end(), sent_at)
            if end < UNTIL_FURTHER_NOTICE or _INSTRUCTION.search(text):
                ends.append(end)
    return get_latest_time(*ends)


def parse_marked_embargo(texts: Iterable[str], sent_at: datetime | None) -> datetime | None:
    """Return the latest embargo end marked in `texts`, as in "ACHTUNG: SPERRFRIST 13. MÄRZ 05:00 UHR", or None.

    `sent_at` supplies the year of a date without one. If no mark has a readable end, return UNTIL_FURTHER_NOTICE.
    """
    texts = filter(_has_embargo_keyword, texts)
    marks = (mark for text in texts for mark in _EMBARGO_MARK.finditer(text) if not _LIFTED.match(text, mark.end()))
    ends = [_parse_embargo_end(mark.string, mark.end(), sent_at) for mark in marks]
    # A mark that gives the time is often followed by a reminder that does not.
    return get_latest_time(*(end for end in ends if end < UNTIL_FURTHER_NOTICE)) or get_latest_time(*ends)


def get_latest_time(*times: datetime | None) -> datetime | None:
    """Return the latest of `times`, ignoring None; None if there is no other value."""
    return max(filter(None, times), default=None)


def _may_state_condition(note: str, has_routine_role: bool) -> bool:
    """Return True unless `note`, beside an empty `embargoed` field, is recognised as something other than a condition.

    NewsML-G2 defines an empty field as an embargo whose condition is in a note. dpa also sends it on ordinary pictures,
    whose notes are usage terms, corrections and the like.
    """
    if not note or _IMMEDIATE_RELEASE.fullmatch(note):
        return False
    is_routine = has_routine_role or all(map(_ROUTINE_SENTENCE.search, _SENTENCE_END.split(note)))
    return not is_routine or bool(_RELEASE_CONDITION.search(note))


def _has_embargo_keyword(text: str) -> bool:
    """Return True if `text` contains "Sperrfrist" or "embargo". A cheap test before the regular expressions."""
    lowercase_text = text.lower()
    return "sperrfrist" in lowercase_text or "embargo" in lowercase_text


def _parse_embargo_end(text: str, start: int, sent_at: datetime | None) -> datetime:
    """Parse the date and time at offset `start` of `text`. Return UNTIL_FURTHER_NOTICE if they are unreadable."""
    match = re.compile(_TIME_FIRST).match(text, start) or re.compile(_DAY_FIRST).match(text, start)
    zone = _ZONES.get((match["zone"] or "").lower()) if match else None
    if not match or not zone:
        return UNTIL_FURTHER_NOTICE
    if not match["hour"] and text.startswith(",", match.end()):  # "12.03.2026, Kiel:" is the caption's header
        return UNTIL_FURTHER_NOTICE
    hour, minute = int(match["hour"] or 24), int(match["minute"] or 0)
    day = _parse_embargo_date(match, sent_at)
    if not day or hour > 24 or minute > 59:
        return UNTIL_FURTHER_NOTICE
    return add_utc_offset(datetime.combine(day, time()) + timedelta(hours=hour, minutes=minute), zone)


def _parse_embargo_date(match: re.Match[str], sent_at: datetime | None) -> date | None:
    """Return the date in the groups of `match`, or None if it is invalid. A missing year is inferred from `sent_at`."""
    month = int(match["month"] or match["spaced"] or 0)
    if match["name"]:
        month = next(n for n, names in enumerate(_MONTH_PREFIXES, 1) if re.match(names, match["name"], re.IGNORECASE))
    try:
        if match["year"] or match["short"]:
            return date(int(match["year"] or f"20{match['short']}"), month, int(match["day"]))
        if not sent_at:
            return None
        # A later version may keep an expired mark, but not beyond _MAX_MARK_AGE: an older date means next year.
        earliest = sent_at.date() - _MAX_MARK_AGE
        is_next_year = (month, int(match["day"])) < (earliest.month, earliest.day)
        return date(earliest.year + is_next_year, month, int(match["day"]))
    except ValueError:
        return None
