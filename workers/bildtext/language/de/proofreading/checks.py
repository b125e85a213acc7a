"""Detects spelling and grammar errors in a German caption sentence."""

import math
import re
from itertools import pairwise

from bildtext.language.de.agreement import has_agreement_error
from bildtext.language.de.caption_rules import SENTENCE_PATTERNS
from bildtext.language.de.nouns import get_noun_inflections, parse_inflection_mask
from bildtext.language.de.proofreading.punctuation import has_comma_error
from bildtext.language.de.proofreading.spelling import (
    has_missing_letter,
    is_misspelt,
    is_misspelt_noun,
    lacks_accent,
    lacks_eszett,
    lacks_umlaut,
)
from bildtext.language.masking import mask_quotations
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.language.spacy_models import get_word_vectors
from bildtext.language.tokens import Token

_POSTURE_VERB = re.compile(
    r"(?:steh|sitz|lieg|häng)(?:t|en) (?!.*(?:gegenüber|Seite|Verfügung|Rede|bevor|\bbei$|\bzu$|\bvor$))"
)
_ATTENDED_EVENT = re.compile(
    r" (?:an \w+|am) (?:\S+ )?(?=[A-Z])\S*(?i:ung|konferenz|treffen|gipfel|tag|debatte|kongress)\b"
)
_ROW_MARKER = re.compile(r" \([^()]{0,30}\b(?:l-r|r-l)\b")


def proofread_sentence(sentence: ParsedSentence) -> bool:
    """Return True if `sentence` has a comma error, a missing word, an agreement error or a misspelt noun."""
    checks = (
        has_comma_error,
        _lacks_verb,
        _lacks_word,
        _has_agreement_error,
        _has_misspelt_noun,
        _has_row_marker_for_one_name,
        _starts_with_headline,
    )
    return any(check(sentence) for check in checks)


def is_misspelt_word(word: str) -> bool:
    """Return True if `word`, which is not part of a name, has a typo or lacks an umlaut or an "ß"."""
    return is_misspelt(word, "de") or lacks_umlaut(word, "de") or lacks_eszett(word)


def _lacks_verb(sentence: ParsedSentence) -> bool:
    """Return True if a clause has only a participle, the verb is joined to its subject, or one noun stands alone."""
    tags = {token.tag for token in sentence.subordinate_tokens}
    if "VVPP" in tags and not tags & {"VVFIN", "VAFIN", "VMFIN", "VVINF", "VVIZU"}:
        return any(
            token.tag == "VVPP" and token.text.startswith(("ge", "be")) and token.text.endswith("en")
            for token in sentence.subordinate_tokens
        )
    if sentence.verb or len(sentence.tokens) < 3:
        return (
            sentence.verb is None
            and sentence.text == sentence.masked_text
            and not sentence.names
            and len(sentence.tokens) == 2
        )
    noun = sentence.tokens[1].text
    return get_word_vectors("de").get_frequency_rank(noun) == math.inf and any(
        SENTENCE_PATTERNS.descriptive_verb.fullmatch(noun[split_index:])
        for split_index in range(3, len(noun))
        if noun.endswith("t")
    )


def _has_agreement_error(sentence: ParsedSentence) -> bool:
    return has_agreement_error(sentence.get_tokens(sentence.start, len(sentence.text)))


def _has_misspelt_noun(sentence: ParsedSentence) -> bool:
    """Return True if a noun is misspelt, a word lacks a letter or a surname lacks its accent.

    The NER model labels many misspelt nouns as names, so only people's names are exempt from the first two checks.
    """

    def is_outside_person_names(offset: int) -> bool:
        return not any(name.start <= offset < name.end for name in sentence.people)

    words = (
        match[0]
        for match in re.finditer(r"[^\W\d_]+", mask_quotations(sentence.text))
        if is_outside_person_names(match.start())
    )
    return (
        any(
            token.tag == "NN" and is_outside_person_names(token.start) and is_misspelt_noun(token.text)
            for token in sentence.tokens
        )
        or any(map(has_missing_letter, words))
        or any(lacks_accent(name.text.rpartition(" ")[2]) for name in sentence.people)
    )


def _lacks_word(sentence: ParsedSentence) -> bool:
    """Return True if an article, a preposition or a verb particle is missing, or a participle has no auxiliary."""
    if sentence.verb is None:
        last_tokens = sentence.get_tokens(0, sentence.end)[-2:]
        return (
            "," not in sentence.masked_text
            and len(last_tokens) == 2
            and last_tokens[1].tag == "VVPP"
            and last_tokens[0].word_class == "name"
        )
    if _lacks_article(sentence, sentence.verb):
        return True
    clause = sentence.masked_text[sentence.verb.start : sentence.end]
    if sentence.verb.text in ("nimmt", "nehmen"):
        takes_part, preposition_match = re.search(r" teil\b", clause), re.search(r" (?:an|am|daran) ", clause)
        is_complete_verb = any(token.tag == "PTKVZ" for token in sentence.tokens) or re.search(
            r"Platz|Abschied|Stellung", clause
        )
        return (
            not preposition_match
            if takes_part
            else bool(preposition_match and not is_complete_verb and _ATTENDED_EVENT.search(clause))
        )
    return bool(_POSTURE_VERB.match(clause)) and any(
        token.text in ("dem", "einem")
        and previous.word_class in ("name", "noun", "finite")
        and token not in sentence.subordinate_tokens
        for previous, token in pairwise(
            sentence.get_tokens(sentence.verb.start, sentence.verb.end + len(clause.partition(",")[0]))
        )
        if previous.end + 1 == token.start
    )


def _lacks_article(sentence: ParsedSentence, verb: Token) -> bool:
    """Return True if a singular subject has neither an article nor a name: "Arbeiter einer Werft schweißt"."""
    tokens_before_verb = sentence.get_tokens(sentence.start, verb.start)
    if (
        len(tokens_before_verb) < 3
        or tokens_before_verb[1].text not in ("der", "des", "einer", "eines")
        or not verb.text.endswith("t")
    ):
        return False
    has_no_name = not any(name.start < verb.start for name in sentence.people)
    return (
        has_no_name
        and tokens_before_verb[0].text.endswith("er")
        and bool(get_noun_inflections(tokens_before_verb[0].text) & parse_inflection_mask("pN"))
    )


def _starts_with_headline(sentence: ParsedSentence) -> bool:
    """Return True if the sentence starts with a slug such as "Stadtfest Kiel - Eröffnung" or a header remnant."""
    before_verb = sentence.masked_text[sentence.start : sentence.verb.start] if sentence.verb else ""
    starts_with_location = any(
        name.type == "LOC" and (name.start, sentence.masked_text[name.end :][:1]) == (0, ",") for name in sentence.names
    )
    if starts_with_location and any(person.start == sentence.masked_text.index(",") + 2 for person in sentence.people):
        return True
    return sentence.masked_text.count(" - ") == 1 and before_verb.partition(" - ")[2][:1].isupper()


def _has_row_marker_for_one_name(sentence: ParsedSentence) -> bool:
    """Return True if a marker such as "(l-r)" follows the only name in the sentence."""
    return (
        len(sentence.people) == 1
        and " und " not in sentence.masked_text
        and bool(_ROW_MARKER.match(sentence.text, sentence.people[0].end))
    )
