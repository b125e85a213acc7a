"""Fitting and evaluating the similarity model, and the checks on real captions."""

import random
import string

import numpy as np

from bildtext.matching.image_similarity import Centroids
from bildtext.matching.selection import Candidate, select_matches
from bildtext.matching.stemming import Vocabulary
from bildtext.schema.items import Article, Photo
from bildtext.schema.match import Match
from bildtext_training.matching import wire_marks
from bildtext_training.matching.corpora import Corpus, read_rows
from bildtext_training.matching.evaluation import Outcome, summarise_outcomes
from bildtext_training.matching.fitting import fit_similarity
from bildtext_training.matching.pools import MatchingDataset


def build_synthetic_dataset(seed):
    """Return 60 articles of random words, each with a photo whose caption shares six of them."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(400)]
    articles = {f"a{number}": Article(guid=f"a{number}", body=" ".join(rng.sample(words, 20))) for number in range(60)}
    photos = {
        f"p{guid}": Photo(guid=f"p{guid}", caption=" ".join(rng.sample(article.body.split(), 6) + rng.sample(words, 2)))
        for guid, article in articles.items()
    }
    corpus = Corpus(articles, photos, {guid: guid[1:] for guid in photos}, {}, {})
    return MatchingDataset.from_corpus(corpus, articles, {}, Vocabulary({}))


def test_fitted_model_matches_held_out_photos_and_abstains_without_their_article():
    model = fit_similarity([(build_synthetic_dataset(1), 1.0)], Vocabulary({}), Centroids(np.zeros(768), np.zeros(768)))
    dataset = build_synthetic_dataset(2)
    correct_count = false_match_count = 0
    for photo, expected_guid in dataset.photos:
        candidates = [Candidate(article) for article in dataset.pool.find_candidates(photo)]
        correct_count += [match.guid for match in select_matches(photo, candidates, model=model)] == [expected_guid]
        distractors = [candidate for candidate in candidates if candidate.current.guid != expected_guid]
        false_match_count += len(select_matches(photo, distractors, model=model))
    assert correct_count >= 50
    assert false_match_count <= 2


def test_uncertain_matches_count_and_absent_articles_do_not_lower_recall():
    metrics = summarise_outcomes(
        [
            Outcome("a", True, [Match("a", "similarity", certain=False)]),
            Outcome("b", True, []),
            Outcome("c", False, [Match("a", "similarity", certain=False)]),
            Outcome("d", True, [Match("d", "similarity")]),
        ]
    )
    assert [metrics[name]["value"] for name in ("precision", "recall", "certain precision")] == [0.667, 0.667, 1.0]


def test_agency_marks_are_removed_and_quoted_headlines_extracted_from_real_captions(corpus):
    results = wire_marks.check_captions([row["caption"] for row in read_rows(corpus, "dpa-captions")][::10])
    assert results["mark survives"] == []
    assert len(results["quote a headline"]) > 50
    assert len(results["headline missed"]) <= 1
