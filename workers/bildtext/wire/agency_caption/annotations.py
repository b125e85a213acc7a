"""Extracts a caption's annotations for editors: credit, usage terms, notes and wire marks."""

import re
from dataclasses import replace

from bildtext.schema.span import Span
from bildtext.wire.agency_caption.header import MARKS, apply_date, extract_header
from bildtext.wire.agency_caption.parts import CaptionParts
from bildtext.wire.agency_caption.text import MASK, CaptionText

# An annotation follows the end of a sentence, a dash or masked text, never a word of running text.
_ANNOTATION_START = rf"(?:^|(?<=[.!?)»\"“|+*{MASK}]\s)|(?<=\s[-–]\s)|(?<=[.({MASK}]))"
_AT_END = r"(?=\s{0,200}$)"

_EMBARGO = re.compile(
    rf"\(?(?:(?i:Achtung[:,!]?\s(?:Redaktionen[:!]?\s)?Sperrfrist)|SPERRFRIST|EMBARGOED|{_ANNOTATION_START}Sperrfrist(?=:|\s\d))\b"
    r"(?:[^()«\"]{0,70}?\d\s?(?i:Uhr|GMT|UTC|CES?T)\b(?:\s\(?MES?Z\b\)?)?|[^a-z()«\"]{0,70}?(?=\s[-–+*]|\)|$)"
    r"|[^()«\"]{0,30}?\d\d?[.:]\d\d(?:\.\d{2,4})?)?[.!:]?\)?"
    r"|(?i:(?:Achtung:\s)?Diese[rs]\s\w{1,20}\sdarf\snicht\svor\s(?:Ablauf\s)?der\sSperrfrist.{0,80}?werden[.!]?"
    r"|Ein\sBruch\s(?:des\sEmbargos|der\sSperrfrist)[^.!]{0,120}[.!])"
)
_SIGN_OFF = re.compile(
    r"\+{2,3}\s?(?:\(c\)\s)?dpa\b[^+]{0,30}(?:\+{1,3}(?:[^+.]{0,40}$)?|$)"
    r"|\([A-Z ]{3,40}\s-\sTags:[^()]{0,200}\)|\bTPX IMAGES OF THE DAY\b"
    r"|\*{2,3}\s?(?:S/?W[ -]VERSION|(?:RE)?CROP)\s?\*{2,3}"
)

_TERMS_PHRASE = (
    r"(?i:(?:Achtung[:,!]?\s)?(?:Redaktionen\s?[:!]|Redaktionshinweis|Hinweis (?:an|für) (?:die )?Redaktion"
    r"|(?:(?:Nur|Ausschließlich|Frei)\s){1,2}(?:zur|für|fuer|zu|im)\s(?:\w{1,20}\s){0,2}(?:redaktionell|Verwendung|Nutzung)"
    r"|(?:Verwendung|Nutzung|Veröffentlichung|Abdruck)\s(?:nur|ausschließlich|honorarfrei|weltweit|bitte)\b"
    r"|(?:Die\s)?(?:Verwendung|Nutzung|Veröffentlichung)\s[^.]{0,200}honorar(?:frei|pflichtig)"
    r"|Honorarfrei|Honorarpflichtig|Mindest(?:preis|honorar):? \d|Sonderhonorar|Keine (?:Weitergabe|Archivierung)"
    r"|Gemäß den Vorgaben der DFL|(?:only |solely )?(?:for |restricted to )?editorial use\b|mandatory credit"
    r"|no (?:re)?sales?[.,]|DFL regulations))"
)
_EDITOR_LABEL = (
    r"(?:ACHTUNG|HINWEIS|IMPORTANT)(?=\s?[:!-]|\s[A-ZÄÖÜ]{2})|WICHTIGER HINWEIS|ATTENTION EDITORS"
    r"|EDITOR'?S'? NOTE|EDS? NOTE"
)
_TERMS_START = (
    rf"(?:(?:{_EDITOR_LABEL})\b|{_TERMS_PHRASE}"
    r"|NO (?:RE)?SALES\b|NO ARCHIVES?\b|THIS IMAGE (?:HAS BEEN|WAS) (?:SUPP|PROV))"
)
_DELIMITED_TERMS = re.compile(
    rf"\({_TERMS_START}(?:[^()]|\([^()]{{0,20}}\)){{0,400}}\)|\+{{1,3}}(?i:honorar(?:frei|pflichtig))\+{{0,3}}"
    rf"|\|\|[^|{MASK}]{{1,200}}\|{{0,2}}|\*{{2,3}}[^*]{{1,300}}\*{{2,3}}|\+{{3}}[^+]{{1,300}}\+{{3,4}}"
)
# Before the description, terms end with their sentence. After it, they run on to the credit or the end.
_LEADING_TERMS = re.compile(
    rf"^[\s!+-]{{0,600}}+{_TERMS_START}(?:(?:\s-(?=\s[A-Z]{{2}}))?[^{MASK}]{{0,400}}?(?:(?<=\w{{4}})(?:\.|\s?!)(?=\s)|(?=\s[-–]\s)))"
)
_TRAILING_TERMS = re.compile(
    rf"(?:{_ANNOTATION_START}|(?<=\s)(?=ACHTUNG:\s{_TERMS_PHRASE}|WICHTIGER HINWEIS|ATTENTION EDITORS)"
    rf"|(?<=,\s)(?=honorarfrei\s-)){_TERMS_START}"
    rf"(?:(?!\s[-–]\s(?:{_EDITOR_LABEL})|\sFoto:|\s\+\+)[^{MASK}]){{0,900}}"
)

