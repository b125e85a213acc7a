"""Finds the political party that directly follows a person's name."""

import re

from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.tokens import TaggedSentence, TokenSpan
from bildtext.schema.span import Span

_PARENTHESISED = re.compile(r"\s?\((?:\d{1,3}[,/]\s?)?([^(),;]{1,40})(?:,\s?\d{1,3})?\)")
_US_PARTY_AND_DISTRICT = re.compile(r",\s([DRI]-[A-Z][\w.]*(?:\s[A-Z][\w.]*)?)(?=,)")


def find_party(sentence: TaggedSentence, name: TokenSpan, language: str) -> Span | None:
    """Return the party after `name`, or None: "Jan Okel (SPD)", "Jan Okel von der SPD", "Jan Okel, D-Tulsa,"."""
    parties = get_lexicon(language).parties
    if (
        span := _match_after_name(sentence, name, _PARENTHESISED)
        or _match_after_name(sentence, name, _US_PARTY_AND_DISTRICT)
    ) is not None:
        words = span.text.split()
        # A bare "(r)" is a position in the image.
        is_party = words and (words[0] in parties or words[-1] in parties) and span.text not in {"r", "i", "d", "R"}
        return span if is_party else None
    if (
        f"{sentence[name.stop].text} {sentence[name.stop + 1].text}" in get_markers(language).party_links
        and sentence[name.stop + 2].text in parties
    ):
        return sentence.get_span(name.stop + 2, name.stop + 3)
    return None


def _match_after_name(sentence: TaggedSentence, name: TokenSpan, pattern: re.Pattern[str]) -> Span | None:
    """Match `pattern` directly after `name`, and return the span of its first group, or None."""
    match = pattern.match(sentence.paragraph.text, sentence[name.stop - 1].end)
    return Span(match[1], sentence.paragraph.field, sentence.paragraph.start + match.start(1)) if match else None
