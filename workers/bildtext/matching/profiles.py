"""The matching data of a photo or an article. A profile is built once per version and stored in the index."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time
from itertools import islice

from bildtext.matching import keys
from bildtext.matching.image_similarity import encode_mean_embedding
from bildtext.matching.keys import IndexKey, Terms, build_keys, select_keywords
from bildtext.matching.stemming import Vocabulary, load_bundled_vocabulary, normalize_headline
from bildtext.models.interface import Features
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo, Topic
from bildtext.wire.agency_caption.parser import parse_caption

_MAX_PHOTO_TERMS = 80
_MAX_LEAD_TERMS = 80
_MAX_BODY_TERMS = 1500
_CHARACTERS_PER_TERM = 30
_MAX_NAMES = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoProfile:
    """The data by which a photo is matched. The field names are stored in Redis."""

    guid: str
    time: datetime | None = None
    language: str | None = None
    title: str = ""
    """The photo's normalised headline."""
    references: tuple[str, ...] = ()
    """The normalised article headlines that the caption quotes."""
    phrases: tuple[str, ...] = ()
    """The stems of each sentence, name and keyword. A stem is in upper case if its word was capitalised."""
    words: tuple[str, ...] = ()
    """The terms of its word keys."""
    topics: tuple[str, ...] = ()
    """The qcodes of its top-level Media Topics."""
    embedding: str = ""
    """The image embedding in Base64; empty if the photo has no pixels."""

    @property
    def keys(self) -> tuple[IndexKey, ...]:
        """The index keys under which the photo is stored and retrieves articles."""
        return (
            build_keys(keys.LINK_PREFIX, [self.guid])
            + build_keys(keys.REFERENCE_PREFIX, self.references)
            + build_keys(keys.TITLE_PREFIX, [self.title])
            + build_keys(keys.WORD_PREFIX, self.words)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ArticleProfile:
    """The data by which an article is matched. The field names are stored in Redis."""

    guid: str
    time: datetime | None = None
    language: str | None = None
    headline: str = ""
    links: tuple[str, ...] = ()
    """The guids of the photos that the article links or embeds."""
    titles: tuple[str, ...] = ()
    """The normalised photo headlines that the article lists."""
    lead: str = ""
    """The stems of headline, teaser, first paragraph and subjects, with a space before and after each."""
    text: str = ""
    """The stems of the whole article, in the format of `lead`."""
    words: tuple[str, ...] = ()
    """The terms of its word keys."""
    topics: tuple[str, ...] = ()
    """The qcodes of its top-level Media Topics."""
    embedding: str = ""
    """The mean of the passage embeddings, in Base64."""

    @property
    def keys(self) -> tuple[IndexKey, ...]:
        """The index keys under which the article is stored and retrieves photos."""
        return (
            build_keys(keys.LINK_PREFIX, self.links)
            + build_keys(keys.REFERENCE_PREFIX, [self.headline])
            + build_keys(keys.TITLE_PREFIX, self.titles)
            + build_keys(keys.WORD_PREFIX, self.words)
        )

    def to_headline_stub(self) -> ArticleProfile:
        """Return a profile with only guid, time and headline: photos still quote a superseded version's headline."""
        return ArticleProfile(guid=self.guid, time=self.time, headline=self.headline)


def build_photo_profile(photo: Photo, features: Features | None, vocabulary: Vocabulary | None = None) -> PhotoProfile:
    """Build the profile from the photo's metadata, its parsed caption and the image embedding in `features`.

    A photo without `version_created` gets noon UTC of its date. `vocabulary` defaults to the bundled one.
    """
    vocabulary = vocabulary or load_bundled_vocabulary()
    parts = parse_caption(photo)
    day = photo.taken or parts.day
    texts = (
        *photo.persons[:_MAX_NAMES],
        *parts.references,
        photo.headline,
        parts.fixture.line.text if parts.fixture else "",
        *(sentence.text for sentence in parts.sentences),
        photo.place.city or parts.place.city,
        *photo.keywords[:_MAX_NAMES],
    )
    phrases = _extract_passage_terms(texts, vocabulary, _MAX_PHOTO_TERMS)
    return PhotoProfile(
        guid=photo.guid,
        time=photo.version_created or (datetime.combine(day, time(12), UTC) if day else None),
        language=photo.language,
        title=normalize_headline(photo.headline),
        references=_sort_unique(map(normalize_headline, parts.references)),
        phrases=tuple(
            " ".join(term.upper() if is_capitalised else term for term, is_capitalised in terms) for terms in phrases
        ),
        words=select_keywords(phrases, (), vocabulary, keys.MAX_PHOTO_KEYWORDS),
        topics=_get_top_level_qcodes(photo.topics),
        embedding=encode_mean_embedding([features.embedding] if features else []),
    )


def build_article_profile(story: Story, vocabulary: Vocabulary | None = None) -> ArticleProfile:
    """Build the profile from the article's text and passage embeddings; `vocabulary` defaults to the bundled one."""
    vocabulary = vocabulary or load_bundled_vocabulary()
    article = story.article
    first_paragraph, _, other_paragraphs = article.body.partition("\n\n")
    subjects = (*article.persons[:_MAX_NAMES], *article.keywords[:_MAX_NAMES], article.dateline)
    lead = _extract_passage_terms((article.headline, article.teaser, *subjects), vocabulary, _MAX_LEAD_TERMS)
    body = _extract_passage_terms((first_paragraph, other_paragraphs), vocabulary, _MAX_BODY_TERMS)
    extended_lead = [*lead, *(terms[:_MAX_LEAD_TERMS] for terms in body[:1])]
    return ArticleProfile(
        guid=article.guid,
        time=article.version_created,
        language=article.language,
        headline=normalize_headline(article.headline),
        links=_sort_unique(article.links),
        titles=_sort_unique(map(normalize_headline, article.picture_titles)),
        lead=_join_terms(extended_lead),
        text=_join_terms(lead + body),
        words=select_keywords(extended_lead, body, vocabulary, keys.MAX_ARTICLE_KEYWORDS),
        topics=_get_top_level_qcodes(article.topics or story.analysis.topics),
        embedding=encode_mean_embedding(story.embeddings),
    )


def _extract_passage_terms(texts: Iterable[str], vocabulary: Vocabulary, max_count: int) -> list[Terms]:
    """Return the terms of each text that has any, truncated to `max_count` terms over all `texts`."""
    passages: list[Terms] = []
    for text in texts:
        if terms := list(islice(vocabulary.extract_terms(text[: max_count * _CHARACTERS_PER_TERM]), max_count)):
            passages.append(terms)
            max_count -= len(terms)
    return passages


def _join_terms(passages: Iterable[Terms]) -> str:
    """Join all stems with a space before and after each, so that `f" {term} " in text` tests for a whole term."""
    return " ".join(["", *(term for terms in passages for term, _ in terms), ""])


def _sort_unique(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct non-empty `texts`, sorted."""
    return tuple(sorted(set(texts) - {""}))


def _get_top_level_qcodes(topics: Iterable[Topic]) -> tuple[str, ...]:
    """Return the top-level qcodes, such as medtop:15000000. Other qcodes do not encode their branch."""
    return _sort_unique(topic.qcode for topic in topics if topic.qcode.endswith("000000"))