_AGENCIES = r"AP|AFP|dpa|Reuters|REUTERS|KEYSTONE|Keystone|Getty Images|EPA|ANSA|APA|PA Wire|Xinhua"
_CREDIT = re.compile(
    rf"(?:{_ANNOTATION_START}(?:Fotos|Foto|Photo|FOTO|Bildnachweis|Copyright)\s?[:\\]"
    rf"|(?<=\s)(?:Foto:(?=[^.]{{1,80}}/|(?:\s[A-ZÄÖÜ][\w-]{{1,30}}){{2,3}}{_AT_END})|Credits?:|©))\s?"
    rf"(?P<labelled>(?:(?!\s[-–]\s|(?<=\w{{3}})\.\s)[^{MASK}()]){{1,120}})"
    r"|[(\[]\s?(?:Photo by|Fotos?:|Photo:|Rechtehinweis:)\s(?P<bracketed>[^()\]]{1,120})[)\]]"
    rf"|\((?P<agency>(?:{_AGENCIES})(?:\sPhoto)?/[^()]{{1,100}}|AP Photo"
    rf"|[^()]{{1,80}}(?:\svia\s|/)(?:{_AGENCIES})(?:,\s\w{{4}})?)\)"
    rf"|(?P<reuters>\bREUTERS/[^{MASK}()]{{1,100}})"
    rf"|{_ANNOTATION_START}"
    rf"(?P<closing>(?:[\w -]{{1,40}}/){{0,3}}(?:dpa(?:/\w{{2,4}})?|(?:[\w ]{{1,40}}\svia\s)?REUTERS)){_AT_END}"
)

_ALTERATION_WORDS = (
    r"(?:nach)?gestellte[sr]?\s(?:Szene|Aufnahme|Foto|Bild|Situation)|(?:Szene|Aufnahme|Foto|Bild)\s(?:nach)?gestellt"
    r"|(?:Foto|Bild)?montage\b|(?:ge|ver)pixelt|unkenntlich|KI-generiert|Computer(?:grafik|simulation|animation)"
    r"|(?:Doppel|Mehrfach|Langzeit)belichtung|Belichtungszeit|Wischeffekt|Zoomeffekt|Visualisierung|Videograb"
    r"|zur Verfügung gestellt|staged|photo illustration|composite|digitally altered|(?:supplied|provided) by"
)
ALTERATION_PATTERN = re.compile(rf"\b(?:{_ALTERATION_WORDS})", re.IGNORECASE)
"""Matches phrases that say a photo is staged, altered or supplied by a third party."""
_NOTE = re.compile(
    rf"\((?=[^()]{{0,100}}?\b(?i:{_ALTERATION_WORDS}))[^(){MASK}]{{1,160}}\)"
    rf"|{_ANNOTATION_START}(?i:gestellte\s(?:Szene|Aufnahme)|(?:Foto|Bild)montage)(?:[.:]|\s-|{_AT_END})"
)
_MAX_NOTE_LENGTH = 120

