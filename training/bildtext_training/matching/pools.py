"""In-memory candidate retrieval, and the datasets on which the similarity model is fitted."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bildtext.matching.keys import MAX_ARTICLES_PER_KEY, IndexKey, select_candidates
from bildtext.matching.profiles import ArticleProfile, PhotoProfile, build_article_profile, build_photo_profile
from bildtext.matching.stemming import Vocabulary
from bildtext.models.interface import Features
from bildtext.schema.analysis import Story
from bildtext_training.matching.corpora import Corpus
from bildtext_training.matching.embeddings import Embeddings


@dataclass(frozen=True)
class ArticlePool:
    """An inverted index of article profiles by guid.

    All articles have the same timestamp, so where the join index takes a key's nearest articles, this takes the first
    by guid.
    """

    articles: Mapping[str, ArticleProfile]

    @cached_property
    def _postings(self) -> dict[IndexKey, list[str]]:
        postings = defaultdict(list)
        for guid in sorted(self.articles):
            for key in self.articles[guid].keys:
                postings[key].append(guid)
        return postings

    def find_candidates(self, photo: PhotoProfile) -> list[ArticleProfile]:
        """Return the articles that the join index would retrieve for `photo`."""
        guids_by_key = {key: self._postings.get(key, [])[:MAX_ARTICLES_PER_KEY] for key in photo.keys}
        return [self.articles[guid] for guid in select_candidates(guids_by_key)]

    def select_articles(self, guids: Collection[str]) -> ArticlePool:
        """Return a new pool with only the articles in `guids`."""
        return ArticlePool({guid: self.articles[guid] for guid in guids})


@dataclass(frozen=True, slots=True)
class MatchingDataset:
    """A pool of articles, and the photos that were published with them."""

    pool: ArticlePool
    photos: Sequence[tuple[PhotoProfile, str]]
    """Each photo with the guid of its article."""

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, guids: Collection[str], embeddings: Embeddings, vocabulary: Vocabulary
    ) -> Self:
        """Build the profiles of the articles in `guids` and of their photos."""
        stories = (Story(corpus.articles[guid], embeddings=embeddings.get(guid, ())) for guid in guids)
        articles = {story.article.guid: build_article_profile(story, vocabulary) for story in stories}
        photos = [
            (build_photo_profile(corpus.photos[guid], get_features(guid, embeddings), vocabulary), article_guid)
            for guid, article_guid in corpus.article_guid_by_photo.items()
            if article_guid in articles
        ]
        return cls(ArticlePool(articles), photos)


def get_features(guid: str, embeddings: Embeddings) -> Features | None:
    """Return the embedding of photo `guid` as `Features`, or None if `embeddings` has none."""
    return Features(model="", embedding=embeddings[guid][0]) if guid in embeddings else None


def split_into_periods(corpus: Corpus, guids: Collection[str], min_size: int) -> Iterator[list[str]]:
    """Sort `guids` by publication date and yield consecutive groups of `min_size` or more, or one smaller group.

    Each group resembles the articles of one matching window.
    """
    sorted_guids = sorted(guids, key=lambda guid: (corpus.publication_dates[guid], guid))
    period_count = max(1, len(sorted_guids) // min_size)
    for index in range(period_count):
        yield sorted_guids[index * len(sorted_guids) // period_count : (index + 1) * len(sorted_guids) // period_count]
