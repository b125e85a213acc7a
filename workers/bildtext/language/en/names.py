"""Corrects the English names that spaCy finds, within a sentence and across an article."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from bildtext.language.gazetteer import get_given_name_sex
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import find_role_word, is_title
from bildtext.language.tokens import NerPrediction, TaggedSentence, Token, TokenSpan


def find_names(predictions: Sequence[tuple[TaggedSentence, NerPrediction]]) -> Iterable[Iterable[TokenSpan]]:
    """Return the names of each sentence: spaCy's entities, corrected by rules."""
    return (_correct_names(sentence, prediction.decode_names()) for sentence, prediction in predictions)


def retype_names(sentences: Sequence[TaggedSentence]) -> Sequence[TaggedSentence]:
    """Return an article's `sentences` with "PER" changed to "ORG" for names that it uses for an institution."""
    return _retype_inanimate_names(_retype_namesake_institutions(sentences))


def is_plausible_person(tokens: Sequence[Token]) -> bool:
    """Return True if the first and last of `tokens` have capitals, and the last is no abbreviation like "Corp."."""
    if not tokens or not tokens[0].is_capitalized or tokens[-1].text == tokens[-1].lower:
        return False
    last_word = tokens[-1].lower.rstrip(".")
    return len(tokens) > 1 if last_word in {"jr", "sr"} else last_word not in get_lexicon("en").abbreviations


def _correct_names(sentence: TaggedSentence, names: list[TokenSpan]) -> list[TokenSpan]:
    """Return spaCy's `names` after reclassifying each run of capitalized proper nouns."""
    for start, stop in _iter_capitalized_runs(sentence):
        overlapping = [name for name in names if name.start < stop and start < name.stop]
        is_contained = all(start - 1 <= name.start and name.stop <= stop + 1 for name in overlapping)
        if is_contained and (replacement := _reclassify_run(sentence, overlapping, start, stop)):
            names = [name for name in names if name not in overlapping or name.stop <= replacement.start] + [
                replacement
            ]
    return names


def _reclassify_run(
    sentence: TaggedSentence, overlapping: list[TokenSpan], run_start: int, stop: int
) -> TokenSpan | None:
    """Return a better name for `tokens[run_start:stop]` than spaCy's `overlapping` names, or None to keep those."""
    name_start = max(
        (index + 1 for index in range(run_start, stop - 1) if is_title(sentence[index].text, "en")), default=run_start
    )
    people = [name for name in overlapping if name.type == "PER" and name.stop > name_start]
    is_institution_word = [token.text in get_lexicon("en").organisations for token in sentence.tokens[name_start:stop]]
    if any(is_institution_word[1:]) or is_institution_word == [True]:  # "Jan Okel High School"
        return TokenSpan("ORG", run_start, stop) if people and stop - run_start > 1 else None
    if people:
        return (
            TokenSpan("PER", name_start, stop)
            if _is_truncated_person(sentence, overlapping, name_start, stop)
            else None
        )
    is_title_inside_name = any(name.start < name_start - 1 and name.stop > name_start for name in overlapping)
    return (
        TokenSpan("PER", name_start, stop)
        if not is_title_inside_name and _is_person_by_context(sentence, name_start, stop)
        else None
    )


def _iter_capitalized_runs(sentence: TaggedSentence) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) for each run of capitalized proper nouns, including hyphens and excluding calendar words."""
    start = None
    for index in range(len(sentence.tokens) + 1):
        token = sentence[index]
        is_hyphen = token.text == "-" and token.start == sentence[index - 1].end and sentence[index + 1].is_capitalized
        if (token.is_capitalized and token.word_class == "name" and token.text not in get_lexicon("en").calendar) or (
            is_hyphen and start is not None
        ):
            start = index if start is None else start
        elif start is not None:
            yield start, index
            start = None


def _is_truncated_person(sentence: TaggedSentence, overlapping: list[TokenSpan], start: int, stop: int) -> bool:
    """Return True if `tokens[start:stop]` is one person's name, of which spaCy labelled only a part."""
    is_title_case = all(
        token.text.istitle() and not is_title(token.text, "en") for token in sentence.tokens[start:stop]
    )
    if len(overlapping) != 1 or not 2 <= stop - start <= 3 or not is_title_case:
        return False
    return overlapping[0].start == start or stop - start == 2