_INLINE_MARK = re.compile(
    r"[(\[](?i:(?:undatierte?s?\s)?(?P<mark>Archiv(?:bild|foto|aufnahme)?|Symbol(?:d?bild|foto)|Themenbild|Illustration"
    r"|Handout|recrop|Wiederholung|File photo)(?:\s(?:vom|mit|aus|von)\s[^()/]{1,60})?"
    r"|(?:neuer|anderer|veränderter)\s(?:Bild)?ausschnitt|best(?:mögliche|e verfügbare)\s(?:Bild)?qualität|nur\ss/?w)"
    r"[)\]/]|\bUBz\.?:|(?i:-\srecrop\b)"
    r"|\b(?P<word>ARCHIV|ILLUSTRATION|SYMBOLBILD|HANDOUT|PRODUKTION|dpatopbilder)\s[-–]\s"
)
# Words and dates that photo databases append to the caption.
_DATABASE_SUFFIX = re.compile(
    rf"{_ANNOTATION_START}(?:(?:[A-ZÄÖÜ]\w{{1,20}}\s){{0,2}}Service|(?:Aufnahmedatum\s)?\d\d[./]\d\d[./]\d{{4}}){_AT_END}"
)
_LABEL = re.compile(r"^(?:ACHTUNG|ATTENTION EDITORS)\s?[:!-]?\s")
_YEAR = re.compile(r"\b(?:18|19|20)\d\d\b")
_DELIMITERS = f"-–|+*! \t\n\xa0{MASK}"


def extract_annotations(caption: CaptionText) -> CaptionParts:
    """Mask the header and all annotations in `caption`, and return the parts that they define, without sentences."""

    def extract_spans(pattern: re.Pattern[str]) -> list[Span]:
        spans = (_strip_delimiters(match, caption.field) for match in caption.extract_matches(pattern))
        return [span for span in spans if span.text]

    # The reader has already parsed this mark into the item's embargo.
    marks = {"SPERRFRIST"} if caption.extract_matches(_EMBARGO) else set()
    caption.extract_matches(_SIGN_OFF)
    notes = [replace(span, text=span.text.removesuffix(".")) for span in extract_spans(_NOTE)]
    terms = extract_spans(_DELIMITED_TERMS) + extract_spans(_LEADING_TERMS)
    parts = extract_header(caption)
    for match in caption.extract_matches(_INLINE_MARK):
        if word := match["mark"] or match["word"]:
            marks.add(mark := MARKS[word.upper()])
            if mark == "ARCHIV":
                parts = _apply_note_date(parts, Span(match[0], caption.field, match.start()))
    terms += extract_spans(_LEADING_TERMS) + extract_spans(_TRAILING_TERMS)
    credits = extract_spans(_CREDIT)
    caption.extract_matches(_DATABASE_SUFFIX)
    notes += [
        _strip_label(span)
        for span in terms
        if ALTERATION_PATTERN.search(span.text) and len(span.text) < _MAX_NOTE_LENGTH
    ]
    return replace(
        parts,
        marks=parts.marks | marks,
        credit=credits[0].text.removesuffix(", File") if credits else "",
        restrictions=tuple(span.text for span in terms),
        note_spans=tuple(notes),
    )


def _apply_note_date(parts: CaptionParts, note: Span) -> CaptionParts:
    """Return `parts` with the year and, if there is one, the full date in the archive `note`."""
    year = _YEAR.search(note.text)
    return (
        replace(apply_date(parts, note), year_span=Span(year[0], note.field, note.start + year.start()))
        if year
        else parts
    )


def _strip_delimiters(match: re.Match[str], field: str) -> Span:
    """Return the span of the annotation in `match` without the dashes, asterisks or brackets around it."""
    group = match.lastgroup or 0
    text = match[group].lstrip(_DELIMITERS + "(")
    start = match.end(group) - len(text)
    text = text.rstrip(_DELIMITERS + ":,")
    return Span(text.rstrip(".").removesuffix(")") if text.count(")") > text.count("(") else text, field, start)


def _strip_label(span: Span) -> Span:
    """Return `span` without a leading "ACHTUNG:" or "ATTENTION EDITORS"."""
    text = _LABEL.sub("", span.text)
    return Span(text, span.field, span.end - len(text))
