"""Finds the role that a sentence gives a person. An uncertain role is omitted: it is as harmful as a wrong name."""

from bildtext.language.interface import Role
from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import get_language
from bildtext.language.role_words import MAX_ROLE_TOKENS, find_role_word
from bildtext.language.tokens import TaggedSentence, TokenSpan


def find_role(sentence: TaggedSentence, name: TokenSpan, language: str) -> Role | None:
    """Return the role that `sentence` gives the person `name`, as a title or in an apposition, or None."""
    last_index = name.start - 1
    while sentence[last_index].text in get_lexicon(language).honorifics or (
        sentence[last_index].text == "." and get_language(language).has_period_after_honorific
    ):
        last_index -= 1
    if sentence[last_index].text == ",":
        role = _find_role_before_apposition(sentence, name, last_index, language)
    else:
        role = get_language(language).find_title(sentence, last_index)
    return role or _find_role_in_apposition(sentence, name, language)


def _find_role_before_apposition(
    sentence: TaggedSentence, name: TokenSpan, comma_index: int, language: str
) -> Role | None:
    """Return the role that precedes the comma before `name`, or None: "die Präsidentin des Landtags, Ria Sand, …"."""
    if not _is_apposition_end(sentence, _skip_parentheses(sentence, name.stop), language):
        return None
    for article_index in range(comma_index - 2, max(-1, comma_index - MAX_ROLE_TOKENS - 2), -1):
        if sentence[article_index].lower in get_markers(language).subject_articles and (
            role := _parse_role_phrase(sentence, article_index + 1, comma_index, language)
        ):
            # In "der Sohn der Ministerin, Jan Okel," the role is his mother's.
            previous = sentence[article_index - 1]
            is_dependent = (
                previous.word_class in {"noun", "name", "conjunction"}
                or previous.text in get_markers(language).dependent_role_markers
            )
            return None if is_dependent and previous.text != "," else role
    return None


def _find_role_in_apposition(sentence: TaggedSentence, name: TokenSpan, language: str) -> Role | None:
    """Return the role that follows `name` between commas, or None: "Ria Sand (SPD), Präsidentin des Landtags, …"."""
    comma_index = _skip_parentheses(sentence, name.stop)
    # In "der Sohn von Ria Sand, Trainer in Ulm," the role may belong to either person.
    is_possessor = (
        sentence[name.start - 1].lower in get_markers(language).possessive_prepositions
        and sentence[name.start - 2].word_class == "noun"
    )
    if sentence[comma_index].text != "," or is_possessor:
        return None
    start = comma_index + 1 + (sentence[comma_index + 1].lower in get_markers(language).apposition_articles)
    end_indexes = (
        index for index in range(start + 1, start + MAX_ROLE_TOKENS + 1) if sentence[index].text in {",", ".", ":", ""}
    )
    stop = next(end_indexes, None)
    if (
        stop is None
        or not _is_apposition_end(sentence, stop, language)
        or (sentence[stop].text == "," and sentence[stop + 1].word_class == "conjunction")
    ):
        return None
    return _parse_role_phrase(sentence, start, stop, language)


def _skip_parentheses(sentence: TaggedSentence, index: int) -> int:
    """Return the index after the short parenthesis that opens at `index`, or `index` if there is none."""
    if sentence[index].text == "(":
        return next(
            (closing_index + 1 for closing_index in range(index, index + 9) if sentence[closing_index].text == ")"),
            index,
        )
    return index


def _is_apposition_end(sentence: TaggedSentence, index: int, language: str) -> bool:
    """Return True if the token at `index` ends the sentence or is a comma that no further person's name follows."""
    continues_list = sentence.is_in_person_name(index + 1) and sentence[index + 1].word_class != "finite"
    return sentence[index].text in {".", ":", ""} or (sentence[index].text == "," and not continues_list)


def _parse_role_phrase(sentence: TaggedSentence, start: int, stop: int, language: str) -> Role | None:
    """Return the role if `tokens[start:stop]` is exactly one role word with its modifiers and complement, else None.

    Example: "frühere Chef der Bahn".
    """
    lexicon = get_lexicon(language)
    head_index = start
    while head_index < stop and sentence[head_index].text not in get_markers(language).role_complement_markers:
        head_index += 1
    head_index -= 1
    role_word = find_role_word(sentence[head_index].text, language)
    modifiers, complement = sentence.tokens[start:head_index], sentence.tokens[head_index + 1 : stop]
    nominal_classes = {"noun", "name", "adjective", "number"}
    if head_index < start or not role_word or any(sentence.is_in_person_name(index) for index in range(start, stop)):
        return None
    if not all(
        token.word_class in nominal_classes or token.text in lexicon.qualifiers or token.text in {"-", "'s"}
        for token in modifiers
    ):
        return None
    for token in complement:
        is_allowed = (
            token.word_class in nominal_classes
            or token.text in get_markers(language).role_complement_markers
            or token.text in ("-", "'s", "&", *get_markers(language).conjunctions)
        )
        if not is_allowed or find_role_word(token.text, language) or token.text in lexicon.kinship_terms:
            return None
    if complement and complement[-1].word_class not in {"noun", "name", "number"}:
        return None
    is_vague = role_word.lemma in lexicon.vague_roles and not (complement or modifiers)
    is_printable = (
        role_word.is_nominative
        and not is_vague
        and not any(token.text in lexicon.dated_qualifiers for token in modifiers)
    )
    is_printable = is_printable and get_language(language).has_apposition_endings(
        sentence[start - 1], modifiers, role_word
    )
    return Role(sentence.get_span(start, stop), role_word, after_name=is_printable)
