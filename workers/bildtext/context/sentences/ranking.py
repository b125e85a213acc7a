"""Ranks an article's sentences as context for one photo."""

import math
import re
from collections.abc import Sequence

from bildtext.arrays import unpack_embeddings
from bildtext.language.person_names import PersonName
from bildtext.models.interface import Features
from bildtext.schema.analysis import ArticleEntity, Sentence, Story
from bildtext.schema.items import Photo
from bildtext.schema.span import Span

_WORD = re.compile(r"\w+")


def rank_context_sentences(
    story: Story, photo: Photo, features: Features | None, *, names: Sequence[str] = ()
) -> list[Span]:
    """Return the article's sentences that may follow the description of `photo`, best first.

    `names` are pictured people in addition to `photo.persons`. A sentence is excluded if it refers to a pictured
    person's namesake without the full name.
    """
    analysis = story.analysis
    people = [PersonName.from_text(name) for name in (*photo.persons, *names)]
    photo_words = set(
        _WORD.findall(f"{photo.headline} {photo.caption} {photo.place.city} {' '.join(photo.keywords)}".lower())
    )
    similarities = compute_passage_similarities(story, features)
    entity_scores = [_score_entity(entity, people, photo_words) for entity in analysis.entities]
    namesakes = {index for index, entity in enumerate(analysis.entities) if _is_namesake(entity, people)}

    def score_sentence(sentence: Sentence) -> float:
        text = sentence.span.text
        shared_words = {word for word in _WORD.findall(text.lower()) if len(word) > 5} & photo_words
        return (
            # The lead summarizes the story, so a later sentence needs other evidence to outrank it.
            (2.0 if sentence.position == 0 else 1.0 - 0.35 * math.log(sentence.position))
            + (0.7 if sentence.span.field == "body" and sentence.span.start < 80 and sentence.position else 0.0)
            + min(3.0, sum(entity_scores[index] for index in sentence.entities))
            + 0.25 * min(3, len(shared_words))
            + (30 * (similarities[sentence.passage] - similarities[0]) if sentence.passage < len(similarities) else 0.0)
            - (1.1 if sentence.relative_time else 0.0)
            - max(0, len(text) - 180) / 150
        )

    eligible = [
        sentence
        for sentence in analysis.sentences
        if not any(_lacks_full_name(analysis.entities[index], sentence) for index in namesakes & set(sentence.entities))
    ]
    return [sentence.span for sentence in sorted(eligible, key=score_sentence, reverse=True)]


def compute_passage_similarities(story: Story, features: Features | None) -> list[float]:
    """Return the cosine similarity of the image to each passage; empty without `features` or if dimensions differ."""
    if features is None or any(len(passage) != len(features.embedding) for passage in story.embeddings):
        return []
    image_embedding, *passage_embeddings = unpack_embeddings([features.embedding, *story.embeddings])
    return [float(image_embedding @ passage) for passage in passage_embeddings]


def _score_entity(entity: ArticleEntity, people: Sequence[PersonName], photo_words: set[str]) -> float:
    """Return the relevance of `entity`: highest if among the pictured `people`, 0 if absent from `photo_words`."""
    if entity.type == "PER":
        name = PersonName.from_text(entity.name.text)
        if any(
            name.matches_full_name(person) or (not name.given and name.surname == person.surname) for person in people
        ):
            return 2.5
    if not set(_WORD.findall(entity.name.text.lower())) <= photo_words:
        return 0.0
    return {"PER": 1.2, "EVENT": 0.8, "ORG": 0.8, "LOC": 0.4}[entity.type]


def _is_namesake(entity: ArticleEntity, people: Sequence[PersonName]) -> bool:
    """Return True if `entity` is a person who shares a surname with one of `people` but is somebody else."""
    name = PersonName.from_text(entity.name.text)
    same_surname = [person for person in people if person.surname == name.surname and person.given]
    return (
        entity.type == "PER"
        and bool(name.given and same_surname)
        and not any(map(name.matches_full_name, same_surname))
    )


def _lacks_full_name(entity: ArticleEntity, sentence: Sentence) -> bool:
    """Return True if `sentence` omits a part of the name of `entity`.

    Under a photo of a relative, "Okel tritt zurück" would be read as being about the relative.
    """
    return not all(part in sentence.span.text for part in entity.name.text.split())
