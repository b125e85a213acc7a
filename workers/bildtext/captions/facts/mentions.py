"""Corrects the NER model's person names in a caption, using the photo's metadata and the article."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.parsed_sentence import NameSpan, ParsedSentence
from bildtext.language.person_names import find_surname_start
from bildtext.language.role_words import find_role_word

_TEAM_AND_PLAYER = re.compile(r"\b(?P<team>\w+)s (?P<name>[A-ZÄÖÜ][\w-]+(?: [A-ZÄÖÜ][\w-]+){1,2})(?= [a-z(])")
_PLAYER_OF_TEAM = re.compile(r"(\S+ .+) vo[nm] (\w+)")
_NAME_WITH_ROLE = re.compile(
    r"(?P<name>(?P<first>[A-ZÄÖÜ][\w-]+) [A-ZÄÖÜ][\w-]+)"
    r"(?: \(_*\))?, (?P<role>[\w-]+)"
)
_NAME_SEPARATOR = re.compile(r" [-–—/] ")


def correct_names(
    sentence: ParsedSentence,
    listed_names: Sequence[str],
    article_names: Sequence[str],
    fixture_text: str,
    language: str,
) -> ParsedSentence:
    """Return `sentence` with corrected `names`.

    The photo's `listed_names` override the NER model, whereas `article_names` only fill its gaps. `fixture_text` is the
    caption's sports fixture line, whose team names are separated from players' names.
    """
    if not sentence.tokens:
        return sentence
    predicted_names = [
        _trim_name(sentence, name, fixture_text)
        for name in sentence.names
        if name.type != "PER" or _is_person_name(sentence, name, language)
    ]
    people = [name for name in predicted_names if name.type == "PER"]
    names: list[NameSpan] = []
    for name_text in listed_names:
        names += _find_occurrences(sentence, name_text, names)
    names += [name for name in people if not _overlaps_any(name, names)]
    for name_text in (
        *article_names,
        *_find_player_names(sentence, fixture_text),
        *_find_names_by_role(sentence, language),
    ):
        names += _find_occurrences(sentence, name_text, names)
    for surname in (name_text[find_surname_start(name_text) :] for name_text in listed_names):
        names += _find_occurrences(sentence, surname, names) if surname[0].isalpha() else []
    names += [name for name in predicted_names if not _overlaps_any(name, names)]
    return replace(sentence, names=tuple(sorted(names, key=lambda name: name.start)))


def _is_person_name(sentence: ParsedSentence, name: NameSpan, language: str) -> bool:
    """Return True if `name`, which the NER model labelled PER, is plausibly a person's name.

    A single word needs a proper-noun tag, a role or a following bracket. The capital letter of a sentence's first word
    is no evidence.
    """
    tokens = sentence.get_tokens(name.start, name.end)
    if " " in name.text:
        return not (len(tokens) == 2 and tokens[0].text.endswith("s") and tokens[1].word_class == "noun")
    if name.start == 0 and not sentence.text.startswith((" (", ","), name.end):
        return False
    if name.text.isupper() or not name.text[0].isupper() or find_role_word(name.text, language):
        return False
    if name.text in get_lexicon(language).honorifics or re.match(r"\.? [A-Z]\w+ [A-Z]", sentence.text[name.end :]):
        return False
    return (
        sentence.is_proper_name(name)
        or bool(name.entity and name.entity.role)
        or sentence.text.startswith(" (", name.end)
    )


def _trim_name(sentence: ParsedSentence, name: NameSpan, fixture_text: str) -> NameSpan:
    """Remove the words that the NER model wrongly included in a person's name.

    These are the team in "Fuldas Tim Roske", the partner in "Ute & Jan Okel", and everything after a dash or the main
    verb.
    """
    if name.type != "PER":
        return name
    verb_offsets = (
        token.start - 1 for token in sentence.get_tokens(name.start + 1, name.end) if token == sentence.verb
    )
    text = _NAME_SEPARATOR.split(sentence.text[name.start : next(verb_offsets, name.end)])[0]
    team_words = re.findall(r"\w+", fixture_text)
    if (team_match := _PLAYER_OF_TEAM.fullmatch(text)) and team_match[2] in team_words:
        text = team_match[1]
    first_word, _, rest = text.partition(" ")
    has_extra_prefix = (first_word.endswith("s") and first_word[:-1] in team_words) or (
        first_word[0].islower() and first_word.endswith(".")
    )
    trimmed_text = rest if rest and has_extra_prefix else text.rpartition(" & ")[2]
    end = name.start + len(text)
    return replace(name, text=trimmed_text, start=end - len(trimmed_text), end=end)


def _find_player_names(sentence: ParsedSentence, fixture_text: str) -> list[str]:
    """Return players' names as in "Fuldas Tim Roske jubelt", which the NER model may miss entirely."""
    matches = (
        match
        for match in _TEAM_AND_PLAYER.finditer(sentence.masked_text)
        if match["team"] in re.findall(r"\w+", fixture_text)
    )
    return [
        match["name"]
        for match in matches
        if all(token.word_class == "name" for token in sentence.get_tokens(*match.span("name")))
    ]


def _find_names_by_role(sentence: ParsedSentence, language: str) -> list[str]:
    """Return the leading name of a sentence such as "Tim Roske, Trainer in Fulda, …", however unusual it is."""
    if get_markers(language).sentence_article.match(sentence.masked_text):
        return []
    match = _NAME_WITH_ROLE.match(sentence.masked_text)
    return (
        [match["name"]]
        if match and find_role_word(match["role"], language) and not find_role_word(match["first"], language)
        else []
    )


def _find_occurrences(sentence: ParsedSentence, name_text: str, existing_names: Sequence[NameSpan]) -> list[NameSpan]:
    """Return a PER span for each occurrence of `name_text` that overlaps none of `existing_names`."""
    if name_text not in sentence.text:
        return []
    names = []
    for match in re.finditer(rf"(?<![\w-]){re.escape(name_text)}(?![\w-])", sentence.text):
        name = NameSpan("PER", match[0], match.start(), match.end())
        entities = (other.entity for other in sentence.names if other.type == "PER" and _overlaps_any(name, [other]))
        names.append(replace(name, entity=next(entities, None)))
    return [name for name in names if not _overlaps_any(name, existing_names)]


def _overlaps_any(name: NameSpan, others: Sequence[NameSpan]) -> bool:
    return any(name.start < other.end and other.start < name.end for other in others)
