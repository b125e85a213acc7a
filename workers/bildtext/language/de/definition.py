"""Assembles the German rules. The tags are those of STTS."""

import re
from functools import partial

from bildtext.language.de import agreement, caption_rules, locations, news_filter, teaser_filter
from bildtext.language.de.entities import events, names, roles
from bildtext.language.de.proofreading import checks, punctuation, spelling
from bildtext.language.interface import Language

LANGUAGE = Language(
    code="de",
    tags_by_word_class={
        "name": "NE NNE",
        "noun": "NN",
        "adjective": "ADJA",
        "article": "ART",
        "possessive": "PPOSAT",
        "preposition": "APPR APPRART",
        "finite": "VVFIN VAFIN VMFIN",
        "verb": "VVINF VVPP VVIZU VVIMP VAINF VAPP VMINF",
        "adverb": "ADV ADJD",
        "number": "CARD",
        "conjunction": "KON",
    },
    content_word=re.compile(r"[A-ZÄÖÜ][^\W\d_]{2,}"),
    find_names=names.find_names,
    find_role_word=roles.parse_role_word,
    find_title=roles.find_title,
    is_event_modifier=events.is_event_modifier,
    find_event_end=events.find_event_end,
    phrases=caption_rules.PHRASES,
    person_patterns=caption_rules.PERSON_PATTERNS,
    sentence_patterns=caption_rules.SENTENCE_PATTERNS,
    reads_ner_states=True,
    genitive_suffix="s",
    genitive_characters="sßxz'’",
    is_unmarked_genitive=names.is_unmarked_genitive,
    strip_inflection=names.strip_inflection,
    has_apposition_endings=roles.has_apposition_endings,
    is_male_role=roles.is_male_role,
    is_factual_report=teaser_filter.is_factual_report,
    has_agreement_error=agreement.has_agreement_error,
    verb_second=True,
    build_location_phrase=locations.build_location_phrase,
    event_prepositions=caption_rules.EVENT_PREPOSITIONS,
    reports_news=news_filter.reports_news,
    lacks_visual_cue=news_filter.lacks_visual_cue,
    find_punctuation_edits=punctuation.find_punctuation_edits,
    proofread_sentence=checks.proofread_sentence,
    is_misspelt_word=checks.is_misspelt_word,
    is_misspelt_location=partial(spelling.lacks_umlaut, language="de"),
)
