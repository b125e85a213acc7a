"""Collects the facts about a photo and its article that caption generation needs."""

from dataclasses import dataclass

from bildtext.captions.facts.dates import PhotoDate, find_photo_date
from bildtext.captions.facts.description import Description, parse_description
from bildtext.captions.facts.locations import PhotoLocation, find_photo_location
from bildtext.captions.facts.parsing import parse_sentence
from bildtext.captions.facts.pictured_people import PersonReferences, find_person_references, get_listed_persons
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.language.person_names import find_person, is_full_name
from bildtext.models.interface import Scene
from bildtext.schema.analysis import ArticleEntity, Story
from bildtext.schema.items import Photo
from bildtext.schema.sourced_text import SourcedText, wrap_model_text
from bildtext.wire.agency_caption.parts import CaptionParts


@dataclass(frozen=True, slots=True, kw_only=True)
class Facts:
    """The input of caption generation for one photo and at most one article."""

    photo: Photo
    parts: CaptionParts
    language: Language
    story: Story | None
    scene: Scene | None
    scene_sentence: ParsedSentence | None
    description: Description
    people: PersonReferences
    date: PhotoDate
    location: PhotoLocation
    is_archive: bool
    """True if the photo is marked "ARCHIV" or was taken long before the article."""

    def find_article_person(self, name: str) -> ArticleEntity | None:
        """Return the article's person called `name`; None if absent or if the article is in another language."""
        is_same_language = self.story and self.story.article.language in (None, self.language.code)
        return find_person(self.story.analysis, name) if self.story and is_same_language else None


def build_scene_text(scene: Scene, language: Language) -> SourcedText:
    """Return the scene as generated text, without a final verb that adds nothing.

    A model with low confidence may stop at "Eine Frau steht", which reads better as "Eine Frau".
    """
    sourced_text, empty_verb = wrap_model_text(scene.text), language.sentence_patterns.empty_verb.search(scene.text)
    is_simple = "," not in scene.text and not any(
        f" {word} " in scene.text for word in get_markers(language.code).conjunctions
    )
    return sourced_text[: empty_verb.start()] + "." if empty_verb and is_simple else sourced_text


def extract_facts(
    photo: Photo, parts: CaptionParts, scene: Scene | None, story: Story | None, language: Language
) -> Facts:
    """Parse the description and the scene, and determine the photo's people, date and location."""
    listed_names = [person.display_name.text for person in get_listed_persons(photo)]
    article_names = [entity.name.text for entity in story.analysis.entities if entity.type == "PER"] if story else []
    description = parse_description(
        photo.guid, parts, listed_names, list(filter(is_full_name, article_names)), language
    )
    photo_date = find_photo_date(photo, parts, description, language)
    return Facts(
        photo=photo,
        parts=parts,
        language=language,
        story=story,
        scene=scene,
        scene_sentence=parse_sentence(build_scene_text(scene, language), language) if scene else None,
        description=description,
        people=find_person_references(photo, description, story, language),
        date=photo_date,
        location=find_photo_location(photo, parts),
        is_archive="ARCHIV" in parts.marks or photo_date.is_long_before(story.article if story else None),
    )
