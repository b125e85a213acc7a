"""Decides whether a sentence can be printed under a photo without the text that precedes it."""

import re
from collections.abc import Iterator, Sequence

from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import get_language
from bildtext.language.tokens import TaggedSentence

MAX_CHARACTERS = 300
_MAX_TEASER_SENTENCES = 5
"""An article of at most this many sentences is treated as a teaser, unless a dateline shows it to be a news flash."""
_MAX_BRIEF_TOKENS = 16
_NON_PROSE = re.compile(r"\?|\.\.\.|…|https?:|www\.|@|\+\+|[\[\]|•*#<>=_]|\s{3}|^[^a-zäöü]{6,}:|^\W?[-–—(]")


def iter_rejection_reasons(sentences: Sequence[TaggedSentence], language: str, *, has_dateline: bool) -> Iterator[str]:
    """Yield, for each sentence of an article's teaser and body, why it cannot stand alone, or "" if it can."""
    is_quoted = False
    started_fields: set[str] = set()
    for index, sentence in enumerate(sentences):
        if index == 0 or sentence.paragraph is not sentences[index - 1].paragraph:
            is_quoted = False
        starts_in_quotation = is_quoted
        is_quoted ^= sum(token.text.count('"') for token in sentence.tokens) % 2 == 1
        is_opening = sentence.paragraph.field not in started_fields
        reason = (
            "partial quotation"
            if starts_in_quotation or is_quoted
            else _check_form(sentence) or _check_content(sentence, language, is_opening)
        )
        reason = reason or _check_report(sentence, len(sentences), has_dateline, language)
        if not reason and index + 1 < len(sentences) and _attributes_previous_sentence(sentences[index + 1], language):
            reason = "attribution follows"
        if reason != "no sentence":
            started_fields.add(sentence.paragraph.field)
        yield reason


def has_relative_time(sentence: TaggedSentence, language: str) -> bool:
    """Return True if `sentence` has a time expression that depends on the date of writing, such as "heute"."""
    lexicon = get_lexicon(language)
    return any(
        token.text in lexicon.relative_time
        or (token.text in lexicon.deictic_modifiers and sentence[index + 1].text in lexicon.time_units)
        for index, token in enumerate(sentence.tokens)
    )


def _check_form(sentence: TaggedSentence) -> str:
    """Return a rejection reason if `sentence` is not a complete declarative sentence of printable length, else ""."""
    text = sentence.get_span().text
    last_word = sentence[len(sentence.tokens) - 1 - (sentence.tokens[-1].text == '"')].text
    if "?" in text:
        return "question"
    if not last_word.endswith(".") or len(sentence.tokens) < 3 or not _has_verb(sentence):
        return "no sentence"
    if len(text) > MAX_CHARACTERS:
        return "too long"
    if _NON_PROSE.search(text) or text.count("(") != text.count(")") or text[0].islower():
        return "no prose"
    colon_index = next((index for index, token in enumerate(sentence.tokens) if token.text == ":"), None)
    if (
        colon_index is not None
        and sentence[colon_index + 1].text != '"'
        and sentence[colon_index - 1].word_class != "number"
    ):
        return "teaser style"
    if sentence[0].tag == "KOUS" and "," not in text:
        return "fragment"
    return ""


def _has_verb(sentence: TaggedSentence) -> bool:
    """Return True if `sentence` has a finite verb or, if it is short, any verb form."""
    # The taggers often mislabel the finite verb of a short sentence as another verb form.
    is_short = len(sentence.tokens) <= 8
    return any(token.word_class == "finite" or (is_short and token.word_class == "verb") for token in sentence.tokens)