def _is_person_by_context(sentence: TaggedSentence, start: int, stop: int) -> bool:
    """Return True if `tokens[start:stop]` is two or three words with a given name, or next to a role or "said"."""
    parts = [token for token in sentence.tokens[start:stop] if token.text != "-"]
    is_ordinary = all(not token.text[1:].isupper() and not find_role_word(token.text, "en") for token in parts)
    if not (2 <= len(parts) <= 3 and is_ordinary) or sentence[start - 1].word_class == "article":
        return False
    has_apposition = sentence[stop].text == "," and any(
        find_role_word(token.text, "en") for token in sentence.tokens[stop + 1 : stop + 3] if not token.is_capitalized
    )
    is_speaker = sentence[start - 1].text == "said" and sentence[start - 2].text == '"'
    has_given_name = (
        len(parts) == 2
        and bool(get_given_name_sex(parts[0].text))
        and sentence[start - 1].text not in {"in", "at", "on", "near"}
    )
    return (
        has_given_name
        or is_title(sentence[start - 1].text, "en")
        or is_speaker
        or (has_apposition and sentence[start - 1].word_class != "preposition")
    )


def _retype_namesake_institutions(sentences: Sequence[TaggedSentence]) -> Sequence[TaggedSentence]:
    """Change "PER" to "ORG" for English names that abbreviate an institution named after a person.

    After "Jan Okel High School", "Jan Okel" is the school, unless that name has a title or speaks somewhere.
    """
    lexicon, institutions, people = get_lexicon("en"), set(), set()
    for sentence in sentences:
        for name in sentence.names:
            parts = tuple(token.text for token in sentence.tokens[name.start : name.stop])
            if name.type != "PER" and any(part in lexicon.organisations for part in parts[2:]):
                institutions.add(parts[:2])
            elif _has_title_or_speaks(sentence, name):
                people.add(parts[-1])
    institutions = {parts for parts in institutions if parts[-1] not in people}

    def retype_name(sentence: TaggedSentence, name: TokenSpan) -> TokenSpan:
        parts = tuple(token.text for token in sentence.tokens[name.start : name.stop])
        return name._replace(type="ORG") if name.type == "PER" and parts in institutions else name

    return [
        replace(sentence, names=tuple(retype_name(sentence, name) for name in sentence.names)) for sentence in sentences
    ]


def _retype_inanimate_names(sentences: Sequence[TaggedSentence]) -> Sequence[TaggedSentence]:
    """Change "PER" to "ORG" for repeated English names that follow "the", "a", "at" or "in" at least once.

    A name that has a known given name or a title, or that speaks, is left unchanged.
    """
    mentions_by_last_word: defaultdict[str, list[tuple[TaggedSentence, TokenSpan]]] = defaultdict(list)
    for sentence in sentences:
        for name in sentence.names:
            if name.type == "PER":
                mentions_by_last_word[sentence[name.stop - 1].text].append((sentence, name))
    inanimate_names = {
        last_word
        for last_word, mentions in mentions_by_last_word.items()
        if len(mentions) > 1
        and len({name.stop - name.start for _, name in mentions}) == 1
        and any(sentence[name.start - 1].lower in ("the", "a", "at", "in") for sentence, name in mentions)
        and not any(
            _has_title_or_speaks(sentence, name) or get_given_name_sex(sentence[name.start].text)
            for sentence, name in mentions
        )
    }

    def retype_name(sentence: TaggedSentence, name: TokenSpan) -> TokenSpan:
        return (
            name._replace(type="ORG")
            if name.type == "PER" and sentence[name.stop - 1].text in inanimate_names
            else name
        )

    return [
        replace(sentence, names=tuple(retype_name(sentence, name) for name in sentence.names)) for sentence in sentences
    ]


def _has_title_or_speaks(sentence: TaggedSentence, name: TokenSpan) -> bool:
    """Return True if an English role word precedes `name`, or a verb such as "said" follows it."""
    return (
        bool(find_role_word(sentence[name.start - 1].text, "en"))
        or sentence[name.stop].text in get_lexicon("en").attribution
    )
