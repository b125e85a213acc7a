"""Analyses articles and parses short texts. Each language's spaCy model is loaded on first use."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched

from bildtext.context import sensitivity
from bildtext.context.batch_cache import BatchCache
from bildtext.context.entities.coreference import Occurrence
from bildtext.context.entities.extraction import build_entity, find_entities
from bildtext.context.entities.tagging import tag_paragraphs
from bildtext.context.media_topics import classify_topics, is_sensitive_topic
from bildtext.context.selector.features import add_person_features
from bildtext.context.sentences.paragraphs import extract_paragraphs
from bildtext.context.sentences.passages import build_passage_texts, find_passage_starts
from bildtext.context.sentences.standalone_filter import has_relative_time, iter_rejection_reasons
from bildtext.language.lexicon import get_lexicon, get_markers
from bildtext.language.person_names import PersonName
from bildtext.language.registry import REGISTRY
from bildtext.language.tokens import TaggedSentence, Token
from bildtext.schema.analysis import Analysis, ArticleEntity, Sentence
from bildtext.schema.items import Article
from bildtext.schema.span import Span

MAX_TEXT_CHARACTERS = 4_000
SENTENCES_PER_PASSAGE = 4

_ARTICLES_PER_BATCH = 16
"""This many articles of the maximum length fit into `_tagging_cache`."""


@dataclass(frozen=True, slots=True)
class ParsedText:
    """The tokens, with dependencies, and the entities of a short text."""

    tokens: tuple[Token, ...] = ()
    entities: tuple[ArticleEntity, ...] = ()
    """Their spans have the field name "text"."""


def analyse_articles(articles: Sequence[Article]) -> list[Analysis]:
    """Return the topics, entities, context sentences and sensitivity flags of each article.

    An article without text, or in an unsupported language, gets only the agency's topics. Blocks like
    `acquire_pipeline`.
    """
    analyses = []
    for batch in batched(articles, _ARTICLES_PER_BATCH, strict=False):
        paragraphs = [extract_paragraphs(article) if article.language in REGISTRY else [] for article in batch]
        _prefetch_tags(batch, paragraphs)
        analyses += list(map(_analyse_article, batch, paragraphs, strict=True))
    return analyses


def parse_text(text: str, language: str) -> ParsedText:
    """Return the tokens and entities of a short text, such as a caption. See `parse_texts`."""
    return parse_texts([text], language)[0]


def parse_texts(texts: Sequence[str], language: str) -> list[ParsedText]:
    """Return the tokens and entities of each short text, from its first `MAX_TEXT_CHARACTERS` characters.

    A batch is faster than single calls, and recent results are cached. An unsupported `language` gives empty results.
    Blocks like `acquire_pipeline`.
    """
    if language not in REGISTRY:
        return [ParsedText()] * len(texts)
    return _parse_cache([text[:MAX_TEXT_CHARACTERS] for text in texts], language)


def _tag_texts(texts: Sequence[str], language: str, *, parse: bool = False) -> list[list[TaggedSentence]]:
    """Return the tagged sentences of each of `texts`, which must be distinct."""
    sentences_by_paragraph: dict[Span, list[TaggedSentence]] = {Span(text, "text", 0): [] for text in texts}
    for sentence in tag_paragraphs(list(sentences_by_paragraph), language, parse=parse):
        sentences_by_paragraph[sentence.paragraph].append(sentence)
    return list(sentences_by_paragraph.values())


def _parse_uncached_texts(texts: Sequence[str], language: str) -> list[ParsedText]:
    """Parse distinct `texts` in one batch, bypassing the cache."""
    return [_build_parsed_text(sentences, language) for sentences in _tag_texts(texts, language, parse=True)]


_parse_cache = BatchCache(_parse_uncached_texts, 150_000)
_tagging_cache = BatchCache(_tag_texts, 300_000)
"""Keyed by paragraph, because a new version of an article repeats most paragraphs of the previous one."""


def _prefetch_tags(articles: Sequence[Article], paragraphs: Sequence[Sequence[Span]]) -> None:
    """Fill `_tagging_cache` with the `paragraphs` of all `articles`, in one spaCy batch per language."""
    for language in REGISTRY:
        pairs = zip(articles, paragraphs, strict=True)
        _tagging_cache(
            [span.text for article, spans in pairs if article.language == language for span in spans], language
        )


def _tag_paragraphs_cached(paragraphs: Sequence[Span], language: str) -> list[TaggedSentence]:
    """Return the tagged sentences of `paragraphs`, reusing cached results for paragraphs with the same text."""
    tagged = _tagging_cache([paragraph.text for paragraph in paragraphs], language)
    return [
        replace(sentence, paragraph=paragraph)
        for paragraph, sentences in zip(paragraphs, tagged, strict=True)
        for sentence in sentences
    ]


def _build_parsed_text(sentences: Sequence[TaggedSentence], language: str) -> ParsedText:
    """Collect the tokens and entities of the `sentences` of one text."""
    entities = tuple(build_entity(occurrences, language) for occurrences in find_entities(sentences, language))
    return ParsedText(tuple(token for sentence in sentences for token in sentence.tokens), entities)


def _analyse_article(article: Article, paragraphs: Sequence[Span]) -> Analysis:
    """Analyse `article`, given its already extracted `paragraphs`."""
    language = article.language or ""
    has_sensitive_topic = any(map(is_sensitive_topic, article.topics))
    sentences = _tag_paragraphs_cached(paragraphs, language) if paragraphs else []
    if not sentences:
        return Analysis(topics=article.topics, sensitive=has_sensitive_topic)
    groups = [
        group for group in find_entities(sentences, language, article.persons) if not _is_credited(group, article)
    ]
    headline = " ".join(sentence.get_span().text for sentence in sentences if sentence.paragraph.field == "headline")
    prose = [sentence for sentence in sentences if sentence.paragraph.field != "headline"]
    passage_starts = find_passage_starts(prose)
    entities = add_person_features(
        [build_entity(group, language) for group in groups], groups, prose, passage_starts, language
    )

    lead_length = sum(sentence.paragraph.field == "teaser" for sentence in prose) + 2
    opening = "\n ".join(
        [headline, *(sentence.get_span().text for sentence in prose[:lead_length]), *article.keywords[:20]]
    )
    remainder = "\n ".join(sentence.get_span().text for sentence in prose[lead_length:])
    harms = sensitivity.detect_harms(opening, remainder, language)
    accuses_uniformed = sensitivity.accuses_uniformed(opening, language)
    accuses_crowd = sensitivity.accuses_crowd(opening, language)
    is_sensitive = (
        has_sensitive_topic
        or bool(harms)
        or accuses_uniformed
        or accuses_crowd
        or any(entity.shortened for entity in entities)
    )
    return Analysis(
        topics=article.topics or classify_topics(f"{opening} {remainder}", harms, language),
        passages=build_passage_texts(headline, prose, passage_starts),
        entities=tuple(entities),
        sentences=_select_sentences(article, prose, passage_starts, entities, headline),
        sensitive=is_sensitive,
        accuses_uniformed=accuses_uniformed or (is_sensitive and sensitivity.accuses_uniformed(remainder, language)),
        accuses_crowd=accuses_crowd or (is_sensitive and sensitivity.accuses_crowd(remainder, language)),
    )


def _is_credited(group: Sequence[Occurrence], article: Article) -> bool:
    """Return True if the name in `group` is "dpa" or a person in `article.credit`."""
    name = group[0].span.text
    return name == "dpa" or (bool(PersonName.from_text(name).given) and name in article.credit)


def _is_opinion_piece(article: Article, language: str) -> bool:
    """Return True if the headline or keywords mark `article` as commentary or a press review.

    Under a photo, a columnist's sentence would read as the agency's statement of fact.
    """
    kicker = re.match(r"[^:]{1,40}(?=:)", article.headline)
    labels = [*(kicker[0].split() if kicker else ()), *article.keywords]
    return any(label in get_lexicon(language).opinion for label in labels) or bool(
        get_markers(language).press_review.match(article.headline)
    )


def _select_sentences(
    article: Article,
    prose: Sequence[TaggedSentence],
    passage_starts: Sequence[int],
    entities: Sequence[ArticleEntity],
    headline: str,
) -> tuple[Sentence, ...]:
    """Return the sentences of `prose` that are candidates for a caption's context.

    Of those that can stand alone, these are the first `SENTENCES_PER_PASSAGE` of each passage and the first that names
    each person. An opinion piece has none.
    """
    language = article.language or ""
    if _is_opinion_piece(article, language):
        return ()
    rejection_reasons = iter_rejection_reasons(prose, language, has_dateline=bool(article.dateline))
    selected: list[Sentence] = []
    seen_texts, covered_people, count_by_passage = {headline.rstrip(".")}, set[int](), Counter[int]()
    for position, (sentence, rejection_reason) in enumerate(zip(prose, rejection_reasons, strict=True)):
        span = sentence.get_span()
        if rejection_reason or span.text.rstrip(".") in seen_texts:
            continue
        seen_texts.add(span.text.rstrip("."))
        passage = bisect_right(passage_starts, position)
        entity_indexes = tuple(
            index
            for index, entity in enumerate(entities)
            if any(field == span.field and span.start <= start < span.end for field, start, _ in entity.mentions)
        )
        people = {index for index in entity_indexes if entities[index].type == "PER"}
        if count_by_passage[passage] < SENTENCES_PER_PASSAGE or people - covered_people:
            is_time_relative = has_relative_time(sentence, language)
            selected.append(
                Sentence(
                    span=span,
                    position=position,
                    passage=passage,
                    entities=entity_indexes,
                    relative_time=is_time_relative,
                )
            )
            covered_people |= people
            count_by_passage[passage] += 1
    return tuple(selected)