def _check_content(sentence: TaggedSentence, language: str, is_opening: bool) -> str:
    """Return a rejection reason if `sentence` refers to earlier text or has an unattributed claim or quote, else "".

    `is_opening` says that it is the first sentence of the teaser or the body.
    """
    lexicon = get_lexicon(language)
    unquoted_indexes = _get_unquoted_indexes(sentence)
    if not any(
        sentence[index].word_class in {"finite", "verb"} or sentence[index].text in lexicon.attribution
        for index in unquoted_indexes
    ):
        return "quotation without speaker"
    if sentence[0].text == '"' and not is_opening:
        return "quotation"
    if _starts_with_back_reference(sentence, language, is_opening):
        return "opening"
    if any(
        sentence[index].text in lexicon.first_and_second_person and not sentence[index].text.startswith("US")
        for index in unquoted_indexes
    ):
        return "opinion"
    if any(_is_back_reference(sentence, index, language, is_opening) for index in unquoted_indexes):
        return "reference"
    is_attributed = any(sentence[index].text in lexicon.attribution for index in unquoted_indexes)
    if not is_attributed and any(sentence[index].text in lexicon.reported for index in unquoted_indexes):
        return "reported speech"
    if not is_attributed and any(sentence[index].text in lexicon.evaluative_words for index in unquoted_indexes):
        return "opinion"
    return "" if is_opening else _check_later_sentence(sentence, unquoted_indexes, language)


def _check_report(sentence: TaggedSentence, sentence_count: int, has_dateline: bool, language: str) -> str:
    """Return a rejection reason for a teaser sentence that reports no fact or for an agreement error, else "".

    A brief sentence that is the whole article is the news itself, so it is not checked as a teaser.
    """
    unquoted_indexes, is_brief = (
        _get_unquoted_indexes(sentence),
        sentence_count == 1 and len(sentence.tokens) <= _MAX_BRIEF_TOKENS,
    )
    is_teaser = sentence.paragraph.field == "teaser" or (sentence_count <= _MAX_TEASER_SENTENCES and not has_dateline)
    rules = get_language(language)
    if is_teaser and not is_brief and not rules.is_factual_report(sentence, unquoted_indexes):
        return "no report"
    return "agreement error" if rules.has_agreement_error([sentence[index] for index in unquoted_indexes]) else ""


def _check_later_sentence(sentence: TaggedSentence, unquoted_indexes: Sequence[int], language: str) -> str:
    """Return a rejection reason if a non-opening `sentence` continues an earlier one or names no subject, else "".

    Only the first sentence is written for a reader without context.
    """
    if any(sentence[index].text in get_lexicon(language).continuations for index in unquoted_indexes):
        return "continuation"
    verb_index = next((index for index in unquoted_indexes if sentence[index].word_class == "finite"), 0)
    subjects = (
        name
        for name in sentence.names
        if name.start <= verb_index + 5 and sentence[name.start - 1].word_class != "preposition"
    )
    return "" if len(sentence.tokens) > 5 and any(subjects) else "no named subject"


def _get_unquoted_indexes(sentence: TaggedSentence) -> list[int]:
    """Return the indexes of the tokens of `sentence` that are outside quotation marks."""
    indexes, is_quoted = [], False
    for index, token in enumerate(sentence.tokens):
        is_quoted ^= token.text.count('"') % 2 == 1
        if not is_quoted and token.text != '"':
            indexes.append(index)
    return indexes


def _starts_with_back_reference(sentence: TaggedSentence, language: str, is_opening: bool) -> bool:
    """Return True if the first word of `sentence` depends on earlier text, as "Dabei" or "Das hat …" does."""
    lexicon, first, second = get_lexicon(language), sentence[0], sentence[1]
    if first.word_class == "finite" and not sentence.find_name_at(0) and first.tag != "VVFIN":
        return True
    if first.text not in lexicon.openers or sentence.is_in_person_name(0):
        return False
    if first.text in lexicon.definite:
        return (
            not (second.is_capitalized or second.word_class in {"adjective", "number"} or first.tag == "ART")
            or second.word_class == "finite"
        )
    if is_opening and first.lower in get_markers(language).lead_openers:
        return False
    # "Wie die Polizei mitteilte, ..." is the attribution itself.
    return not (
        first.text in get_markers(language).attribution_openers
        and any(token.text in lexicon.attribution for token in sentence.tokens[:9])
    )


