"""Lists the entities that a record's texts use, each with its source."""

from collections.abc import Iterable, Iterator, Sequence

from bildtext.captions.facts.dates import build_date_entity, parse_date
from bildtext.captions.facts.extraction import Facts
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.schema.analysis import Story
from bildtext.schema.record import Entity, Source
from bildtext.schema.sourced_text import Segment, SourcedText, copy_span
from bildtext.schema.span import Span


def list_entities(
    facts: Facts, texts: Sequence[SourcedText], sentences: Sequence[ParsedSentence]
) -> tuple[Entity, ...]:
    """Return the pictured people, the photo's date and every entity copied into `texts`, without duplicates.

    `sentences` are the agency sentences from which `texts` may copy.
    """
    used_segments = list({segment for text in texts for segment in text.segments if segment.source})
    pictured_entities = [
        _build_entity(person.name if person.protected_name is None else person.protected_name, "PER", pictured=True)
        for person in facts.people.pictured
    ]
    other_entities = (
        entity
        for entity in (*_iter_photo_entities(facts, sentences), *iter_article_entities(facts.story))
        if entity and _is_used(entity.source, used_segments) and not _is_pictured(entity, facts)
    )
    date_entities = (
        build_date_entity(SourcedText((segment,)), match.span(), parse_date(match, facts.language))
        for text in texts
        for segment in text.segments
        for match in facts.language.sentence_patterns.day.finditer(segment.text)
    )
    return _deduplicate_entities([*pictured_entities, facts.date.entity, *other_entities, *date_entities])


def _iter_photo_entities(facts: Facts, sentences: Sequence[ParsedSentence]) -> Iterator[Entity | None]:
    """Yield candidate entities from the photo's location, fixture and headline and from `sentences`."""
    guid, location, fixture = facts.photo.guid, facts.location, facts.parts.fixture
    yield from (_build_entity(name, "LOC") for name in (location.city, location.area, location.country) if name)
    if fixture:
        yield from (_build_entity(copy_span(guid, team), "ORG") for team in (fixture.home, fixture.away) if team)
        yield _build_entity(copy_span(guid, fixture.line), "EVENT")
    yield _build_entity(copy_span(guid, Span(facts.photo.headline, "headline", 0)), "EVENT")
    for sentence in sentences:
        for name in sentence.names:
            is_plausible = name.type in ("PER", "EVENT") or sentence.is_enclosed(name.start) or name.text.isupper()
            if is_plausible or sentence.is_proper_name(name):
                yield _build_entity(sentence.sourced_text[name.start : name.end], name.type)
            if name.entity and (role := name.entity.role):
                yield _build_entity(sentence.sourced_text[role.start : role.end], "TITLE")


def iter_article_entities(story: Story | None) -> Iterator[Entity]:
    """Yield an entity for each name, mention, role and party in the article; nothing if `story` is None."""
    if story is None:
        return
    article = story.article
    for entity in story.analysis.entities:
        for field, start, end in dict.fromkeys(
            [(entity.name.field, entity.name.start, entity.name.end), *entity.mentions]
        ):
            yield Entity(
                getattr(article, field)[start:end], entity.type, False, Source(article.guid, field, start, end)
            )
        for span, entity_type in ((entity.role, "TITLE"), (entity.party, "ORG")):
            if span:
                yield Entity(span.text, entity_type, False, Source(article.guid, span.field, span.start, span.end))


def _build_entity(sourced_text: SourcedText, entity_type: str, *, pictured: bool = False) -> Entity | None:
    """Return an entity for the longest copied segment of `sourced_text`, or None if nothing is copied.

    A name has several segments if a marker or a corrected space interrupts it.
    """
    segment = max(
        (segment for segment in sourced_text.segments if segment.source),
        key=lambda segment: len(segment.text),
        default=None,
    )
    if segment is None or segment.source is None or not segment.text:
        return None
    return Entity(segment.text, entity_type, pictured, segment.source)


def _is_used(source: Source, segments: Sequence[Segment]) -> bool:
    """Return True if one of `segments` copies the text at `source`."""
    # A segment may lack its first letter, which capitalisation replaced.
    return any(
        (used_source.guid, used_source.field, used_source.part) == (source.guid, source.field, source.part)
        and used_source.start - 1 <= source.start
        and source.end <= used_source.end
        for segment in segments
        if (used_source := segment.source)
    )


def _is_pictured(entity: Entity, facts: Facts) -> bool:
    return entity.type == "PER" and facts.people.find_pictured_person(entity.text) is not None


def _deduplicate_entities(entities: Iterable[Entity | None]) -> tuple[Entity, ...]:
    """Return the first entity for each distinct text, skipping None."""
    entities_by_text: dict[str, Entity] = {}
    for entity in filter(None, entities):
        entities_by_text.setdefault(entity.text, entity)
    return tuple(entities_by_text.values())
