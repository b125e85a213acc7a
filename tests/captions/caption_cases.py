"""Builds invented photos and stories, and composes their records with the real language models."""

from datetime import UTC, datetime

from bildtext.captions.compose import compose_record
from bildtext.context.analyser import analyse_articles
from bildtext.models.interface import Features, Scene, Slot
from bildtext.schema.analysis import Story
from bildtext.schema.items import Article, Photo
from bildtext.schema.match import Match

STORY_TIME = datetime(2026, 5, 20, 10, tzinfo=UTC)
FEATURES = Features(model="news@000000", embedding=bytes(2 * 768))


def build_story(body, language="de", **fields):
    """Return an analysed article with this `body`; `fields` are further `Article` fields."""
    article = Article(guid="story", version_created=STORY_TIME, language=language, body=body, **fields)
    return Story(article, analyse_articles([article])[0])


def build_scene(text, subject="", *, people=None, confidence=0.9, language="de"):
    """Return a scene with this `text`. `subject` is its opening phrase, which a name may replace."""
    slots = (Slot(type="PER", start=0, end=len(subject)),) if subject else ()
    people = 1 if subject and people is None else people
    return Scene(
        text=text, language=language, model=f"{language}-news@000000", confidence=confidence, people=people, slots=slots
    )


def build_record(
    caption="", body=None, *, scene=None, language="de", max_length=None, match=None, headline="", **fields
):
    """Compose the record for a photo with this `caption`, linked to an article with `body` unless that is None.

    `fields` are further `Photo` fields.
    """
    photo = Photo(guid="photo", language=language, caption=caption, **fields)
    story = None if body is None else build_story(body, language, headline=headline)
    match = match or (story and Match("story", "link"))
    return compose_record(photo, FEATURES, scene, story, match, language=language, max_length=max_length)


def get_pictured_names(record):
    return [entity.text for entity in record.entities if entity.pictured]
