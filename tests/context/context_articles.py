"""Helpers that analyse invented articles with the real models."""

from bildtext.context.analyser import analyse_articles
from bildtext.schema.analysis import Story
from bildtext.schema.items import Article


def build_story(body="", language="de", **fields):
    """Build an article from `body` and `fields`, and return it with its analysis."""
    article = Article(guid="urn:test:article", language=language, body=body, **fields)
    return Story(article, analyse_articles([article])[0])


def extract_people(body, language="de", **fields):
    """Analyse an article, and return its person entities by name."""
    entities = build_story(body, language, **fields).analysis.entities
    return {entity.name.text: entity for entity in entities if entity.type == "PER"}


def extract_sentences(body, language="de", **fields):
    """Analyse an article, and return the texts of its candidate context sentences."""
    return [sentence.span.text for sentence in build_story(body, language, **fields).analysis.sentences]


def format_title(entity):
    """Return the role of `entity` as a caption would print it before the name, or None."""
    if entity.role_before_name:
        return entity.role.text
    return f"{entity.role_article} {entity.role.text}" if entity.role_article else None
