"""Recognises words for an office or a profession in any inflected form, and the words that qualify them."""

from functools import lru_cache

from bildtext.language.interface import RoleWord
from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import get_language
from bildtext.language.tokens import TaggedSentence

MAX_ROLE_TOKENS = 9


@lru_cache(maxsize=20_000)
def find_role_word(text: str, language: str) -> RoleWord | None:
    """Return the lemma and form of the single word `text` if it names an office or a profession, else None."""
    return get_language(language).find_role_word(text)


def is_title(text: str, language: str) -> bool:
    """Return True if `text` is a role word or an honorific."""
    return find_role_word(text, language) is not None or text in get_lexicon(language).honorifics


def omits_tenure_qualifier(sentence: TaggedSentence, start: int, language: str) -> bool:
    """Return True if a word such as "frühere" precedes the title at `start` and may apply to it.

    "der frühere Kanzler und Parteichef" does not say whether he still leads the party.
    """
    for index in range(start - 1, max(-1, start - 7), -1):
        token = sentence[index]
        if get_markers(language).tenure_qualifier.match(token.text):
            return True
        if (
            token.word_class in {"finite", "article", "preposition"}
            and token.text not in get_markers(language).title_links
        ) or sentence.is_in_person_name(index):
            break
    return False


def has_tenure_qualifier(text: str, language: str) -> bool:
    """Return True if a word of `text`, such as "ehemalige" or "incoming", marks a role as past, future or temporary."""
    return any(get_markers(language).tenure_qualifier.match(word) for word in text.split())
