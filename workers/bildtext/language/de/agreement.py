"""Detects German phrases whose preposition, article, adjectives, noun or verb do not agree."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bildtext.language.de.commas import find_clause_end
from bildtext.language.de.nouns import get_noun_inflections, parse_inflection_mask
from bildtext.language.lexicon import get_lexicon
from bildtext.language.tokens import EMPTY_TOKEN, Token

_ALL_INFLECTIONS = parse_inflection_mask("mNGDA fNGDA nNGDA pNGDA")
_DATIVE, _ACCUSATIVE, _PLURAL = (
    parse_inflection_mask("mD fD nD pD"),
    parse_inflection_mask("mA fA nA pA"),
    parse_inflection_mask("pNGDA"),
)
_NOMINATIVE = parse_inflection_mask("mN fN nN pN")
_PREPOSITIONS = {
    **dict.fromkeys(("aus", "bei", "mit", "nach", "nahe", "seit", "von", "zu"), _DATIVE),
    **dict.fromkeys(("durch", "für", "gegen"), _ACCUSATIVE),
    **dict.fromkeys(("an", "auf", "hinter", "in", "neben", "über", "unter", "vor", "zwischen"), _DATIVE | _ACCUSATIVE),
}
_DEFINITE = {"der": "mN fGD pG", "die": "fNA pNA", "das": "nNA", "des": "mG nG", "dem": "mD nD", "den": "mA pD"}
_DEFINITE |= dict.fromkeys(("am", "beim", "im", "vom", "zum"), "mD nD") | {"zur": "fD", "ins": "nA"}
_INDEFINITE = {"": "mN nNA", "e": "fNA pNA", "er": "fGD pG", "es": "mG nG", "em": "mD nD", "en": "mA pD"}
_ARTICLES = {word: parse_inflection_mask(notation) for word, notation in _DEFINITE.items()} | {
    stem + ending: parse_inflection_mask(notation) & (~_PLURAL if stem == "ein" else _ALL_INFLECTIONS)
    for stem in ("ein", "kein", "sein", "ihr")
    for ending, notation in _INDEFINITE.items()
}
_WEAK_ADJECTIVE_ENDINGS = {"e": parse_inflection_mask("mN fNA nNA"), "en": parse_inflection_mask("mGDA fGD nGD pNGDA")}
_ADJECTIVE = re.compile(r"\w{2,}?(en?|e[mrs])")


class NounPhrase(NamedTuple):
    """A phrase from an article to its noun, located by token indexes."""

    article_index: int
    noun_index: int
    inflections: int
    """The mask of the inflections that all its words allow; 0 if they disagree."""


def has_agreement_error(tokens: Sequence[Token]) -> bool:
    """Return True if the sentence `tokens` has an error of case, gender or number agreement.

    An unknown noun or a proper name agrees with everything.
    """
    phrases = [phrase for index in range(len(tokens)) if (phrase := _parse_noun_phrase(tokens, index))]
    return (
        any(not phrase.inflections for phrase in phrases)
        or any(_lacks_dative_plural_ending(tokens, index) for index in range(len(tokens)))
        or (bool(phrases) and _has_verb_number_mismatch(tokens, phrases))
    )


def _get_token(tokens: Sequence[Token], index: int) -> Token:
    """Return `tokens[index]`, or `EMPTY_TOKEN` if `index` is negative or past the end."""
    return tokens[index] if 0 <= index < len(tokens) else EMPTY_TOKEN


def _is_adjacent_to_previous(tokens: Sequence[Token], index: int) -> bool:
    """Return True if exactly one character separates the token at `index` from the previous one in `tokens`.

    A larger gap means that the caller removed a parenthesis or a quotation there.
    """
    return 0 < index < len(tokens) and tokens[index].start == tokens[index - 1].end + 1


def _parse_noun_phrase(tokens: Sequence[Token], start: int) -> NounPhrase | None:
    """Parse the noun phrase whose article is at index `start`. Return None if there is none or it cannot be checked."""
    article, previous = tokens[start], _get_token(tokens, start - 1)
    allowed = _ARTICLES.get(article.lower if start == 0 else article.text)
    if allowed is None or article.tag not in ("ART", "APPRART", "PPOSAT"):
        return None
    has_preposition = previous.word_class == "preposition" and article.tag != "APPRART"
    if (
        article.text.startswith("d")
        and _get_token(tokens, start - 1 - has_preposition).text == ","
        and _is_relative_clause(tokens, start)
    ):
        return None
    if (
        has_preposition
        and _is_adjacent_to_previous(tokens, start)
        and _get_token(tokens, start - 2).text not in ("was", "Was")
    ):
        allowed &= _PREPOSITIONS.get(previous.lower, _ALL_INFLECTIONS)
    noun_index = start + 1
    while (
        _get_token(tokens, noun_index).tag == "ADJA" or _is_town_adjective(tokens, noun_index)
    ) and _is_adjacent_to_previous(tokens, noun_index):
        ending = _ADJECTIVE.fullmatch(tokens[noun_index].text)
        allowed &= _WEAK_ADJECTIVE_ENDINGS.get(ending[1], _ALL_INFLECTIONS) if ending else _ALL_INFLECTIONS
        noun_index += 1
    if _get_token(tokens, noun_index).text.endswith("-") and _get_token(tokens, noun_index + 1).text == "und":
        noun_index += 2
    stop = noun_index
    while _get_token(tokens, stop).is_capitalized and _is_adjacent_to_previous(tokens, stop):
        stop += 1
    # In "des DFB Pokals" the article belongs to the last word, but not in "zeigt im ZDF Bilder".
    first_noun = _get_token(tokens, noun_index).text
    has_acronym_prefix = (
        noun_index + 2 == stop
        and first_noun.isupper()
        and first_noun not in get_lexicon("de").clubs
        and tokens[noun_index + 1].text[-1] == "s"
    )
    noun_index += has_acronym_prefix
    # In "der Menschen verachtende Plan" the article belongs to a later noun.
    if (
        stop == noun_index
        or not (tokens[noun_index].tag == "NN" or "-" in tokens[noun_index].text or has_acronym_prefix)
        or _get_token(tokens, stop).tag == "ADJA"
    ):
        return None
    noun_masks = [(token, _get_inflections_after_article(token, article)) for token in tokens[noun_index:stop]]
    if not noun_masks[0][1] or any(token.tag == "NN" and not mask for token, mask in noun_masks):
        return None
    return NounPhrase(start, noun_index, max(mask & allowed for _, mask in noun_masks))


def _is_town_adjective(tokens: Sequence[Token], index: int) -> bool:
    """Return True if the token at `index` is an uninflected adjective of origin, as in "die Berliner Mauer"."""
    token = _get_token(tokens, index)
    return (
        token.is_capitalized
        and token.text.endswith("er")
        and _get_token(tokens, index + 1).tag == "NN"
        and not get_noun_inflections(token.text)
    )


def _get_inflections_after_article(noun: Token, article: Token) -> int:
    """Return the inflection mask that `noun` can have after `article`.

    Any verb can be a noun after "beim" or "zum", and a Latin noun may lack the genitive ending.
    """
    if article.tag == "APPRART" and noun.text.endswith("en") and article.lower in ("beim", "zum"):
        return _ALL_INFLECTIONS
    mask = get_noun_inflections(noun.text)
    return mask | parse_inflection_mask("mG nG") if mask and noun.text.endswith("rus") else mask


def _is_relative_clause(tokens: Sequence[Token], pronoun_index: int) -> bool:
    """Return True if the clause from `pronoun_index` to the next comma or period ends in a verb.

    After a comma, "die Kinder mögen" is then a relative clause, and "die" is no article.
    """
    end = find_clause_end(tokens, pronoun_index, delimiters=(",", "."))
    return tokens[end - 1].word_class in ("finite", "verb")


def _lacks_dative_plural_ending(tokens: Sequence[Token], index: int) -> bool:
    """Return True if the token at `index` is a dative preposition before a plural without "-n": "mit Hunde"."""
    if _PREPOSITIONS.get(tokens[index].text) != _DATIVE or not _is_adjacent_to_previous(tokens, index + 1):
        return False
    noun, following = tokens[index + 1], _get_token(tokens, index + 2)
    mask = get_noun_inflections(noun.text) if noun.tag == "NN" and not following.is_capitalized else 0
    return bool(mask) and not mask & (_DATIVE | ~_PLURAL) and _get_token(tokens, index - 1).text != "bis"


def _has_verb_number_mismatch(tokens: Sequence[Token], phrases: Sequence[NounPhrase]) -> bool:
    """Return True if the opening phrase and the finite verb differ in number, and no subject can follow the verb."""
    subject = phrases[0]
    verb_index = next((index for index, token in enumerate(tokens) if token.word_class == "finite"), 0)
    mask = subject.inflections & _NOMINATIVE
    if (
        subject.article_index
        or not verb_index
        or not mask
        or any(token.tag in ("KON", "PRELS", "KOUS") for token in tokens[:verb_index])
    ):
        return False
    if _get_token(tokens, verb_index + 1).text == ",":
        return False
    if any("Case=Nom" in token.morph for token in tokens[verb_index + 1 : verb_index + 4]):
        return False
    is_plural_verb = tokens[verb_index].text.endswith(("en", "ern", "eln", "tun", "sind"))
    return (
        not mask & _PLURAL and tokens[subject.noun_index + 1].word_class != "noun"
        if is_plural_verb
        else not mask & ~_PLURAL
    )
