"""Numeric features of a photo-article pair. They depend on no third item."""

from itertools import groupby, pairwise
from math import log, log1p, sqrt
from typing import NamedTuple

from bildtext.matching.image_similarity import Centroids
from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.matching.stemming import Vocabulary

_MIN_SUBSTRING_STEM_LENGTH = 5
_MAX_IMAGE_COSINE = 0.3
"""Clipping the cosine lets the image strengthen or weaken a match, but never produce one alone."""


class PairFeatures(NamedTuple):
    """The inputs of the pair scorer. The field names are keys of `weights.json`.

    A "weight" below is the square root of summed term weights, so the tenth shared term adds less than the first.
    """

    shared: float
    """Weight of the photo's terms that occur in the article."""
    shared_share: float
    """Weighted fraction of the photo's terms that occur in the article."""
    likelihood: float
    """Log-likelihood ratio of the photo's terms: the article's language model against the background model."""
    repeated: float
    """Weight of the shared terms, each multiplied by the logarithm of its count in the article."""
    in_lead: float
    """Weight of the shared terms that occur in the article's lead."""
    in_headline: float
    """Weight of the shared terms that occur in the article's headline."""
    capitalised: float
    """Weight of the shared terms that are capitalised in the photo's text."""
    in_compounds: float
    """Weight of the terms, and parts of compounds, that occur in the article only as substrings."""
    pairs: float
    """Weight of the shared bigrams."""
    names: float
    """log1p of the number of the photo's multi-word names that occur in the article."""
    missing_words: float
    """Square root of the number of the photo's terms that the article lacks."""
    missing_names: float
    """log1p of the number of the photo's multi-word names that the article lacks."""
    length: float
    """log1p of the article's term count."""
    picture: float
    """Scaled cosine of the image and article embeddings; 0 if either is missing."""
    has_picture: float
    """1 if both embeddings are usable, else 0."""


class PairFeatureExtractor:
    """Precomputes the terms of one photo, to extract its pair features with many articles."""

    def __init__(self, photo: PhotoProfile, vocabulary: Vocabulary, centroids: Centroids) -> None:
        self.photo = photo
        self.vocabulary = vocabulary
        self._centroids = centroids
        phrases = [phrase.casefold().split() for phrase in photo.phrases]
        self._weights = {term: vocabulary.get_weight(term) for terms in phrases for term in terms}
        self._compound_parts = {term: vocabulary.split_compound(term) for term in self._weights}
        self._bigram_weights = {
            f" {first} {second} ": self._weights[first] + self._weights[second]
            for terms in phrases
            for first, second in pairwise(terms)
        }
        capitalised_runs = [
            [term.casefold() for term in run]
            for phrase in photo.phrases
            for is_capitalised, run in groupby(phrase.split(), str.isupper)
            if is_capitalised
        ]
        self._capitalised_terms = {term for run in capitalised_runs for term in run}
        self._name_bigrams = [
            [f" {first} {second} " for first, second in pairwise(run)] for run in capitalised_runs if len(run) > 1
        ]
        self._image_vector = centroids.center_image_embedding(photo.embedding)

    def extract_features(self, article: ArticleProfile) -> PairFeatures:
        """Return the features of this extractor's photo paired with `article`."""
        text, weights = article.text, self._weights
        term_count = text.count(" ")
        counts = {term: text.count(f" {term} ") for term in weights}
        shared = {term: weight for term, weight in weights.items() if counts[term]}
        substring_terms = {
            term for term in weights if not counts[term] and len(term) >= _MIN_SUBSTRING_STEM_LENGTH and term in text
        }
        missing_terms = [term for term in weights if not counts[term] and term not in substring_terms]
        shared_parts = [part for term in missing_terms for part in self._compound_parts[term] if part in text]
        shared_bigrams = {bigram: weight for bigram, weight in self._bigram_weights.items() if bigram in text}
        shared_name_count = sum(any(bigram in shared_bigrams for bigram in name) for name in self._name_bigrams)
        headline_stems = self.vocabulary.extract_stems(article.headline)
        image_similarity = self._compute_image_similarity(article)
        return PairFeatures(
            shared=sqrt(sum(shared.values())),
            shared_share=sum(shared.values()) / (sum(weights.values()) + 1),
            likelihood=sum(
                _compute_log_likelihood_ratio(counts[term], term_count, weight) for term, weight in weights.items()
            )
            / 4,
            repeated=sqrt(sum(weight * log(counts[term]) for term, weight in shared.items())),
            in_lead=sqrt(sum(weight for term, weight in shared.items() if f" {term} " in article.lead)),
            in_headline=sqrt(sum(weight for term, weight in shared.items() if term in headline_stems)),
            capitalised=sqrt(sum(weight for term, weight in shared.items() if term in self._capitalised_terms)),
            in_compounds=sqrt(sum(map(self.vocabulary.get_weight, [*sorted(substring_terms), *shared_parts]))),
            pairs=sqrt(sum(shared_bigrams.values())),
            names=log1p(shared_name_count),
            missing_words=sqrt(len(weights) - len(shared)),
            missing_names=log1p(len(self._name_bigrams) - shared_name_count),
            length=log1p(term_count),
            picture=image_similarity or 0.0,
            has_picture=float(image_similarity is not None),
        )

    def _compute_image_similarity(self, article: ArticleProfile) -> float | None:
        """Return ten times the clipped cosine of the image and article embeddings, or None if either is unusable."""
        if (
            self._image_vector is None
            or (article_vector := self._centroids.center_article_embedding(article.embedding)) is None
        ):
            return None
        return 10 * max(-_MAX_IMAGE_COSINE, min(_MAX_IMAGE_COSINE, float(article_vector @ self._image_vector)))


def _compute_log_likelihood_ratio(count: int, term_count: int, weight: float) -> float:
    """Return the log-likelihood ratio of a term that occurs `count` times among an article's `term_count` terms.

    The model assumes that half of a caption's words come from its article. The ratio is capped because names repeat.
    """
    article_frequency = count / (2 * term_count + 100)  # stop words, which a profile omits, are half of a text
    background_frequency = 10 ** -(3 + min(weight, 2))
    return log(0.5 + 0.5 * min(30, article_frequency / background_frequency))
