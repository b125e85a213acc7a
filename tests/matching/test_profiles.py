"""Stemming, profiles, index keys and the stored similarity model."""

from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from bildtext.arrays import normalize_vectors, pack_embedding
from bildtext.matching import keys
from bildtext.matching.profiles import build_article_profile, build_photo_profile
from bildtext.matching.selection import Candidate, select_matches
from bildtext.matching.similarity import SimilarityModel, load_bundled_similarity_model
from bildtext.matching.stemming import load_bundled_vocabulary, split_words, stem_word
from bildtext.models.interface import Features
from bildtext.schema.analysis import Story
from bildtext.schema.items import Article, Photo

FERRY = Article(guid="a", headline="Fähre getauft", body="Mara Lindqvist hat die Fähre getauft.", links=("p",))


def build_embedding(seed):
    return pack_embedding(normalize_vectors(np.random.default_rng(seed).normal(size=768)))


@pytest.mark.parametrize(
    "forms",
    ["Kind Kinder Kindern", "Haus Häuser", "Lehrer Lehrerinnen", "Zürich ZUERICH", "city cities", "close closing"],
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len({stem_word(word) for word in split_words(forms)}) == 1


def test_compounds_split_into_known_parts():
    assert load_bundled_vocabulary().split_compound(stem_word("Flughafenstreiks")) == (
        stem_word("Flughafen"),
        stem_word("Streik"),
    )


@given(st.text(), st.text(), st.text())
def test_any_text_gives_profiles_that_round_trip_and_can_be_compared(caption, headline, body):
    photo = build_photo_profile(
        Photo(guid="p", caption=caption + body), Features(model="m", embedding=build_embedding(1))
    )
    article = build_article_profile(
        Story(Article(guid="a", headline=headline, body=body), embeddings=(build_embedding(2),))
    )
    for profile in (photo, article, article.to_headline_stub()):
        adapter = TypeAdapter(type(profile))
        assert adapter.validate_json(adapter.dump_json(profile)) == profile
    assert all(0 < match.score <= 1 for match in select_matches(photo, [Candidate(article)]))


def test_a_profile_stays_small_however_long_the_text():
    body = " ".join(f"Wort{number}x" for number in range(50_000))
    article = build_article_profile(Story(Article(guid="a", body=body)))
    assert len(article.keys) == keys.MAX_ARTICLE_KEYWORDS
    assert len(article.text) < 20_000
    assert len(build_photo_profile(Photo(guid="p", caption=body), None).words) == keys.MAX_PHOTO_KEYWORDS


def test_only_a_link_is_an_untimed_key_and_a_stub_keeps_only_its_headline_key():
    article = build_article_profile(Story(FERRY))
    photo = build_photo_profile(Photo(guid="p", caption="Ein Schiff. (zu dpa: «Fähre getauft»)"), None)
    assert [key.term for key in set(photo.keys) & set(article.keys) if not key.is_timed] == ["link:p"]
    assert (
        set(article.to_headline_stub().keys) == {keys.IndexKey("ref:fahre getauft", is_timed=True)} <= set(photo.keys)
    )


def test_a_photo_without_version_created_uses_noon_of_its_date():
    assert build_photo_profile(Photo(guid="p", taken=date(2026, 3, 12)), None).time == datetime(
        2026, 3, 12, 12, tzinfo=UTC
    )


def test_candidate_selection_keeps_explicit_candidates_and_prefers_selective_keys():
    postings = {
        keys.IndexKey(f"w:{term}", True): [f"{term}{number}" for number in range(keys.MAX_ARTICLES_PER_KEY)]
        for term in "abc"
    }
    postings |= {
        keys.IndexKey("w:rare", True): ["zz"],
        keys.IndexKey("link:p", False): [f"link{number}" for number in range(40)],
    }
    candidates = keys.select_candidates(postings)
    assert len(candidates) == 40 + keys.MAX_SIMILARITY_CANDIDATES
    assert "zz" in candidates
    assert keys.select_candidates(dict(reversed(postings.items()))) == candidates


def test_a_similar_image_raises_the_score_but_matches_nothing_alone():
    model = load_bundled_similarity_model()
    article = build_article_profile(Story(replace(FERRY, links=()), embeddings=(build_embedding(1),)))

    def build_profile(caption, seed):
        return build_photo_profile(
            Photo(guid="p", caption=caption), Features(model="m", embedding=build_embedding(seed))
        )

    similar_score, unrelated_score = (
        model.score_pair(model.build_extractor(build_profile("Eine Fähre.", seed)), article) for seed in (1, 2)
    )
    assert similar_score > unrelated_score + 1
    assert select_matches(build_profile("", 1), [Candidate(article)]) == []


def test_the_similarity_model_round_trips_through_its_files(tmp_path):
    bundled = load_bundled_similarity_model()
    bundled.write_to_directory(tmp_path)
    reloaded = SimilarityModel.from_directory(tmp_path)
    assert (reloaded.vocabulary, reloaded.pair, reloaded.calibration) == (
        bundled.vocabulary,
        bundled.pair,
        bundled.calibration,
    )
    assert np.array_equal(reloaded.centroids.article, bundled.centroids.article)
