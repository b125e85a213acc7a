"""Extracts language-independent text features that predict which of an article's people a photo shows."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bildtext.context.entities.coreference import Occurrence
from bildtext.context.sentences.passages import MAX_PASSAGES
from bildtext.language.gazetteer import get_given_name_sex
from bildtext.language.lexicon import get_lexicon
from bildtext.language.person_names import PersonName
from bildtext.language.tokens import TaggedSentence
from bildtext.schema.analysis import ArticleEntity


class PersonFeatures(NamedTuple):
    """One person's text features. The field order is stored in `ArticleEntity.cues` and must not change."""

    mention_count: float
    """On a logarithmic scale, as are all counts."""
    mention_fraction: float
    """Relative to the most-mentioned person."""
    in_headline: float
    in_lead: float
    order: float
    """How many people are introduced earlier."""
    first_position: float
    """The position of the first mention, from 0 at the start to 1 at the end."""
    full_name: float
    has_role: float
    subject_count: float
    """How often the name is next to a finite verb."""
    follow_up_count: float
    """How many sentences follow a mention with a pronoun or a quotation, and name nobody else."""
    co_mention_count: float
    """The smallest number of people named in a sentence that names this person."""
    female: float
    """From -1 for a man's name to 1 for a woman's."""
    leader: float
    """Heads a state or a government, and so is often mentioned but seldom pictured."""
    quoted: float
    """A sentence with a quotation names them."""
    official: float
    uniformed: float
    clergy: float
    young: float
    performer: float
    athlete: float


def add_person_features(
    entities: Sequence[ArticleEntity],
    groups: Sequence[Sequence[Occurrence]],
    prose: Sequence[TaggedSentence],
    passage_starts: Sequence[int],
    language: str,
) -> list[ArticleEntity]:
    """Return `entities` with `cues` set for each person: `PersonFeatures`, then the fraction of mentions per passage.

    `groups` holds the occurrences of each entity, and `prose` the sentences outside the headline.
    """
    person_indexes = [index for index, entity in enumerate(entities) if entity.type == "PER"]
    if not person_indexes:
        return list(entities)
    position_by_start = {
        (sentence.paragraph.field, sentence.get_span().start): index for index, sentence in enumerate(prose)
    }
    positions_by_person = {
        index: [
            position_by_start[key]
            for occurrence in groups[index]
            if (key := (occurrence.span.field, occurrence.sentence.get_span().start)) in position_by_start
        ]
        for index in person_indexes
    }
    people_count_by_position = Counter(
        position for index in person_indexes for position in set(positions_by_person[index])
    )
    max_mentions = max(len(groups[index]) for index in person_indexes)
    lexicon, result = get_lexicon(language), list(entities)
    for order, index in enumerate(person_indexes):
        entity, group, positions = entities[index], groups[index], positions_by_person[index]
        role_words = entity.role.text.split() if entity.role else []
        neighbours = [
            (occurrence.sentence[occurrence.name.start - 1], occurrence.sentence[occurrence.name.stop])
            for occurrence in group
        ]
        following = [
            sentence
            for position in sorted(set(positions))
            for sentence in _get_following_sentences(prose, position, people_count_by_position)
        ]
        follow_ups = [
            sentence
            for sentence in following
            if any(
                token.text == '"' or token.text in lexicon.she or token.text in lexicon.he for token in sentence.tokens
            )
        ]
        descriptive_words = _get_descriptive_words(entity, group)
        features = PersonFeatures(
            mention_count=math.log(len(group)),
            mention_fraction=len(group) / max_mentions,
            in_headline=any(occurrence.span.field == "headline" for occurrence in group),
            in_lead=min(positions, default=9) < 3,
            order=math.log1p(order),
            first_position=min(positions, default=0) / max(1, len(prose)),
            full_name=bool(PersonName.from_text(entity.name.text).given),
            has_role=bool(role_words),
            subject_count=math.log1p(sum(any(token.word_class == "finite" for token in pair) for pair in neighbours)),
            follow_up_count=math.log1p(len(follow_ups)),
            co_mention_count=math.log(min((people_count_by_position[position] for position in positions), default=1)),
            female=_score_female(
                entity,
                [*follow_ups, *(prose[position] for position in positions if people_count_by_position[position] == 1)],
                language,
            ),
            leader=bool(role_words) and role_words[-1] in lexicon.leaders and len(role_words) < 3,
            official=any(token in lexicon.officials for token in role_words),
            uniformed=any(token in lexicon.uniformed for token in role_words),
            clergy=any(token in lexicon.clergy for token in role_words),
            young=any(token in lexicon.young for token in descriptive_words),
            performer=any(token in lexicon.performers for token in descriptive_words),
            athlete=any(token in lexicon.athletes for token in descriptive_words),
            quoted=any(token.text == '"' for position in positions for token in prose[position].tokens),
        )
        count_by_passage = Counter(sum(start <= position for start in passage_starts) for position in positions)
        passage_fractions = [count_by_passage[passage] / max(1, len(positions)) for passage in range(MAX_PASSAGES)]
        result[index] = replace(entity, cues=tuple(round(float(value), 2) for value in (*features, *passage_fractions)))
    return result


def _get_following_sentences(
    prose: Sequence[TaggedSentence], position: int, people_count_by_position: Counter[int]
) -> Sequence[TaggedSentence]:
    """Return up to six sentences after `position`, stopping before the first that names a person."""
    limit = min(len(prose), position + 7)
    return prose[
        position + 1 : next((index for index in range(position + 1, limit) if people_count_by_position[index]), limit)
    ]


def _score_female(entity: ArticleEntity, sentences: Sequence[TaggedSentence], language: str) -> float:
    """Return -1 (male) to 1 (female), from the title, else the given name, else the pronouns in `sentences`."""
    if sex := entity.sex or get_given_name_sex(next((part for part in entity.name.text.split() if len(part) > 2), "")):
        return 1.0 if sex == "f" else -1.0
    lexicon = get_lexicon(language)
    female_count, male_count = (
        sum(token.text in terms for sentence in sentences for token in sentence.tokens)
        for terms in (lexicon.she, lexicon.he)
    )
    return (female_count - male_count) / (female_count + male_count + 0.5)


def _get_descriptive_words(entity: ArticleEntity, group: Sequence[Occurrence]) -> list[str]:
    """Return the words of the person's role, and the words around the most complete mention of the name."""
    sentence, name = group[0].sentence, group[0].name
    nearby = (*sentence.tokens[max(0, name.start - 3) : name.start], *sentence.tokens[name.stop : name.stop + 7])
    return (entity.role.text.split() if entity.role else []) + [
        token.text for token in nearby if len(sentence.names) < 4
    ]
