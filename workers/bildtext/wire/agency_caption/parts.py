"""The parts of an agency's caption."""

from dataclasses import dataclass, field
from datetime import date

from bildtext.schema.items import Place
from bildtext.schema.span import Span


@dataclass(frozen=True, slots=True)
class Fixture:
    """A sport fixture that opens a caption: "Fußball: Oberliga, SV Aue - FC Tal, 9. Spieltag"."""

    line: Span
    """The whole fixture."""
    home: Span | None = None
    away: Span | None = None


@dataclass(frozen=True, slots=True)
class CaptionSentence:
    """A caption sentence, split into several spans where annotations were removed. It may lack its full stop."""

    spans: tuple[Span, ...]
    is_description: bool
    """True if it describes the image, False if it gives context.

    The description is the first sentence, and each later one with a position mark or on how the photo was made.
    """

    @property
    def text(self) -> str:
        """The spans joined into one string."""
        first, *rest = (span.text for span in self.spans)
        return first + "".join(text if text[0] in ",.;:!?)" else f" {text}" for text in rest)


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptionParts:
    """The parsed content of an agency's caption. Each span refers to the photo's `caption` or `long_caption`."""

    marks: frozenset[str] = frozenset()
    """ARCHIV, HANDOUT, ILLUSTRATION, PRODUKTION and the like, in capitals, from either caption or the credit.

    FILE and "(Archivbild)" count as ARCHIV, SYMBOLBILD as ILLUSTRATION. UNDATIERT means that the caption calls the
    photo undated, so that the header's date is only the day it was sent.
    """
    day: date | None = None
    """The header's date, or the one in a note such as "(Archivfoto vom 05.06.1975)"."""
    place: Place = field(default_factory=Place)
    """The header's place."""
    day_span: Span | None = None
    year_span: Span | None = None
    """The year in a note such as "(Archivbild von 2019)"."""
    city_span: Span | None = None
    area_span: Span | None = None
    country_span: Span | None = None
    fixture: Fixture | None = None
    sentences: tuple[CaptionSentence, ...] = ()
    """The description and context sentences, in the caption's order."""
    note_spans: tuple[Span, ...] = ()
    """The notes that must stay in every shortened caption: "Gestellte Szene", montage and supplier notes."""
    references: tuple[str, ...] = ()
    """The article headlines quoted after "zu dpa". A few captions quote two."""
    credit: str = ""
    restrictions: tuple[str, ...] = ()
