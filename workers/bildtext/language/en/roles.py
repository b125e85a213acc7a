"""Recognises English role words and the titles before a name."""

from bildtext.language.interface import Role, RoleWord
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import MAX_ROLE_TOKENS, find_role_word, omits_tenure_qualifier
from bildtext.language.tokens import TaggedSentence


def parse_role_word(text: str) -> RoleWord | None:
    """Return the lemma and form of the single word `text` if it names an office or a profession, else None."""
    lexicon, word = get_lexicon("en"), text.lower()
    return RoleWord(word, True, word in lexicon.female) if word in lexicon.roles else None


def find_title(sentence: TaggedSentence, last_index: int) -> Role | None:
    """Return the English title that ends at `last_index`, with its modifiers, or None.

    Examples: "former Gov. Jan Okel", "Ward 6 Councilwoman Ria Sand", "Secretary of State Jan Okel".
    """
    lexicon, head_index = get_lexicon("en"), last_index
    if sentence[head_index].lower == "elect" and sentence[head_index - 1].text == "-":
        head_index -= 2
    elif not find_role_word(sentence[head_index].text, "en"):
        head_index = next(
            (last_index - distance for distance in (2, 3) if sentence[last_index - distance + 1].text == "of"), -1
        )
        if not (
            sentence[head_index].is_capitalized and sentence[last_index].is_capitalized
        ) or sentence.is_in_person_name(last_index):
            return None
    role_word = find_role_word(sentence[head_index].text, "en")
    if not role_word or (
        sentence[head_index].word_class not in {"noun", "name"} and not sentence[head_index].is_capitalized
    ):
        return None
    start = head_index
    while last_index - start < MAX_ROLE_TOKENS and _is_title_modifier(sentence, start - 1):
        start -= 1
    while not sentence[start].text[0].isalnum() or sentence[start].text in lexicon.omissible_qualifiers:
        start += 1
    is_truncated = _is_title_modifier(sentence, start - 1) and last_index - start >= MAX_ROLE_TOKENS
    if start > head_index or is_truncated or omits_tenure_qualifier(sentence, start, "en"):
        return None
    stop = last_index + 1 + (sentence[last_index + 1].text == ".")
    is_uncertain = any(
        token.text in lexicon.dated_qualifiers
        or (
            token.word_class in {"adjective", "verb"}
            and not token.is_capitalized
            and token.text not in lexicon.qualifiers
        )
        for token in sentence.tokens[start:head_index]
    )
    # In "later in the week Mayor Okel" the first nouns belong to the phrase before.
    follows_phrase = (
        sentence[start - 1].word_class in {"article", "possessive"} and sentence[start - 2].word_class == "preposition"
    )
    is_uncertain = is_uncertain or (
        follows_phrase
        and start < head_index
        and not sentence[start].is_capitalized
        and sentence[start].word_class == "noun"
    )
    is_vague = start == last_index and role_word.lemma in lexicon.vague_roles
    is_fragment = (
        sentence[start - 1].text in {"and", "&", "of", "for"}
        and sentence[start - 2].is_capitalized
        and start < head_index
    )
    is_fragment = is_fragment and not sentence.is_in_person_name(start - 2)
    return Role(sentence.get_span(start, stop), role_word, before_name=not (is_uncertain or is_vague or is_fragment))


def _is_title_modifier(sentence: TaggedSentence, index: int) -> bool:
    """Return True if the token at `index` can be part of an English title before its role word."""
    lexicon, token = get_lexicon("en"), sentence[index]
    if sentence.is_in_person_name(index) or token.text in lexicon.calendar or token.text in lexicon.relative_time:
        return False
    if token.text in {"-", "'s", "'", "/", "."}:
        return token.start == sentence[index - 1].end and index > 0 and _is_title_modifier(sentence, index - 1)
    if token.text == "of":
        return sentence[index - 1].text in {"University", "City", "Department", "Board", "Chamber", "Bank", "Museum"}
    if token.word_class == "number":
        return sentence[index - 1].word_class == "name" and sentence[index - 1].text not in lexicon.calendar
    is_participle = token.tag == "VBN" and sentence[index - 1].word_class not in {
        "finite",
        "verb",
        "name",
        "noun",
        "adverb",
    }
    is_qualifier = token.text in lexicon.qualifiers or token.text in lexicon.dated_qualifiers
    return token.word_class in {"name", "adjective"} or token.tag == "NN" or is_participle or is_qualifier
