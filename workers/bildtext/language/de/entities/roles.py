"""Recognises German role words and the titles before a name."""

from collections.abc import Sequence

from bildtext.language.interface import Role, RoleWord
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import find_role_word, omits_tenure_qualifier
from bildtext.language.tokens import TaggedSentence, Token

_MASCULINE_STEM_BY_UMLAUT_STEM = {
    "ärzt": "arzt",
    "anwält": "anwalt",
    "rät": "rat",
    "köch": "koch",
    "bischöf": "bischof",
}
_GENDER_NEUTRAL_SUFFIXES = (
    "e",
    "star",
    "model",
    "talent",
    "profi",
    "oberhaupt",
    "ceo",
    "coach",
    "zugang",
    "champion",
    "comedian",
)


def parse_role_word(text: str) -> RoleWord | None:
    """Return the lemma and form of the single word `text` if it names an office or a profession, else None."""
    lexicon, word = get_lexicon("de"), text.lower()
    if not text[:1].isupper():
        return None
    if word in lexicon.roles:
        return RoleWord(word, True, word in lexicon.female)
    if word in lexicon.adjectival_roles:
        return RoleWord(word, True, needs_article=True)
    if word[:-1] in lexicon.adjectival_roles and word[-1] in "rn":
        return RoleWord(word[:-1], word[-1] == "r")
    if word.endswith("in"):
        stem = word[:-2]
        masculine_stem = next(
            (
                stem.removesuffix(umlaut_stem) + lemma
                for umlaut_stem, lemma in _MASCULINE_STEM_BY_UMLAUT_STEM.items()
                if stem.endswith(umlaut_stem)
            ),
            stem,
        )
        if lemma := next((lemma for lemma in (masculine_stem, stem + "e") if lemma in lexicon.roles), None):
            return RoleWord(lemma, True, is_feminine=True)
    stems = (word.removesuffix(ending) for ending in ("en", "n", "s", "es") if word.endswith(ending))
    return next((RoleWord(stem, False) for stem in stems if stem in lexicon.roles), None)


def find_title(sentence: TaggedSentence, head_index: int) -> Role | None:
    """Return the German title whose role word is at `head_index`, with its modifiers, or None.

    Examples: "der frühere SPD-Chef Jan Okel", "Bayerns Innenminister Jan Okel".
    """
    lexicon, role_word = get_lexicon("de"), find_role_word(sentence[head_index].text, "de")
    if not role_word:
        return None
    start = head_index
    if sentence[start - 1].text == "und" and sentence[start - 2].text.endswith("-"):  # "Wirtschafts- und Klimaminister"
        start -= 2
    noun_index = start
    while sentence[start - 1].word_class == "adjective" or (
        sentence[start - 1].text in lexicon.qualifiers and sentence[start - 1].word_class != "name"
    ):
        start -= 1
    previous = sentence[start - 1]
    # In "der im Mai gewählte Minister" the adjectives are only the end of the attribute.
    is_extended_attribute = (
        start < noun_index
        and previous.word_class in {"adverb", "noun", "number"}
        and _has_preceding_article(sentence, start - 1)
    )
    while start < noun_index and sentence[start].text in lexicon.omissible_qualifiers:
        start += 1
    adjectives = sentence.tokens[start:noun_index]
    are_qualifiers_known = all(
        adjective.text in lexicon.qualifiers or _is_town_adjective(adjective) for adjective in adjectives
    )
    owner = sentence.find_name_at(start - 1)
    if (
        start > 0
        and sentence[start - 1] is previous
        and previous.text.endswith(("s", "'"))
        and (owner or previous.word_class == "name")
    ):
        if not previous.is_capitalized or "Case=Gen" not in previous.morph:
            return None
        start = owner.start if owner else start - 1
    if omits_tenure_qualifier(sentence, start, "de") or (previous.word_class == "name" and start == noun_index):
        return None
    span = sentence.get_span(start, head_index + 1)
    has_owner = start < noun_index - len(adjectives)
    if (
        not role_word.is_nominative
        or is_extended_attribute
        or not are_qualifiers_known
        or (role_word.lemma in lexicon.vague_roles and start == head_index)
    ):
        return Role(span, role_word)
    inflected = [adjective.text for adjective in adjectives if not _is_town_adjective(adjective)]
    if has_owner or not (adjectives or role_word.needs_article):
        is_nominative = all(
            text.endswith("e" if role_word.is_feminine or role_word.needs_article else "er") for text in inflected
        )
        return Role(span, role_word, before_name=is_nominative)
    if inflected and all(text.endswith("er") for text in inflected) and not role_word.is_feminine:
        return Role(span, role_word, before_name=True, after_name=True)
    if not all(text.endswith("e") for text in inflected) or role_word.lemma.endswith(("model", "oberhaupt", "talent")):
        return Role(span, role_word)
    if previous.lower in {"der", "die"} and not role_word.is_feminine:
        return Role(span, role_word, article=previous.lower)
    return Role(
        span,
        role_word,
        article="die"
        if role_word.is_feminine
        else "der"
        if not inflected and _is_masculine(sentence[head_index])
        else "",
    )


def has_apposition_endings(previous: Token, modifiers: Sequence[Token], role_word: RoleWord) -> bool:
    """Return True if `modifiers` and `role_word` are inflected correctly without the token `previous` before them.

    After an article the endings are weak, and without it they would be wrong: "Jan Okel, frühere Chef".
    """
    has_weak_ending = previous.lower in {"der", "die"} and (
        any(not _is_town_adjective(token) for token in modifiers) or role_word.needs_article
    )
    return (
        (not has_weak_ending or previous.lower == "die")
        and (role_word.is_feminine or not role_word.needs_article or has_weak_ending)
        and not any(token.text.endswith(("en", "em")) for token in modifiers)
    )


def is_male_role(role_word: RoleWord) -> bool:
    """Return True if the non-feminine `role_word` is used only for men, as "Minister" is and "Star" is not."""
    return not role_word.lemma.endswith(_GENDER_NEUTRAL_SUFFIXES)


def _is_masculine(token: Token) -> bool:
    """Return True if `token` is tagged as masculine and has no ambiguous "-e" ending."""
    return "Gender=Masc" in token.morph and not token.text.endswith("e")


def _is_town_adjective(token: Token) -> bool:
    """Return True if `token` is an adjective of origin such as "Berliner", which is never inflected."""
    return (
        token.is_capitalized
        and token.text.endswith("er")
        and token.text not in get_lexicon("de").qualifiers
        and token.start > 0
    )


def _has_preceding_article(sentence: TaggedSentence, index: int) -> bool:
    """Return True if an article is among the six tokens before `index`, with no finite verb or comma after it."""
    for token in reversed(sentence.tokens[max(0, index - 6) : index]):
        if token.word_class in {"article", "finite"} or token.text == ",":
            return token.word_class == "article"
    return False
