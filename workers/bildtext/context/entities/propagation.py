"""Applies the evidence about a name in one sentence to the rest of the article."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.registry import get_language
from bildtext.language.role_words import find_role_word
from bildtext.language.tokens import TaggedSentence, TokenSpan


def propagate_person_names(
    sentences: Sequence[TaggedSentence], listed_people: Sequence[str], language: str
) -> list[TaggedSentence]:
    """Return `sentences` with every mention marked of the people whom any sentence or `listed_people` names in full.

    The tagger sees one sentence at a time, and often labels a lone surname as a town or a company.
    """
    sentences = get_language(language).retype_names(sentences)
    person_names = {
        sentence.get_span(name.start, name.stop).text
        for sentence in sentences
        for name in sentence.names
        if name.type == "PER"
    }
    names = {tuple(text.split()) for text in (*person_names, *listed_people[:50]) if len(text.split()) > 1}
    by_surname: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for parts in sorted(names, key=lambda parts: (-len(parts), parts)):
        if len(parts[-1]) > 2:
            by_surname[parts[-1]].append(parts)
    return [_mark_known_people(sentence, by_surname, language) for sentence in sentences]


def _mark_known_people(
    sentence: TaggedSentence, by_surname: dict[str, list[tuple[str, ...]]], language: str
) -> TaggedSentence:
    """Return `sentence` with each surname in `by_surname`, and any given names before it, marked as a person."""
    names = list(sentence.names)
    for index, token in enumerate(sentence.tokens):
        full_names = by_surname.get(token.text) or by_surname.get(
            token.text.removesuffix(get_language(language).genitive_suffix)
        )
        if not full_names:
            continue
        start = index
        for parts in full_names:
            if (
                tuple(previous.text for previous in sentence.tokens[max(0, index + 1 - len(parts)) : index])
                == parts[:-1]
            ):
                start = index + 1 - len(parts)
                break
        overlapped = [name for name in names if name.start <= index and start < name.stop]
        is_part_of_longer_name = any(name.start < start or name.stop > index + 1 for name in overlapped)
        if not is_part_of_longer_name and (start < index or _is_used_as_surname(sentence, index, language)):
            names = [name for name in names if name not in overlapped] + [TokenSpan("PER", start, index + 1)]
    return replace(sentence, names=tuple(sorted(names, key=lambda name: name.start)))


def _is_used_as_surname(sentence: TaggedSentence, index: int, language: str) -> bool:
    """Return True if the token at `index` is used as a surname: "Koch sagt", but not "der Koch" or "am Rhein"."""
    previous, following = sentence[index - 1], sentence[index + 1]
    if find_role_word(previous.text, language) or previous.text in get_lexicon(language).honorifics:
        return True
    if previous.word_class in {"article", "adjective", "possessive"} or previous.tag == "APPRART":
        return False
    if previous.lower in get_markers(language).location_prepositions and sentence.find_name_at(index):
        return False
    return not (
        following.word_class == "name"
        and following.is_capitalized
        and get_language(language).has_open_compounds
        and not sentence.find_name_at(index)
    )