def _is_back_reference(sentence: TaggedSentence, index: int, language: str, is_opening: bool) -> bool:
    """Return True if the token at `index` refers to something before `sentence`."""
    lexicon, token, following = get_lexicon(language), sentence[index], sentence[index + 1]
    is_later_clause = any(
        previous.word_class == "conjunction" or previous.text in {",", "–", "-"} for previous in sentence.tokens[:index]
    )
    if token.text in lexicon.pronouns and token.word_class != "verb":
        return _lacks_antecedent(
            sentence,
            index,
            is_opening,
            is_later_clause or token.lower in get_language(language).subject_pronouns,
            language,
        )
    if token.text in lexicon.demonstratives or token.tag == "PDS":
        is_time_expression = following.text in lexicon.time_units or following.text in lexicon.calendar
        return not is_time_expression and not (is_opening and is_later_clause)
    if token.text in lexicon.back_references:
        # "wirbt dafür, dass" refers forward, and a later clause may refer to the first.
        refers_forward = token.text in get_markers(language).cataphoric_adverbs and any(
            later.text == "," for later in sentence.tokens[index + 1 : index + 4]
        )
        return not refers_forward and not (
            is_later_clause and (is_opening or token.text in get_markers(language).contrast_words)
        )
    if token.text in lexicon.definite or token.tag == "APPRART":
        return _is_anaphoric_definite(sentence, index, language, is_opening) and not (is_opening and is_later_clause)
    return False


def _lacks_antecedent(
    sentence: TaggedSentence, index: int, is_opening: bool, is_later_clause: bool, language: str
) -> bool:
    """Return True if the pronoun at `index` may refer to something outside `sentence`."""
    markers, token = get_markers(language), sentence[index]
    if token.text in markers.polite_pronouns:
        return True
    # Within one clause, "Okel gibt ihm recht" cannot mean Okel.
    if token.word_class != "possessive" and not is_later_clause:
        return True
    if is_opening:  # "Nach seinem Sturz fehlt Tim Roske" refers forward
        return not (token.word_class == "possessive" and sentence.names) and not any(
            previous.word_class in {"noun", "name"} for previous in sentence.tokens[:index]
        )
    antecedent_types = {"PER", "ORG"} if token.text in markers.organisation_pronouns else {"PER"}
    earlier_names = (
        name for name in sentence.names if name.start < index and sentence[name.start - 1].word_class != "preposition"
    )
    return token.lower in markers.ambiguous_pronouns or not any(name.type in antecedent_types for name in earlier_names)


def _is_anaphoric_definite(sentence: TaggedSentence, article_index: int, language: str, is_opening: bool) -> bool:
    """Return True if the definite noun phrase at `article_index` relies on an earlier introduction.

    "der Mann" and "der Vorstoß" do; "der Chef der Bahn" does not.
    """
    lexicon, noun_index = get_lexicon(language), article_index + 1
    while sentence[noun_index].text not in lexicon.anaphoric_people and (
        sentence[noun_index].word_class == "adjective"
        or (
            get_language(language).has_open_compounds
            and sentence[noun_index].word_class == sentence[noun_index + 1].word_class == "noun"
        )
    ):
        noun_index += 1
    head, following = sentence[noun_index], sentence[noun_index + 1]
    has_genitive = following.text in get_markers(language).genitive_markers or (
        following.text in get_markers(language).genitive_articles and following.tag == "ART"
    )
    is_specified = (
        has_genitive
        or following.word_class == "name"
        or following.text == '"'
        or sentence.find_name_at(noun_index)
        or sentence.find_name_at(noun_index + 1)
    )
    if is_specified or sentence[article_index].tag in {"PRELS", "PDS"}:
        return False
    if head.text in lexicon.anaphoric_people or is_opening:
        return head.text in lexicon.anaphoric_people
    if sentence[article_index].tag == "APPRART":  # mostly fixed phrases: "im Amt", "zur Wahl"
        return head.text in lexicon.anaphoric_things
    return head.word_class == "noun" and head.text not in lexicon.unique_referents and head.text not in lexicon.calendar


def _attributes_previous_sentence(sentence: TaggedSentence, language: str) -> bool:
    """Return True if `sentence` gives the source of the sentence before it: "Das teilte die Polizei mit." """
    refers_back = sentence[0].lower in get_markers(language).statement_references and sentence[1].word_class == "finite"
    return refers_back and any(token.text in get_lexicon(language).attribution for token in sentence.tokens)
