"""Parses a sentence into what the caption rules need: tokens, names, subject, main verb and subordinate clauses."""

from collections.abc import Sequence
from itertools import pairwise

from bildtext.context.analyser import parse_text
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.masking import mask_enclosed_text
from bildtext.language.parsed_sentence import VERB_CLASSES, NameSpan, ParsedSentence
from bildtext.language.tokens import Token
from bildtext.schema.sourced_text import SourcedText

MAX_SENTENCE_LENGTH = 1000
"""A sentence with more characters is kept verbatim, without parsing, which bounds the time per caption."""

_CLAUSE_OPENING_TAGS = frozenset({"PRELS", "PRELAT", "KOUS", "KOUI", "PWAV", "WDT", "WP", "WP$", "WRB"})
_SUBJECT_DEPENDENCIES = frozenset({"sb", "nsubj", "nsubjpass"})


def parse_sentence(sourced_text: SourcedText, language: Language) -> ParsedSentence:
    """Tag and parse `sourced_text`. Text longer than `MAX_SENTENCE_LENGTH` gets no tokens and no names."""
    text = sourced_text.text
    masked_text = mask_enclosed_text(text)
    if len(text) > MAX_SENTENCE_LENGTH:
        return ParsedSentence(sourced_text, text, masked_text)
    parsed_text = parse_text(text, language.code)
    tokens = tuple(
        token for token in parsed_text.tokens if masked_text[token.start] == text[token.start] and token.text.strip()
    )
    subordinate_tokens = _find_subordinate_tokens(tokens, language)
    verbs = (
        token
        for previous, token in pairwise(tokens)
        if token not in subordinate_tokens and _is_finite_verb(token, previous, language)
    )
    names = [
        NameSpan(entity.type, text[mention.start : mention.end], mention.start, mention.end, entity)
        for entity in parsed_text.entities
        for mention in entity.mentions
    ]
    subject_tokens = frozenset(token for token in tokens if _is_in_subject(token, parsed_text.tokens))
    names.sort(key=lambda name: name.start)
    return ParsedSentence(
        sourced_text, text, masked_text, tokens, tuple(names), next(verbs, None), subordinate_tokens, subject_tokens
    )


def _find_subordinate_tokens(tokens: Sequence[Token], language: Language) -> frozenset[Token]:
    """Return the tokens that belong to subordinate clauses.

    A German clause ends at the comma after its verb, an English one at the next comma.
    """
    subordinate_tokens: set[Token] = set()
    is_in_clause = False
    for index, token in enumerate(tokens):
        follows_comma = any(earlier.text == "," for earlier in tokens[max(index - 2, 0) : index])
        if token.tag in _CLAUSE_OPENING_TAGS and (
            follows_comma or not language.verb_second or _is_subordinating_conjunction(token, tokens)
        ):
            is_in_clause = True
        elif token.text == "," and (tokens[index - 1].word_class in VERB_CLASSES or not language.verb_second):
            is_in_clause = False
        if is_in_clause:
            subordinate_tokens.add(token)
    return frozenset(subordinate_tokens)


def _is_finite_verb(token: Token, previous: Token, language: Language) -> bool:
    """Return True if `token` is a finite verb, correcting the tagger's frequent errors."""
    if (
        not token.text.islower()
        or previous.text in get_markers(language.code).infinitive_markers
        or previous.word_class == "article"
    ):
        return False
    # The tagger labels many German plural verbs as infinitives, and many singular verbs as participles.
    may_be_mistagged = token.tag == "VVINF" or (
        token.tag == "VVPP" and token.text.endswith("t") and "ge" not in token.text[:6]
    )
    return (
        token.word_class == "finite"
        or (may_be_mistagged and token.dep == "ROOT")
        or bool(language.sentence_patterns.descriptive_verb.fullmatch(token.text))
    )


def _is_subordinating_conjunction(token: Token, tokens: Sequence[Token]) -> bool:
    """Return True if `token` is tagged KOUS and the sentence has a verb followed by a comma.

    The tagger confuses the prepositions "während" and "bis" with the conjunctions, whose clause ends in a comma.
    """
    return token.tag == "KOUS" and any(
        previous.word_class in VERB_CLASSES and following.text == "," for previous, following in pairwise(tokens)
    )


def _is_in_subject(token: Token, tokens: Sequence[Token]) -> bool:
    """Return True if `token` or one of its ancestors in the dependency tree is a subject."""
    for _ in tokens:
        if token.dep in _SUBJECT_DEPENDENCIES or token.dep == "ROOT":
            break
        token = tokens[token.head]
    return token.dep in _SUBJECT_DEPENDENCIES
