"""Finds the boundaries of a German event's name."""

from bildtext.language.tokens import TaggedSentence


def is_event_modifier(sentence: TaggedSentence, index: int) -> bool:
    """Return True if the token at `index` can be part of an event's name before its head word."""
    token = sentence[index]
    return token.word_class == "adjective" and (token.text[0].isdigit() or (token.is_capitalized and index > 0))


def find_event_end(sentence: TaggedSentence, index: int) -> int:
    """Return the index after the German genitive phrase that starts at `index`, or `index` if there is none.

    The phrase must itself be a name: "des Deutschen Filmpreises", but not "des Preises".
    """
    if sentence[index].text not in {"des", "der"}:
        return index
    noun_index = index + 1
    while sentence[noun_index].word_class == "adjective":
        noun_index += 1
    name = sentence.find_name_at(noun_index)
    is_proper_name = (
        name
        or "-" in sentence[noun_index].text
        or any(token.is_capitalized for token in sentence.tokens[index + 1 : noun_index])
    )
    is_genitive = sentence[index].text == "des" or "Case=Gen" in sentence[index].morph
    if (
        not (is_proper_name and is_genitive and sentence[noun_index].is_capitalized)
        or sentence[noun_index].text.endswith("-")
        or sentence.is_in_person_name(noun_index)
        or sentence.is_in_person_name(noun_index + 1)
    ):
        return index
    return name.stop if name else noun_index + 1
