"""Groups the mentions that refer to the same person, location or organisation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bildtext.language.person_names import PersonName
from bildtext.language.registry import get_language
from bildtext.language.tokens import TaggedSentence, TokenSpan
from bildtext.schema.span import Span


@dataclass(frozen=True, slots=True)
class Occurrence:
    """One mention of an entity, with the sentence that contains it."""

    sentence: TaggedSentence
    name: TokenSpan
    span: Span
    """Without a genitive ending."""
    is_genitive: bool = False
    is_unambiguous: bool = True
    """False for a surname that several people in the article share."""


def group_occurrences(sentences: Sequence[TaggedSentence], language: str) -> list[list[Occurrence]]:
    """Return one list of occurrences per entity: the most complete name first, the rest in reading order."""
    occurrences = [
        Occurrence(sentence, name, sentence.get_span(name.start, name.stop))
        for sentence in sentences
        for name in sentence.names
    ]
    known_names: set[tuple[str, str]] = {
        (occurrence.name.type, _normalize_name(occurrence.span.text)) for occurrence in occurrences
    }
    occurrences = [_strip_genitive(occurrence, known_names, language) for occurrence in occurrences]
    groups = _group_people([occurrence for occurrence in occurrences if occurrence.name.type == "PER"])
    groups += _group_non_people([occurrence for occurrence in occurrences if occurrence.name.type != "PER"], language)
    sentence_indexes = {id(sentence): index for index, sentence in enumerate(sentences)}
    for group in groups:
        group.sort(key=lambda occurrence: (sentence_indexes[id(occurrence.sentence)], occurrence.name.start))
    groups.sort(key=lambda group: (sentence_indexes[id(group[0].sentence)], group[0].name.start))
    for group in groups:
        group.insert(0, group.pop(max(range(len(group)), key=lambda index: _score_completeness(group[index]))))
    return groups


def _score_completeness(occurrence: Occurrence) -> tuple[bool, int, bool, bool]:
    """Return a sort key that is highest for the occurrence best suited as the entity's name."""
    text = occurrence.span.text
    is_nominative = "Case=Nom" in occurrence.sentence[occurrence.name.start].morph
    return (
        occurrence.is_unambiguous,
        len(text.split()),
        not text.isupper(),
        occurrence.name.type != "PER" and is_nominative,
    )


def _normalize_name(text: str) -> str:
    """Case-fold `text` and collapse its whitespace."""
    return " ".join(text.casefold().split())


def _strip_genitive(occurrence: Occurrence, known_names: set[tuple[str, str]], language: str) -> Occurrence:
    """Return `occurrence` without its genitive ending and with `is_genitive` set, or unchanged if it is no genitive.

    `known_names` holds the type and normalized text of every name in the article.
    """
    sentence, name, span = occurrence.sentence, occurrence.name, occurrence.span
    last_token, following = sentence[name.stop - 1], sentence[name.stop]
    if suffix := re.search(r"(?:['’]s|(?<=[sxzß])['’])$", span.text):
        return replace(occurrence, span=replace(span, text=span.text[: suffix.start()]), is_genitive=True)
    if following.start == last_token.end and following.text in {"'", "'s"}:
        return replace(occurrence, is_genitive=following.text == "'s" or last_token.text[-1] in "sxzße")
    is_genitive = get_language(language).is_unmarked_genitive(sentence, name, known_names)
    return replace(occurrence, span=replace(span, text=span.text[:-1]), is_genitive=True) if is_genitive else occurrence


def _group_people(occurrences: list[Occurrence]) -> list[list[Occurrence]]:
    """Group person occurrences by individual. A surname that fits several people is marked as ambiguous."""
    parsed = [(PersonName.from_text(occurrence.span.text), occurrence) for occurrence in occurrences]
    occurrence_indexes = {id(occurrence): index for index, occurrence in enumerate(occurrences)}
    groups: dict[PersonName, list[Occurrence]] = {}
    names_by_part: dict[str, list[PersonName]] = defaultdict(list)
    # The most complete names create the groups; shorter names join a compatible one.
    for name, occurrence in sorted(parsed, key=lambda pair: (-len(pair[0].given), -len(pair[0].surname))):
        compatible_names = (
            [name] if name in groups else list(_iter_compatible_names(name, occurrence, names_by_part, groups))
        )
        if not compatible_names:
            groups[name] = [occurrence]
            for part in name.get_short_forms():
                names_by_part[part].append(name)
        elif len(compatible_names) == 1:
            groups[compatible_names[0]].append(occurrence)
        else:
            # A surname alone most often refers to the person who was introduced first.
            first_introduced = min(compatible_names, key=lambda candidate: occurrence_indexes[id(groups[candidate][0])])
            groups[first_introduced].append(replace(occurrence, is_unambiguous=False))
    return list(groups.values())


def _iter_compatible_names(
    name: PersonName,
    occurrence: Occurrence,
    names_by_part: dict[str, list[PersonName]],
    groups: dict[PersonName, list[Occurrence]],
) -> Iterator[PersonName]:
    """Yield the keys of `groups` that may refer to the same person as `name`."""
    for candidate in names_by_part[name.surname]:
        # One sentence does not name one person in full twice: "George Bush and George W. Bush".
        if not name.given or (
            name.matches_full_name(candidate) and groups[candidate][0].sentence is not occurrence.sentence
        ):
            yield candidate


def _group_non_people(occurrences: list[Occurrence], language: str) -> list[list[Occurrence]]:
    """Group occurrences by their name without inflection, and merge each abbreviation into its full name."""
    groups: dict[str, list[Occurrence]] = defaultdict(list)
    for occurrence in occurrences:
        words = map(get_language(language).strip_inflection, _normalize_name(occurrence.span.text).split())
        groups[" ".join(words)].append(occurrence)
    for key, group in list(groups.items()):
        if (
            (abbreviation := _find_abbreviation(group))
            and abbreviation != key
            and abbreviation in groups
            and key in groups
        ):
            group.extend(groups.pop(abbreviation))
    return list(groups.values())


def _find_abbreviation(group: list[Occurrence]) -> str:
    """Return the case-folded abbreviation that follows a name in `group`, or "": "dfb" for "… Fußball-Bund (DFB)"."""
    for occurrence in group:
        sentence, stop = occurrence.sentence, occurrence.name.stop
        abbreviation = sentence[stop + 1].text
        is_parenthesised = sentence[stop].text == "(" and sentence[stop + 2].text == ")"
        if is_parenthesised and abbreviation.isupper() and abbreviation[0] == occurrence.span.text[0]:
            return abbreviation.casefold()
    return ""
