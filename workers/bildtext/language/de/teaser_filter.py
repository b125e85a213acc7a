"""Decides whether a sentence of a German teaser reports a fact. Teasers also joke, judge and withhold information."""

import re
from collections.abc import Sequence

from bildtext.language.de.commas import find_clause_end
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import find_role_word
from bildtext.language.tokens import TaggedSentence, Token

_RHETORICAL_PUNCTUATION = re.compile(r"\s[-–—]\s|!|, und das ")
_RELATIONAL_ADJECTIVE = re.compile(
    r"(?:\w+(?:isch|al|ell|är|jährig|stündig|tägig|köpfig|weit|frei|pflichtig))(?:e[mnrs]?)?"
)
_PARTICIPLE = re.compile(r"(?:\w*ge\w{3,}(?:t|en)|(?:be|er|ver|zer|ent)\w{3,}(?:t|en)|\w+iert)(?:e[mnrs]?)?")
_ADJECTIVE_ENDING = re.compile(r"e[mnrs]?$")
_COPULAS = frozenset({"ist", "sind", "war", "waren", "bleibt", "bleiben", "gilt", "gelten", "galt", "galten"})


def is_factual_report(sentence: TaggedSentence, unquoted_indexes: Sequence[int]) -> bool:
    """Return True if `sentence` names its source, or reports an event without evaluative adjectives.

    A sentence with rhetorical punctuation or an aside to the reader never qualifies. `unquoted_indexes` are the indexes
    of the tokens outside quotations.
    """
    tokens = [sentence[index] for index in unquoted_indexes]
    if _RHETORICAL_PUNCTUATION.search(sentence.get_span().text) or any(
        token.text in get_lexicon("de").asides for token in tokens
    ):
        return False
    return any(_is_attribution(sentence, index) for index in unquoted_indexes) or (
        all(_is_neutral(sentence, index) for index in unquoted_indexes) and _reports_event(sentence, unquoted_indexes)
    )


def _is_attribution(sentence: TaggedSentence, index: int) -> bool:
    """Return True if the token at `index` attributes a statement: "laut Polizei", "…, sagt Okel"."""
    is_reporting_use = sentence[index].word_class != "finite" or "," in (
        sentence[index - 1].text,
        sentence[index + 1].text,
    )
    return sentence[index].text in get_lexicon("de").attribution and is_reporting_use


def _is_neutral(sentence: TaggedSentence, index: int) -> bool:
    """Return False if the token at `index` is an adjective that may express the writer's opinion.

    An adjective is neutral only if its form or the lexicon shows that it classifies or counts.
    """
    token = sentence[index]
    if (
        token.tag not in ("ADJA", "ADJD")
        or not token.text.isalpha()
        or (token.is_capitalized and index)
        or sentence.find_name_at(index)
    ):
        return True
    neutral_words = get_lexicon("de").neutral
    is_derived = _RELATIONAL_ADJECTIVE.fullmatch(token.lower) or _PARTICIPLE.fullmatch(token.lower)
    return bool(is_derived) or token.text in neutral_words or _ADJECTIVE_ENDING.sub("", token.text) in neutral_words


def _reports_event(sentence: TaggedSentence, unquoted_indexes: Sequence[int]) -> bool:
    """Return True if the main verb is in the past or perfect, is a typical news verb, or has a named subject.

    A copula counts only if it gives a named person a role or reports a death, because other statements of how things
    are tend to be opinions.
    """
    finite_indexes = [index for index in unquoted_indexes if sentence[index].word_class == "finite"]
    # After a fronted clause, the main verb is the second.
    verb_index = next(
        iter(
            finite_indexes[sentence[0].tag == "KOUS" :]
            or (index for index in unquoted_indexes if sentence[index].word_class == "verb")
        ),
        None,
    )
    if verb_index is None:
        return False
    following = _get_tokens_after_verb(sentence, verb_index)
    if sentence[verb_index].tag == "VAFIN" and any(token.tag in ("VVPP", "VAPP") for token in following):
        return True
    if sentence[verb_index].text in _COPULAS:
        return any(
            find_role_word(token.text, "de") or token.text == "tot" for token in following
        ) and _has_named_subject(sentence, verb_index)
    is_news_verb = (
        sentence[verb_index].text in get_lexicon("de").news_verbs
        or sentence[verb_index].text in get_lexicon("de").attribution
    )
    return is_news_verb or "Tense=Past" in sentence[verb_index].morph or _has_named_subject(sentence, verb_index)


def _get_tokens_after_verb(sentence: TaggedSentence, verb_index: int) -> Sequence[Token]:
    """Return the tokens from after `verb_index` up to five tokens past the next comma."""
    comma_index = find_clause_end(sentence.tokens, verb_index)
    return sentence.tokens[verb_index + 1 : comma_index + 6]


def _has_named_subject(sentence: TaggedSentence, verb_index: int) -> bool:
    """Return True if a name is in subject position next to `verb_index` and depends on no preposition or noun."""
    for name in sentence.names:
        start = name.start
        while sentence[start - 1].word_class in ("article", "adjective") or find_role_word(
            sentence[start - 1].text, "de"
        ):
            start -= 1
        is_after_verb = (
            sentence[0].word_class in ("preposition", "adverb")
            and start - (sentence[start - 1].text == "sich") == verb_index + 1
        )
        is_before_verb = start == 0 and (name.stop == verb_index or sentence[name.stop].text in ("(", ",", "und"))
        if (is_before_verb or is_after_verb) and sentence[name.stop].word_class != "noun":
            return True
    return False
