"""Extracts the description from an agency caption, and decides whether it describes the image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from bildtext.captions.facts.mentions import correct_names
from bildtext.captions.facts.parsing import MAX_SENTENCE_LENGTH, parse_sentence
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.schema.items import Article
from bildtext.schema.match import Match
from bildtext.schema.sourced_text import SourcedText, copy_span
from bildtext.wire.agency_caption.annotations import ALTERATION_PATTERN
from bildtext.wire.agency_caption.parts import CaptionParts, CaptionSentence
from bildtext.wire.agency_caption.sentences import find_position_marks

MAX_PARSED_SENTENCES = 12
"""Later sentences are kept verbatim, without parsing."""

_TYPOGRAPHY_FIXES = (
    (re.compile(r"(?<!\s)\s++(?=[,.;](?:\s|$)|\)|:\s)|(?<=\()\s++(?=\w)"), ""),
    (re.compile(r"(?<=\s)·(?=\w[^·\"]{1,200}·)"), "«"),
    (re.compile(r"(?<=\S)·(?!\w)"), "»"),
    (re.compile(r"(?<=[\w!?])«(?=[ .,]|$)(?![^»«]{0,400}»)(?<!»«)"), "»"),
    (re.compile(r"\s?\+{3,}$|\s\(\s?\)|(?<=[^.]\.)\s?\.$"), ""),
    (re.compile(r"\s{2,}|[^\S \xa0]"), " "),
    (re.compile(r"(?<=[a-zäöüß)],)(?=[^\W\d]{2})|(?<=[A-Z]{2},)(?=[lrM](?:-[lr])?\))|(?<=Bündnis)(?=90)"), " "),
)
_SENTENCE_END = re.compile(r"[.!?…][»\"“”]?$")
_STEM_LENGTH = 6


@dataclass(frozen=True, slots=True)
class Description:
    """The sentences of an agency caption that are about the photo rather than about the story."""

    sentences: tuple[ParsedSentence, ...] = ()
    describes_image: bool = False
    """False if the sentences only report news or give advice, and say nothing about the image."""
    context: SourcedText | None = None
    """The agency's first context sentence, if it can stand alone."""


def parse_description(
    guid: str, parts: CaptionParts, listed_names: Sequence[str], article_names: Sequence[str], language: Language
) -> Description:
    """Parse the description sentences in `parts`, correct their names and fix unambiguous punctuation.

    `guid` is the photo's. `listed_names` and `article_names` are the people of the photo and of the article.
    """
    description_texts, context_texts = partition_sentences(guid, parts, language)
    fixture_text = parts.fixture.line.text if parts.fixture else ""

    def parse_with_names(sourced_text: SourcedText) -> ParsedSentence:
        return correct_names(
            parse_sentence(sourced_text, language), listed_names, article_names, fixture_text, language.code
        )

    sentences = tuple(map(parse_with_names, description_texts[:MAX_PARSED_SENTENCES]))
    sentences = tuple(
        parse_with_names(sentence.sourced_text.apply_edits(edits))
        if (edits := language.find_punctuation_edits(sentence))
        else sentence
        for sentence in sentences
    )
    sentences += tuple(
        ParsedSentence(sourced_text, sourced_text.text, sourced_text.text)
        for sourced_text in description_texts[MAX_PARSED_SENTENCES:]
    )
    # A claim must not be separated from its attribution in the next sentence.
    is_attributed = len(context_texts) > 1 and language.sentence_patterns.attribution.match(context_texts[1].text)
    context = context_texts[0] if context_texts and not is_attributed and context_texts[0].text.endswith(".") else None
    return Description(sentences, any(is_descriptive(sentence, language) for sentence in sentences), context)


def partition_sentences(
    guid: str, parts: CaptionParts, language: Language
) -> tuple[list[SourcedText], list[SourcedText]]:
    """Split the sentences in `parts` into (description sentences, context sentences)."""
    description_texts: list[SourcedText] = []
    context_texts: list[SourcedText] = []
    for sentence in parts.sentences:
        sourced_text = build_sentence_text(guid, sentence)
        is_continuation = not context_texts and language.sentence_patterns.continuation.match(sourced_text.text)
        (description_texts if sentence.is_description or is_continuation else context_texts).append(sourced_text)
    return description_texts, context_texts


def build_sentence_text(guid: str, sentence: CaptionSentence) -> SourcedText:
    """Join the spans of `sentence`, fix spacing and quotation marks, capitalise it and add a full stop."""
    sourced_text = SourcedText()
    for span in sentence.spans:
        sourced_text += (" " if sourced_text and span.text[0] not in ",.;:!?)" else "") + copy_span(guid, span)
    return add_full_stop(fix_typography(sourced_text).capitalise_start())


def fix_typography(sourced_text: SourcedText) -> SourcedText:
    """Fix spacing, quotation marks and stray trailing characters. Text over `MAX_SENTENCE_LENGTH` is unchanged."""
    for pattern, replacement in _TYPOGRAPHY_FIXES if len(sourced_text) <= MAX_SENTENCE_LENGTH else ():
        sourced_text = sourced_text.replace_matches(pattern, replacement)
    return sourced_text


def add_full_stop(sourced_text: SourcedText) -> SourcedText:
    """Strip trailing separators, and append a full stop unless the text ends in terminal punctuation."""
    text = sourced_text.text.rstrip(" ,;:-–")
    return sourced_text[: len(text)] + ("" if not text or _SENTENCE_END.search(text) else ".")


def is_descriptive(sentence: ParsedSentence, language: Language) -> bool:
    """Return True if `sentence` describes the image, and False if it reports news or gives advice."""
    patterns, verb = language.sentence_patterns, sentence.verb
    if (
        any(find_position_marks(sentence.text, 0, len(sentence.text)))
        or patterns.visual.search(sentence.text)
        or ALTERATION_PATTERN.search(sentence.text)
    ):
        return True
    if sentence.masked_text.endswith(("?", "!")):
        return False
    main_clause = (
        sentence.masked_text[sentence.start :].partition(",")[0]
        if verb is None
        else sentence.masked_text[sentence.start : verb.end + 30]
    )
    if verb is None:
        return not patterns.news.match(main_clause)
    if patterns.reporting_verb.match(sentence.masked_text, verb.start) or patterns.news.search(main_clause):
        return False
    return not language.reports_news(sentence)


def is_written_for_article(
    parts: CaptionParts, description: Description, article: Article, match: Match | None, language: Language
) -> bool:
    """Return True if the agency caption was written for `article`, or at least on its subject.

    The evidence is the kind of `match`, a quoted headline, or shared nouns. A shared person is not evidence.
    """
    if match and match.kind in ("reference", "title"):
        return True
    if any(fuzz.token_sort_ratio(reference, article.headline) >= 75 for reference in parts.references):
        return True
    nouns = {
        token.lower[:_STEM_LENGTH]
        for sentence in description.sentences
        for token in sentence.tokens
        if token.word_class == "noun"
        and len(token.text) > 3
        and not any(name.start <= token.start < name.end for name in sentence.names)
    }
    opening = f"{article.headline} {article.teaser} {article.body[:600]}".lower()
    return sum(noun in opening for noun in nouns if noun not in get_markers(language.code).common_noun_stems) >= (
        2 if parts.references else 1
    )
