"""Assembles the English rules. The tags are those of the Penn Treebank."""

import re

from bildtext.language.en import caption_rules, events, names, roles
from bildtext.language.interface import Language

LANGUAGE = Language(
    code="en",
    tags_by_word_class={
        "name": "NNP NNPS",
        "noun": "NN NNS",
        "adjective": "JJ JJR JJS",
        "article": "DT",
        "possessive": "PRP$",
        "preposition": "IN TO",
        "finite": "VBD VBP VBZ MD",
        "verb": "VB VBG VBN",
        "adverb": "RB",
        "number": "CD",
        "conjunction": "CC",
    },
    content_word=re.compile(r"[^\W\d_]{4,}"),
    find_names=names.find_names,
    find_role_word=roles.parse_role_word,
    find_title=roles.find_title,
    is_event_modifier=events.is_event_modifier,
    find_event_end=events.find_event_end,
    phrases=caption_rules.PHRASES,
    person_patterns=caption_rules.PERSON_PATTERNS,
    sentence_patterns=caption_rules.SENTENCE_PATTERNS,
    strips_article_from_names=True,
    is_plausible_person=names.is_plausible_person,
    retype_names=names.retype_names,
    has_open_compounds=True,
    has_period_after_honorific=True,
    subject_pronouns=("he", "she", "it", "they"),
    build_location_phrase=caption_rules.build_location_phrase,
)
