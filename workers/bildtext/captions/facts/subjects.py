"""Decides which people in a description are pictured: its subjects, and names with a position marker."""

import re
from enum import Enum, auto
from itertools import pairwise

from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import NameSpan, ParsedSentence, skip_brackets
from bildtext.language.role_words import find_role_word
from bildtext.wire.agency_caption.sentences import find_position_marks


class DepictionStatus(Enum):
    """What a description implies about whether a person is in the image."""

    PICTURED = auto()
    MENTIONED = auto()
    """The person is named, and may or may not be in the image."""
    ABSENT = auto()
    """The image shows only a likeness, a relative or a possession of the person."""


def classify_people(sentence: ParsedSentence, language: Language) -> list[DepictionStatus]:
    """Return the depiction status of each name in `sentence.people`, in the same order."""
    statuses: list[DepictionStatus] = []
    people = sentence.people
    has_row_marker = any(
        get_markers(language.code).row_marker.fullmatch(mark[0])
        for mark in find_position_marks(sentence.text, 0, len(sentence.text))
    )
    last_pictured: NameSpan | None = None
    for index, name in enumerate(people):
        previous = people[index - 1] if index else None
        is_coordinated = previous is not None and _is_coordinated(sentence, previous, name, language)
        if sentence.is_enclosed(name.start) or _is_non_referential(sentence, name, language):
            status = DepictionStatus.MENTIONED
        elif (
            _is_likeness_only(sentence, name, language)
            or language.person_patterns.owner.search(sentence.masked_text[: name.start][-120:])
            or (is_coordinated and statuses[-1] is DepictionStatus.ABSENT and not _has_position_marker(sentence, name))
        ):
            status = DepictionStatus.ABSENT
        elif _has_position_marker(sentence, name) or _is_subject(sentence, name, last_pictured, language):
            status = DepictionStatus.PICTURED
        elif has_row_marker and (last_pictured is None or _continues_row(sentence, last_pictured, name, language)):
            status = (
                DepictionStatus.PICTURED if last_pictured or _opens_row(sentence, name) else DepictionStatus.MENTIONED
            )
        else:
            status = DepictionStatus.MENTIONED
        statuses.append(status)
        last_pictured = name if status is DepictionStatus.PICTURED else last_pictured
    return statuses


def may_be_news(sentence: ParsedSentence, language: Language) -> bool:
    """Return True if neither the verb, a setting nor a position marker shows that `sentence` describes an image.

    An example is "Jan Okel verteidigt den Haushalt".
    """
    return language.lacks_visual_cue(sentence) and not any(find_position_marks(sentence.text, 0, len(sentence.text)))


def _has_position_marker(sentence: ParsedSentence, name: NameSpan) -> bool:
    """Return True if a position marker such as "(l)" directly follows `name`."""
    end = skip_brackets(sentence, name.end)
    return any(
        mark.start() <= max(end, name.end + 2)
        for mark in find_position_marks(sentence.text, name.end, len(sentence.text))
    )


def _is_coordinated(sentence: ParsedSentence, previous: NameSpan, name: NameSpan, language: Language) -> bool:
    """Return True if a comma or a conjunction joins `name` to `previous`, with no verb between them."""
    has_verb = sentence.has_verb(previous.end, name.start)
    markers = get_markers(language.code)
    separator = rf"(?:,\s|{markers.coordination.pattern})(?!(?:{'|'.join(markers.conjunctions)})\s)"
    return not has_verb and bool(re.match(separator, sentence.masked_text[skip_brackets(sentence, previous.end) :]))


def _is_non_referential(sentence: ParsedSentence, name: NameSpan, language: Language) -> bool:
    """Return True if `name` denotes a ship or a film character, or modifies a noun, as in "Okels Anhänger"."""
    if language.person_patterns.non_person.search(sentence.masked_text[: name.start][-30:]):
        return True
    actors = (other for other in sentence.people if other.start == name.end + 2 and sentence.is_enclosed(other.start))
    if any(
        not word.isupper() and not find_role_word(word, "de") for actor in actors for word in actor.text.split()[:1]
    ):
        return True
    following_text = sentence.masked_text[name.end :]
    following_tokens = sentence.get_tokens(name.end, len(sentence.text))[:1]
    modifies_noun = following_text.startswith(" ") and any(
        word.word_class in ("noun", "name", "adjective", "number") for word in following_tokens
    )
    is_genitive = modifies_noun and sentence.text[name.end - 1] in language.genitive_characters
    return is_genitive or bool(re.match(r"[-'’]|\w", following_text)) or name.text.endswith(("'s", "’s"))


