"""Finds German names with the trained model, corrects them by rules, and removes their inflection."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from bildtext.language.de.entities.name_model import load_name_model
from bildtext.language.de.gazetteer import get_known_entity_type
from bildtext.language.gazetteer import get_given_name_sex, is_country
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import find_role_word
from bildtext.language.tokens import NerPrediction, TaggedSentence, TokenSpan


def find_names(predictions: Sequence[tuple[TaggedSentence, NerPrediction]]) -> Iterable[Iterable[TokenSpan]]:
    """Return the names of each sentence: the model's predictions, corrected by rules."""
    sentences = [sentence for sentence, _ in predictions]
    return map(_correct_names, sentences, load_name_model().predict_names(predictions), strict=True)


def is_unmarked_genitive(sentence: TaggedSentence, name: TokenSpan, known_names: Collection[tuple[str, str]]) -> bool:
    """Return True if `name` ends in a genitive "s", as "Okels" does.

    `known_names` holds the type and case-folded text of every name in the article.
    """
    name_text = sentence.get_span(name.start, name.stop).text
    last_token, following = sentence[name.stop - 1], sentence[name.stop]
    if not re.search(r"[^\W\dsA-Z]s$", name_text):
        return False
    stem = " ".join(name_text[:-1].casefold().split())
    precedes_noun = following.word_class in {"noun", "adjective"}
    if name.type == "PER":
        title = find_role_word(sentence[name.start - 1].text, "de")
        is_tagged_genitive = "Case=Gen" in last_token.morph and not (title and not title.is_nominative)
        is_stem_known = ("PER", stem) in known_names or (" " in stem and ("PER", stem.split()[-1]) in known_names)
        is_stem_known = is_stem_known or (
            " " not in stem
            and any(entity_type == "PER" and text.endswith(f" {stem}") for entity_type, text in known_names)
        )
        # "Peters" beside "Jan Peters" is his name, even in an article that also has a Tim Peter.
        is_full_surname = " " not in stem and any(
            entity_type == "PER" and text.endswith(f" {stem}s") for entity_type, text in known_names
        )
        is_next_to_noun = precedes_noun or sentence[name.start - 1].word_class == "noun"
        return (is_stem_known and (not is_full_surname or is_tagged_genitive)) or (
            is_tagged_genitive and is_next_to_noun
        )
    return (name.type, stem) in known_names or is_country(name_text[:-1], "de")


def strip_inflection(word: str) -> str:
    """Return the case-folded `word` without its case ending: "deutsch" for "deutschen"."""
    return re.sub(r"(?<=...)e[mnrs]?$", "", word)


def _correct_names(sentence: TaggedSentence, names: list[TokenSpan]) -> Iterator[TokenSpan]:
    """Yield the model's `names` with corrected types and boundaries, then the people and clubs that it missed."""
    covered_indexes = {index for name in names for index in range(name.start, name.stop)}
    for name in names:
        first_word = sentence[name.start].text
        if name.type != "PER":
            yield name._replace(type="PER") if _is_name_in_apposition(sentence, name) else name
        elif (
            name.stop - name.start > 2 and first_word.endswith("s") and get_known_entity_type(first_word[:-1])
        ):  # "Ulms Tim Roske"
            yield TokenSpan(
                "ORG" if get_known_entity_type(first_word[:-1]) == "ORG" else "LOC", name.start, name.start + 1
            )
            yield name._replace(start=name.start + 1)
        else:
            yield _extend_with_particles(sentence, _truncate_at_verb(sentence, name), covered_indexes)
    for index, token in enumerate(sentence.tokens):
        if not token.is_capitalized:
            continue
        if not covered_indexes & {index, index + 1} and _is_missed_person(sentence, index):
            covered_indexes |= {index, index + 1}
            yield TokenSpan("PER", index, index + 2)
        # A shortened name marks a story as sensitive, so none may be missed.
        if (
            _is_initial(token.text)
            and sentence[index - 1].word_class == "name"
            and not covered_indexes & {index - 1, index, index + 1}
        ):
            yield TokenSpan("PER", index - 1, index + 1)
        elif (
            token.text.isupper()
            and token.text in get_lexicon("de").clubs
            and sentence[index + 1].is_capitalized
            and not covered_indexes & {index, index + 1}
        ):
            yield TokenSpan("ORG", index, index + 2)


def _is_name_in_apposition(sentence: TaggedSentence, name: TokenSpan) -> bool:
    """Return True if `name` is a given name and a surname between commas after a title: "die Chefin, Ria Sand,"."""
    is_between_commas = sentence[name.start - 1].text == sentence[name.stop].text == "," and name.stop - name.start == 2
    follows_title = any(
        find_role_word(token.text, "de") for token in sentence.tokens[max(0, name.start - 7) : name.start]
    )
    return is_between_commas and follows_title and bool(get_given_name_sex(sentence[name.start].text))


def _is_missed_person(sentence: TaggedSentence, index: int) -> bool:
    """Return True if the two proper nouns at `index` are a person's name.

    They must start with a known given name, or stand between a known genitive and a verb: "Ulms Tjark Tel jubelt".
    """
    previous, given, surname, following = sentence[index - 1], sentence[index], sentence[index + 1], sentence[index + 2]
    if not (
        given.word_class == surname.word_class == "name" and surname.text.istitle() and following.word_class != "name"
    ):
        return False
    follows_known_genitive = (
        previous.text.endswith("s")
        and bool(get_known_entity_type(previous.text[:-1]))
        and following.word_class == "finite"
    )
    return follows_known_genitive or (
        bool(get_given_name_sex(given.text)) and previous.word_class not in {"article", "adjective", "preposition"}
    )


def _truncate_at_verb(sentence: TaggedSentence, name: TokenSpan) -> TokenSpan:
    """End `name` before its first lower-case word that is no particle: "Ria Sand küsst Tess" becomes "Ria Sand"."""
    lowercase_indexes = (index for index in range(name.start + 1, name.stop) if sentence[index].text.islower())
    verb_indexes = (
        index
        for index in lowercase_indexes
        if sentence[index].text not in get_lexicon("de").particles and len(sentence[index].text) > 3
    )
    return name._replace(stop=next(verb_indexes, name.stop))


def _extend_with_particles(sentence: TaggedSentence, name: TokenSpan, covered_indexes: set[int]) -> TokenSpan:
    """Extend `name` by a preceding particle ("von der Aue") or a following initial ("Jian G.").

    The training data has too few of these for the model to learn.
    """
    start, stop = name.start, name.stop
    if sentence[start - 1].text == "der" and sentence[start - 2].text in {"von", "van"} and stop - start == 1:
        start -= 2 * bool(find_role_word(sentence[start - 3].text, "de") or sentence[start - 2].text == "van")
    elif sentence[start - 1].text in {"van", "de"} and start - 1 not in covered_indexes:
        start -= 1
    return TokenSpan("PER", start, stop + (_is_initial(sentence[stop].text) and stop not in covered_indexes))


def _is_initial(text: str) -> bool:
    """Return True if `text` is one capital letter and a period."""
    return len(text) == 2 and text[0].isupper() and text[1] == "."
