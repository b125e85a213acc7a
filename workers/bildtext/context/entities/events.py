"""Finds named events: "G20-Gipfel", "Verleihung des Nordlicht-Preises", "Kiel Arts Festival"."""

from collections.abc import Iterator
from dataclasses import replace

from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import get_language
from bildtext.language.tokens import TaggedSentence, TokenSpan
from bildtext.schema.span import Span


def add_event_names(sentence: TaggedSentence, language: str) -> TaggedSentence:
    """Return `sentence` with its events added to `names`.

    An event replaces any name that covers its head word, unless that is a person's name.
    """
    names = list(sentence.names)
    for head_index, event in _iter_events(sentence, language):
        if not any(name.type == "PER" and name.start <= head_index < name.stop for name in names):
            names = [name for name in names if not name.start <= head_index < name.stop] + [event]
    return replace(sentence, names=tuple(sorted(names, key=lambda name: (name.start, name.stop))))


def find_event_phrase(sentence: TaggedSentence, event: TokenSpan, language: str) -> Span | None:
    """Return the span of `event` with its preceding locative preposition ("beim G20-Gipfel"), or None."""
    lexicon = get_lexicon(language)
    if not any(
        token.text in lexicon.events or token.text in lexicon.named_events
        for token in sentence.tokens[event.start : event.stop]
    ):
        return None  # a war or an era, rather than an occasion
    start = event.start - 1 - (sentence[event.start - 1].lower in get_markers(language).event_articles)
    return (
        sentence.get_span(start, event.stop)
        if sentence[start].text in lexicon.event_prepositions and _is_locative(sentence, start, event, language)
        else None
    )


def _is_locative(sentence: TaggedSentence, preposition_index: int, event: TokenSpan, language: str) -> bool:
    """Return True if the preposition and article before `event` form a complete phrase that means "at the event".

    Headlines drop the article ("bei Tennis-Turnier"), and "auf den Gipfel" gives a direction.
    """
    article = sentence[preposition_index + 1].lower if preposition_index + 1 < event.start else ""
    preposition = sentence[preposition_index].lower
    markers = get_markers(language)
    return preposition in markers.self_contained_prepositions or bool(
        markers.event_article_phrase.fullmatch(f"{preposition} {article}")
    )


def _iter_events(sentence: TaggedSentence, language: str) -> Iterator[tuple[int, TokenSpan]]:
    """Yield the index of the head word and the token span of each named event in `sentence`."""
    rules, lexicon, previous_stop = get_language(language), get_lexicon(language), 0
    for head_index, token in enumerate(sentence.tokens):
        is_named_event = token.text in lexicon.named_events
        if (
            head_index < previous_stop
            or not token.is_capitalized
            or not (is_named_event or token.text in lexicon.events)
        ):
            continue
        if (stop := rules.find_event_end(sentence, head_index + 1)) is None:
            continue
        start = head_index
        while rules.is_event_modifier(sentence, start - 1):
            start -= 1
        if is_named_event or start < head_index or stop > head_index + 1 or "-" in token.text:
            previous_stop = stop
            yield head_index, TokenSpan("EVENT", start, stop)
