"""Finds the clauses that can be deleted from a description without changing the meaning of the rest."""

import re
from collections.abc import Iterator, Sequence

from bildtext.captions.generation.length_limit import RemovalPriority
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import VERB_CLASSES, NameSpan, ParsedSentence, skip_brackets
from bildtext.schema.sourced_text import Edit
from bildtext.wire.agency_caption.annotations import ALTERATION_PATTERN
from bildtext.wire.agency_caption.sentences import find_position_marks

_APPOSITION = re.compile(r", [^,]{2,120}(?:,(?= )|(?=\.$))")


def find_deletions(
    sentence: ParsedSentence, pictured: Sequence[NameSpan], language: Language
) -> list[tuple[RemovalPriority, Edit]]:
    """Return the optional clauses, adjuncts and appositions of `sentence` as deletions with their priorities.

    No deletion contains a `pictured` name, a position marker, an alteration note, a negation, an attribution or a date.
    """
    candidates = [
        *_find_clause_deletions(sentence, language),
        *_find_adjunct_deletions(sentence, language),
        *_find_apposition_deletions(sentence, pictured, language),
    ]
    return [
        (priority, deletion)
        for priority, deletion in candidates
        if not any(deletion.start <= name.start < deletion.end for name in pictured)
        and not has_required_marker(sentence.text[deletion.start : deletion.end])
        and not get_markers(language.code).claim_qualifier.search(sentence.text, deletion.start, deletion.end)
        and not language.sentence_patterns.day.search(sentence.text, deletion.start, deletion.end)
    ]


def has_required_marker(text: str) -> bool:
    """Return True if `text` has a position marker or a note that the image was altered."""
    return bool(ALTERATION_PATTERN.search(text)) or any(find_position_marks(text, 0, len(text)))


def _find_clause_deletions(sentence: ParsedSentence, language: Language) -> Iterator[tuple[RemovalPriority, Edit]]:
    """Yield deletions for the subordinate clauses that end the sentence or directly precede its main verb."""
    for opening in language.sentence_patterns.clause.finditer(sentence.masked_text):
        if sentence.verb is None or sentence.is_in_main_clause(opening.end() - 2):
            continue
        next_main_token = next(
            (
                token
                for token in sentence.get_tokens(opening.end(), sentence.end)
                if token not in sentence.subordinate_tokens
            ),
            None,
        )
        if next_main_token is None and sentence.verb.start < opening.start():
            yield RemovalPriority.CLAUSE, Edit(opening.start(), sentence.end)
        elif next_main_token and next_main_token.text == "," and next_main_token.end + 1 == sentence.verb.start:
            yield RemovalPriority.CLAUSE, Edit(opening.start(), next_main_token.end)


def _find_adjunct_deletions(sentence: ParsedSentence, language: Language) -> Iterator[tuple[RemovalPriority, Edit]]:
    """Yield deletions from a phrase such as "während der …" to the sentence's end, unless a verb part follows."""
    if sentence.verb is None:
        return
    for opening in language.sentence_patterns.adjunct.finditer(sentence.masked_text, sentence.verb.end):
        adjunct_tokens = sentence.get_tokens(opening.start(), sentence.end)
        is_rest_complete = len(
            sentence.get_tokens(sentence.adverbial_offset, opening.start())
        ) > 1 and sentence.verb.tag[:2] not in (
            "VA",
            "VM",
        )
        is_simple_phrase = not any(
            token.word_class in VERB_CLASSES or token.text == "," or token.tag == "PTKVZ" for token in adjunct_tokens
        )
        # An object after the phrase would be deleted with it.
        object_count = sum(
            token.word_class == "article" and token.text not in get_markers(language.code).non_object_articles
            for token in adjunct_tokens[2:]
        )
        if is_rest_complete and is_simple_phrase and not object_count and sentence.is_in_main_clause(opening.start()):
            yield RemovalPriority.ADJUNCT, Edit(opening.start(), sentence.end)


def _find_apposition_deletions(
    sentence: ParsedSentence, pictured: Sequence[NameSpan], language: Language
) -> Iterator[tuple[RemovalPriority, Edit]]:
    """Yield deletions for the verbless appositions after `pictured` names."""
    for name in pictured:
        match = _APPOSITION.match(sentence.masked_text, skip_brackets(sentence, name.end))
        if not match or sentence.has_verb(*match.span()):
            continue
        following_text = sentence.masked_text[match.end() :]
        if (
            following_text == "."
            or any(following_text.startswith(f" {word} ") for word in get_markers(language.code).conjunctions)
            or (sentence.verb and sentence.verb.start == match.end() + 1)
        ):
            yield RemovalPriority.APPOSITION, Edit(*match.span())
        elif any(other.start == match.end() + 1 for other in pictured):
            yield RemovalPriority.APPOSITION, Edit(match.start(), match.end() - 1)
