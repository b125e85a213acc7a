"""The result of analysing an article. It is stored with the article, so it holds only small, plain data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bildtext.schema.items import Article, Topic
from bildtext.schema.span import Span

EntityType = Literal["PER", "LOC", "ORG", "EVENT"]


class Mention(NamedTuple):
    """The code point range of a name in the article's `field`: "headline", "teaser" or "body"."""

    field: str
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ArticleEntity:
    """A person, location, organisation or event, with all its mentions in one article."""

    type: EntityType
    name: Span
    """The most complete form in the article, without title or genitive ending."""
    mentions: tuple[Mention, ...] = ()
    role: Span | None = None
    """With its qualifiers and without an article: "frühere Bundeskanzler", "Präsidentin des Landtags"."""
    role_before_name: bool = False
    """The role may open a sentence, right before the name and with no article: "Bundeskanzler", "Mayor"."""
    role_article: str = ""
    """Where the role is a nominative that needs an article before the name, that article: "der" (frühere Kanzler)."""
    role_after_name: bool = False
    """The role may follow the name between commas: "Präsidentin des Landtags"."""
    party: Span | None = None
    club: Span | None = None
    """Never set or read. It remains because stored analyses contain it."""
    sex: Literal["f", "m", ""] = ""
    """Empty unless a title or role in the text shows it."""
    phrase: Span | None = None
    """The event with its preposition, if the article has one: "bei der Verleihung des Nordlicht-Preises"."""
    shortened: bool = False
    """The article abbreviates the surname to protect this person: "Jian G."."""
    cues: tuple[float, ...] = ()
    """The selector's input for a person: `PersonFeatures`, then the fraction of mentions in each passage."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sentence:
    """A complete sentence of the article that can be understood without the preceding text."""

    span: Span
    position: int
    """How many sentences precede it in the article; 0 opens the teaser or the body."""
    passage: int = 0
    """Its index in `Analysis.passages`."""
    entities: tuple[int, ...] = ()
    """Indexes in `Analysis.entities`."""
    relative_time: bool = False
    """It contains a relative time expression such as "heute" or "am Freitag"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis:
    """An article's topics, passages, entities, candidate context sentences and sensitivity flags."""

    topics: tuple[Topic, ...] = ()
    passages: tuple[str, ...] = ()
    """At most three short texts to compare with images; the first represents the whole article."""
    entities: tuple[ArticleEntity, ...] = ()
    """In the order of their first mention."""
    sentences: tuple[Sentence, ...] = ()
    sensitive: bool = False
    """The story is about crime, courts, illness, abuse or an accident."""
    accuses_uniformed: bool = False
    """It accuses police, soldiers, firefighters, guards or the like."""
    accuses_crowd: bool = False
    """It accuses demonstrators, fans or another crowd."""


@dataclass(frozen=True, slots=True)
class Story:
    """An article together with its analysis and its passage embeddings."""

    article: Article
    analysis: Analysis = Analysis()
    embeddings: tuple[bytes, ...] = ()
    """One per item of `analysis.passages`, in the format of `Features.embedding`."""
