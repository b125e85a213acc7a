"""Detects corruption and spelling or grammar errors in agency text. Only an editor may correct them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from bildtext.language.interface import Language
from bildtext.language.masking import mask_enclosed_text
from bildtext.language.parsed_sentence import ParsedSentence

_CORRUPTION = re.compile(
    r"\ufffd|Ã[\x80-\xbfŸ„–œ]|[a-zäöü][§¤‰Ÿˆ¸Š?][a-zäöü]|·\w|[\x00-\x08\x7f-\x9f]|&(?:amp|quot|nbsp|#\d+);"
    r"|</?[a-z]+>|\(\s?\)|\?\?|\\|´\W|\b\d\d\.\d\d\.\d{3}\b|\d\d/\d\d/\d{4} [A-Z]|(?:[:;] [^:;]*){4}"
    r"|\(\d,v[,.]"
)
_WORD = re.compile(r"(?<![^\W_])[^\W\d_]++(?![-.]\w)")
"""Matches a word. A word before a hyphen is excluded, because it is often a name."""


def has_text_error(sentence: ParsedSentence, language: Language) -> bool:
    """Return True if `sentence` has unpaired brackets or quotes, corruption, a typo or a grammar error.

    An unparsed sentence is not checked.
    """
    if sentence.is_unparsed:
        return False
    name_ranges = [
        (name.start, name.end)
        for name in sentence.names
        if name.type != "LOC" or not language.is_misspelt_location(name.text)
    ]
    name_ranges += [
        (token.start, token.end) for token in sentence.tokens if token.tag in ("NE", "FM") and token.is_capitalized
    ]
    name_ranges += [
        (previous.start, following.end)
        for previous, following in pairwise(sentence.tokens)
        if previous.is_capitalized and following.word_class == "name"
    ]
    if _has_unpaired_delimiter(sentence.text) or has_typo(sentence.text, name_ranges, language):
        return True
    return language.proofread_sentence(sentence)


def is_corrupted(text: str) -> bool:
    """Return True if `text` has encoding errors, control characters, leftover markup or malformed dates."""
    return bool(_CORRUPTION.search(text))


def has_typo(text: str, name_ranges: Sequence[tuple[int, int]], language: Language) -> bool:
    """Return True if `text` is corrupted, matches a typo pattern or has a misspelt word. Needs no parse.

    `name_ranges` are the (start, end) offsets of names, whose spelling is not checked.
    """
    masked_text = mask_enclosed_text(text)
    if is_corrupted(text) or language.sentence_patterns.typo.search(masked_text):
        return True

    def is_outside_names(offset: int) -> bool:
        return not any(start <= offset < end for start, end in name_ranges)

    words = (word[0] for word in _WORD.finditer(masked_text) if is_outside_names(word.start()))
    return any(map(language.is_misspelt_word, words))


def _has_unpaired_delimiter(text: str) -> bool:
    """Return True if the brackets or quotation marks in `text` do not come in pairs."""
    if text.count("(") != text.count(")") or text.count("«") != text.count("»"):
        return True
    return text.count('"') % 2 == 1 and "„" not in text