def _is_likeness_only(sentence: ParsedSentence, name: NameSpan, language: Language) -> bool:
    """Return True if the person appears only on a poster, screen, mask or statue, or is said to be absent."""
    patterns = language.person_patterns
    clause_boundaries = [
        0,
        *(match.start() for match in patterns.clause_boundary.finditer(sentence.masked_text)),
        len(sentence.masked_text),
    ]
    clause = next(sentence.masked_text[start:end] for start, end in pairwise(clause_boundaries) if name.start < end)
    if patterns.depicted.search(clause) or patterns.absent.match(sentence.text, name.end):
        return True
    shows_match = patterns.shows.search(sentence.masked_text, 0, name.start)
    likeness_matches = patterns.likeness.finditer(
        sentence.masked_text, shows_match.end() if shows_match else 0, name.start + 1
    )
    return any(
        not (sentence.verb and likeness.end() <= sentence.verb.start < name.start) for likeness in likeness_matches
    )


def _is_subject(sentence: ParsedSentence, name: NameSpan, last_pictured: NameSpan | None, language: Language) -> bool:
    """Return True if `name` is a subject of the main clause, alone or coordinated with `last_pictured`."""
    if not sentence.is_in_main_clause(name.start) or name.start < sentence.start:
        return False
    verb, start = sentence.verb, sentence.start
    if may_be_news(sentence, language):
        return False
    if shows_match := language.person_patterns.shows.search(sentence.masked_text, 0, name.start):
        start = shows_match.end()
    elif verb and sentence.is_inverted and language.verb_second:
        if name.start < verb.end or not any(
            token in sentence.subject_tokens for token in sentence.get_tokens(name.start, name.end)
        ):
            return False
        start = verb.end
        # In "Im Saal begrüßen Fans Jan Okel" the noun before the name is the subject, not a title.
        noun = [token for token in sentence.get_tokens(start, name.start)[-1:] if token.word_class in ("noun", "name")]
        if noun and not find_role_word(noun[0].text.rpartition("-")[2], language.code):
            return False
    elif verb and name.start > verb.start:
        return False
    if last_pictured and last_pictured.start >= start:
        gap = sentence.masked_text[last_pictured.end : name.start]
        separators = list(re.finditer(rf"{get_markers(language.code).subject_separator.pattern}|,\s", gap))
        if separators and separators[-1][0] == ", " and " " not in name.text and " " in last_pictured.text:
            return False  # One word after a full name and a comma belongs to its apposition.
        return (
            bool(separators)
            and _is_phrase_head(sentence, last_pictured.end + separators[-1].end(), name)
            and _continues_subject(sentence, start, name)
        )
    comma_offset = sentence.masked_text.rfind(", ", start, name.start)
    if comma_offset < 0 or (sentence.is_inverted and not language.verb_second):
        return _is_phrase_head(sentence, max(start, comma_offset + 2 if comma_offset >= 0 else 0), name)
    # "Die Ministerin für Arbeit, Ria Sand, …" names its subject; "Das Haus des Sängers, Jan Okel, …" does not.
    head_noun = next(
        (token.text for token in sentence.get_tokens(start, comma_offset) if token.word_class == "noun"), ""
    )
    return bool(find_role_word(head_noun, language.code)) and _is_phrase_head(sentence, comma_offset + 2, name)


def _is_phrase_head(sentence: ParsedSentence, start: int, name: NameSpan) -> bool:
    """Return True if only an article, adjectives and titles lie between the offset `start` and `name`."""
    preceding_tokens = sentence.get_tokens(start, name.start)
    has_inner_article = any(
        token.word_class == "article" and previous.word_class != "conjunction"
        for previous, token in pairwise(preceding_tokens)
    )
    return not has_inner_article and not any(
        token.word_class == "preposition" or token.tag == "KOKOM" for token in preceding_tokens
    )


def _continues_subject(sentence: ParsedSentence, start: int, name: NameSpan) -> bool:
    """Return False if the person before `name` is the object of a preposition: "Okel mit Ria Sand und Ute Lind"."""
    earlier_names = [other for other in sentence.names if other.type == "PER" and start <= other.start < name.start]
    comma_offset = sentence.masked_text.rfind(", ", start, earlier_names[-1].start) if earlier_names else -1
    return len(earlier_names) < 2 or _is_phrase_head(
        sentence, max(comma_offset + 2, earlier_names[-2].end), earlier_names[-1]
    )


def _continues_row(sentence: ParsedSentence, previous: NameSpan, name: NameSpan, language: Language) -> bool:
    """Return True if `name` follows `previous` in a left-to-right list of people."""
    separators = list(language.person_patterns.row_separator.finditer(sentence.masked_text, previous.end, name.start))
    return (
        bool(separators)
        and sentence.is_in_main_clause(name.start)
        and _is_phrase_head(sentence, separators[-1].end(), name)
    )


def _opens_row(sentence: ParsedSentence, name: NameSpan) -> bool:
    """Return True if `name` directly follows a position marker."""
    return any(0 <= name.start - mark.end() <= 3 for mark in find_position_marks(sentence.text, 0, name.start))
