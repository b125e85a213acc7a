"""Adds the location and the event or fixture to a sentence, where its grammar allows it."""

import re

from bildtext.captions.facts.locations import PhotoLocation
from bildtext.captions.generation.length_limit import RemovalPriority, Statement
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.schema.sourced_text import Edit, SourcedText, join_texts


def add_setting(
    sentence: ParsedSentence,
    occasion: SourcedText | None,
    location: PhotoLocation | None,
    language: Language,
    *,
    is_game: bool,
    verb_added: bool = False,
) -> list[Statement]:
    """Return `sentence` with `occasion` and `location` inserted, or followed by a sentence that states them.

    `occasion` is a complete phrase such as "bei der Verleihung" or, if `is_game`, the two teams. `verb_added` means
    that the caller adds a verb to a verbless `sentence`.
    """
    statement = Statement(sentence.sourced_text)
    location_phrase = location.build_phrase(language) if location else None
    location_statements = build_location_sentence(location, language) if location and location_phrase is None else []
    game_match = language.sentence_patterns.game.search(sentence.masked_text) if is_game and occasion else None
    if game_match and occasion:
        edit = Edit(game_match.end(), game_match.end(), " " + join_texts([occasion, location_phrase or ""]))
    else:
        occasion = language.phrases.at_game + occasion if is_game and occasion else occasion
        setting = join_texts([occasion or "", location_phrase or ""])
        if not setting:
            return [statement, *location_statements]
        insertion_point = _find_insertion_point(sentence, language, occasion is not None, verb_added)
        # Avoid repeating a word, as in "bedrängt in Kiel Kiels Torwart".
        if insertion_point is None or sentence.text.startswith(" " + setting.text.split()[-1], insertion_point[0]):
            return [
                statement,
                Statement(language.phrases.taken_sentence + setting + ".", RemovalPriority.SETTING),
                *location_statements,
            ]
        edit = Edit(insertion_point[0], insertion_point[0], insertion_point[1] + setting)
    statement.additions.append((RemovalPriority.SETTING, edit))
    return [statement, *location_statements]


def build_location_sentence(location: PhotoLocation, language: Language) -> list[Statement]:
    """Return a statement such as "Die Aufnahme entstand in Kiel."; the list is empty if `location` has no name."""
    if location_phrase := location.build_phrase(language):
        return [Statement(language.phrases.taken_sentence + location_phrase + ".", RemovalPriority.SETTING)]
    return (
        [Statement(language.phrases.location + location.name + ".", RemovalPriority.SETTING)] if location.name else []
    )


def _find_insertion_point(
    sentence: ParsedSentence, language: Language, has_occasion: bool, verb_added: bool
) -> tuple[int, str] | None:
    """Return (offset, separator) for inserting a location phrase into `sentence`, or None if no position is safe."""
    if (
        not sentence.tokens
        or not sentence.text.endswith(".")
        or language.person_patterns.shows.search(sentence.masked_text)
    ):
        return None
    if sentence.verb and (
        " - " in sentence.masked_text
        or sentence.tokens[0].tag == "KOUS"
        or get_markers(language.code).negation.search(sentence.masked_text, sentence.verb.end)
    ):
        return None  # The location would read as part of the claim or the negation.
    if sentence.verb is None:
        if sentence.subordinate_tokens or sentence.start:
            return None
        if not has_occasion and sentence.masked_text.endswith(get_markers(language.code).location_nouns):
            return None
        last_part = sentence.masked_text[: sentence.end].rpartition(", ")[2]
        attaches_directly = language.phrases.taken.strip(
            ", "
        ) in last_part or language.sentence_patterns.occasion.search(last_part)
        is_bare_name = (
            has_occasion and "," not in sentence.masked_text and any(name.type == "PER" for name in sentence.names)
        )
        return sentence.end, " " if attaches_directly or is_bare_name or verb_added else language.phrases.taken
    if any(
        likeness.end() == sentence.verb.end + 1
        for likeness in language.person_patterns.likeness.finditer(sentence.masked_text)
    ):
        return None
    if not language.verb_second:
        is_simple = not sentence.subordinate_tokens and not re.search(
            r"[,;:]", sentence.masked_text[sentence.verb.end :]
        )
        return (sentence.end, " ") if is_simple else None
    if time_phrase := language.sentence_patterns.time_phrase.match(sentence.masked_text, sentence.adverbial_offset):
        return time_phrase.end(), " "
    # "startet in Köln Hessen" runs two names together, and in "Gut besucht ist" the tagger has the wrong verb.
    following_tokens = sentence.get_tokens(sentence.adverbial_offset, sentence.end)[:1]
    if following_tokens and (
        following_tokens[0].text in get_markers(language.code).copulas
        or (sentence.is_inverted and following_tokens[0].word_class == "name")
    ):
        return None
    # "In der Pause trinkt in Kiel Ria Sand Tee" is grammatical, but not idiomatic.
    has_named_subject = any(name.type == "PER" and name.start > sentence.verb.start for name in sentence.names)
    return None if sentence.is_inverted and has_named_subject else (sentence.adverbial_offset, " ")
