"""Selection of a photo's articles. The result depends on the set of candidates, never on their order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bildtext.matching.duplicate_detection import SAME_STORY_WINDOW, compute_coverage, compute_time_gap
from bildtext.matching.features import PairFeatureExtractor
from bildtext.matching.keys import is_within_window
from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.matching.similarity import SimilarityModel, load_bundled_similarity_model
from bildtext.schema.match import Match, MatchKind

MIN_MATCH_PROBABILITY = 0.9
"""Below this probability the photo gets no similarity match."""
MIN_CERTAIN_PROBABILITY = 0.99
"""Below this probability a similarity match sends its record to review."""

_MIN_DISTINCTIVE_HEADLINE_WEIGHT = 2.5
"""A headline or title with less weight, such as "Wetter" or "Bundestag", recurs in unrelated stories."""
_MIN_SUPPORTING_SCORE = 0.0
_MAX_SCORE_DEFICIT = 4.0
_UNCERTAIN_MATCH_SCORE = 0.5
_MIN_REFERENCE_COVERAGE = 0.6


@dataclass(frozen=True, slots=True)
class Candidate:
    """An article that a photo may match."""

    current: ArticleProfile
    earlier_versions: tuple[ArticleProfile, ...] = ()
    """The headline stubs of its superseded versions."""


def select_matches(
    photo: PhotoProfile,
    candidates: Sequence[Candidate],
    packaged_guids: Collection[str] = (),
    model: SimilarityModel | None = None,
) -> list[Match]:
    """Return at most one match of `photo` per article, sorted by article guid.

    Links, quoted headlines and listed titles are explicit matches; similarity is tried only if there is none.
    `packaged_guids` are the articles that a package links to the photo. `model` defaults to the bundled one.
    """
    model = model or load_bundled_similarity_model()
    candidates = sorted(candidates, key=lambda candidate: candidate.current.guid)
    extractor = model.build_extractor(photo)
    articles = [candidate.current for candidate in candidates]
    articles_in_window = [article for article in articles if is_within_window(photo.time, article.time)]

    linked_guids = {*packaged_guids, *(article.guid for article in articles if photo.guid in article.links)}
    explicit_matches = [Match(guid, "link") for guid in linked_guids]
    for headline in photo.references:
        quoted_articles = [candidate.current for candidate in candidates if _has_headline(candidate, headline, photo)]
        explicit_matches += _match_by_headline("reference", headline, quoted_articles, extractor, model)
    listing_articles = [article for article in articles_in_window if photo.title in article.titles]
    explicit_matches += _match_by_headline("title", photo.title, listing_articles, extractor, model)
    if not explicit_matches:
        keywords = set(photo.words)
        return _match_by_similarity(
            extractor, [article for article in articles_in_window if not keywords.isdisjoint(article.words)], model
        )
    best_by_guid: dict[str, Match] = {}
    for match in sorted(explicit_matches, key=lambda match: not match.certain):
        best_by_guid.setdefault(match.guid, match)
    return [best_by_guid[guid] for guid in sorted(best_by_guid)]


def _has_headline(candidate: Candidate, headline: str, photo: PhotoProfile) -> bool:
    """Return True if any version of `candidate` within the match window of `photo` has `headline`."""
    versions = (candidate.current, *candidate.earlier_versions)
    return any(version.headline == headline and is_within_window(photo.time, version.time) for version in versions)


def _match_by_headline(
    kind: MatchKind,
    headline: str,
    articles: Sequence[ArticleProfile],
    extractor: PairFeatureExtractor,
    model: SimilarityModel,
) -> Iterator[Match]:
    """Yield matches among `articles`, which all have `headline` (kind "reference") or list it (kind "title").

    If `headline` is generic enough to be a coincidence, the pair score must support the match. A match is uncertain
    if another of the articles is much nearer in time, or if a quoted headline belongs to several stories.
    """
    if not articles:
        return
    photo = extractor.photo
    is_distinctive = (
        sum(map(model.vocabulary.get_weight, model.vocabulary.extract_stems(headline)))
        >= _MIN_DISTINCTIVE_HEADLINE_WEIGHT
    )
    min_gap = min(compute_time_gap(photo, article) for article in articles)
    scored_articles = [(article, model.score_pair(extractor, article)) for article in articles]
    nearest_articles = [
        (article, score)
        for article, score in scored_articles
        if compute_time_gap(photo, article) <= min_gap + SAME_STORY_WINDOW
    ]
    best_score = max(score for _, score in nearest_articles)
    # Different stories may list the same title, but a quotation refers to one story, however short it is.
    is_quoted = kind == "reference"
    is_ambiguous = is_quoted and bool(model.rank_articles(photo, nearest_articles).competitor_scores)
    is_intentional = is_distinctive or (is_quoted and min_gap <= SAME_STORY_WINDOW)
    for article, score in scored_articles:
        is_supported = is_intentional or score >= _MIN_SUPPORTING_SCORE
        if is_supported and not is_ambiguous and (article, score) in nearest_articles:
            yield Match(article.guid, kind)
        elif score > best_score - _MAX_SCORE_DEFICIT and (is_supported or is_quoted or not photo.references):
            yield Match(article.guid, kind, _UNCERTAIN_MATCH_SCORE, certain=False)


def _match_by_similarity(
    extractor: PairFeatureExtractor, articles: Sequence[ArticleProfile], model: SimilarityModel
) -> list[Match]:
    """Return matches for the articles of the best-scoring story that reach `MIN_MATCH_PROBABILITY`."""
    if not articles:
        return []
    photo = extractor.photo
    ranking = model.rank_articles(photo, [(article, model.score_pair(extractor, article)) for article in articles])
    matches = []
    for article, score in ranking.best_story:
        probability = model.predict_probability(ranking.build_calibration_features(score))
        if probability >= MIN_MATCH_PROBABILITY and _covers_references(photo, article, model):
            is_same_language = len({photo.language, article.language} - {None}) < 2
            is_certain = probability >= MIN_CERTAIN_PROBABILITY and is_same_language and not photo.references
            matches.append(Match(article.guid, "similarity", round(probability, 3), is_certain))
    return sorted(matches, key=lambda match: match.guid)


def _covers_references(photo: PhotoProfile, article: ArticleProfile, model: SimilarityModel) -> bool:
    """Return True if `photo` quotes no headline, or if the lead of `article` contains most of a quoted one.

    A photo that quotes a headline belongs to that story, whose headline may have been reworded since.
    """
    coverages = [
        compute_coverage(model.vocabulary.extract_stems(headline), article.lead, model.vocabulary)
        for headline in photo.references
    ]
    return not coverages or max(coverages) >= _MIN_REFERENCE_COVERAGE
