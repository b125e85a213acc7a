"""Detection of articles that report the same story, such as an alert and its summary."""

from collections.abc import Iterable
from datetime import timedelta
from math import sqrt

from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.matching.stemming import Vocabulary

SAME_STORY_WINDOW = timedelta(hours=18)
_MIN_LEAD_OVERLAP = 0.6
_MIN_DISTINCTIVE_WEIGHT = 0.3


def compute_time_gap(first: PhotoProfile | ArticleProfile, second: ArticleProfile) -> timedelta:
    """Return the absolute difference of the profiles' times, or zero if either has no time."""
    return abs(first.time - second.time) if first.time and second.time else timedelta()


def compute_coverage(stems: Iterable[str], text: str, vocabulary: Vocabulary) -> float:
    """Return the weighted fraction of `stems` that occur in `text`, the space-padded stems of a profile."""
    weights = {term: vocabulary.get_weight(term) for term in stems}
    return sum(weight for term, weight in weights.items() if f" {term} " in text) / (sum(weights.values()) or 1)


def is_duplicate_story(
    best: ArticleProfile, other: ArticleProfile, photo: PhotoProfile, vocabulary: Vocabulary
) -> bool:
    """Return True if `other` reports the same story as `best`, the top-scoring article for `photo`.

    The articles must be within `SAME_STORY_WINDOW` and have overlapping leads. Routine reports follow a template, so
    that is not sufficient: one article must also contain the distinctive terms of the other's headline, and `other`
    must contain the distinctive terms that `photo` shares with the lead of `best`.
    """

    def contains_distinctive_terms(article: ArticleProfile, stems: Iterable[str]) -> bool:
        return all(
            f" {term} " in article.text for term in stems if vocabulary.get_weight(term) >= _MIN_DISTINCTIVE_WEIGHT
        )

    if compute_time_gap(best, other) > SAME_STORY_WINDOW:
        return False
    lead_overlap = sqrt(
        compute_coverage(best.lead.split(), other.lead, vocabulary)
        * compute_coverage(other.lead.split(), best.lead, vocabulary)
    )
    return (
        lead_overlap >= _MIN_LEAD_OVERLAP
        and (
            contains_distinctive_terms(other, vocabulary.extract_stems(best.headline))
            or contains_distinctive_terms(best, vocabulary.extract_stems(other.headline))
        )
        and contains_distinctive_terms(
            other, (term for term in " ".join(photo.phrases).casefold().split() if f" {term} " in best.lead)
        )
    )
