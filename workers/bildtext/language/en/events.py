"""Finds the boundaries of an English event's name."""

from bildtext.language.lexicon import get_lexicon
from bildtext.language.tokens import TaggedSentence


def is_event_modifier(sentence: TaggedSentence, index: int) -> bool:
    """Return True if the token at `index` can be part of an event's name before its head word."""
    token = sentence[index]
    return (
        token.word_class == "name"
        and token.text not in get_lexicon("en").calendar
        and not sentence.is_in_person_name(index)
    )


def find_event_end(sentence: TaggedSentence, index: int) -> int | None:
    """Return `index`, which follows the head word, or None if a longer name continues there: "Convention Center"."""
    token = sentence[index]
    return None if token.word_class == "name" and token.text not in get_lexicon("en").calendar else index
