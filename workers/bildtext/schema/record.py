"""The record that bildtext publishes for a photo, alone or with one article."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from bildtext.schema.items import Topic
from bildtext.schema.match import MatchKind

Action = Literal["accept", "edit", "reject", "take-suggestion", "change-article", "reopen"]


@dataclass(frozen=True, slots=True)
class PhotoRef:
    guid: str
    version: int


@dataclass(frozen=True, slots=True)
class ArticleRef:
    guid: str
    version: int
    match: MatchKind
    score: float


@dataclass(frozen=True, slots=True)
class Source:
    """Where a fact stands: code points in a field of an item, as `bildtext inspect` prints it."""

    guid: str
    field: str
    start: int
    end: int
    part: int | str | None = None
    """The value that the offsets count in, where the field has several: an index of `persons`, a key of `place`."""


@dataclass(frozen=True, slots=True)
class Entity:
    """A fact of the record. Its text stands, letter for letter, at its source."""

    text: str
    type: str
    """PER, LOC, ORG, EVENT, TITLE or DATE."""
    pictured: bool
    source: Source
    value: str | None = None
    """The day that a DATE stands for, in ISO form."""
    derived: bool = False
    """The value is worked out, as from "am Freitag", rather than stated."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A stretch of `caption`, in code points, that is copied from an item."""

    start: int
    end: int
    source: Source


@dataclass(frozen=True, slots=True)
class Suggestion:
    person: str
    caption: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Review:
    """The editor's decision that governs a record."""

    id: str
    action: Action
    editor: str
    time: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    schema: int = 1
    photo: PhotoRef
    article: ArticleRef | None = None
    status: Literal["ready", "review", "held", "withdrawn"]
    reasons: tuple[str, ...] = ()
    language: str | None = None
    caption: str | None = None
    wire_caption: str | None = None
    draft: str | None = None
    scene: str | None = None
    alt_text: str | None = None
    credit: str | None = None
    restrictions: tuple[str, ...] = ()
    entities: tuple[Entity, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    topics: tuple[Topic, ...] = ()
    model: str | None = None
    excerpts: tuple[Excerpt, ...] = ()
    machine_written: tuple[str, ...] = ()
    """The fields that hold words of the scene model."""
    review: Review | None = None

    @property
    def article_guid(self) -> str | None:
        return self.article.guid if self.article else None

    @property
    def key(self) -> str:
        return json.dumps([self.photo.guid, self.article_guid], ensure_ascii=False)

    @property
    def superseded(self) -> bool:
        return "superseded" in self.reasons

    def to_json(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def from_json(data: bytes) -> Record:
        return _JSON.validate_json(data)


_JSON = TypeAdapter(Record)
