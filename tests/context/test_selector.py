import numpy as np
import pytest

from bildtext.arrays import normalize_vectors, pack_embedding
from bildtext.context.selector.model import MAX_PROBABILITY_WITHOUT_PEOPLE, ImageAttributes, load_selector, rank_people
from bildtext.models.interface import Features, Scene
from bildtext_training.context.intervals import bootstrap_percentage
from bildtext_training.context.selector import _fit_attention_weights
from context.context_articles import build_story

TWO_EQUAL_PEOPLE = {
    "de": "Jan Okel hat in Kiel eine Rede gehalten. Maria Sand hat in Ulm eine Rede gehalten.",
    "en": "John Okel gave a speech in Tulsa. Maria Sand gave a speech in Boston.",
}


def build_portrait_features(female):
    """Return the features of a synthetic one-person image; `female` is 1 for a woman and -1 for a man."""
    direction = dict(zip(ImageAttributes._fields, normalize_vectors(load_selector().probes[:, :-1]), strict=True))
    return Features(model="test", embedding=pack_embedding(0.15 * (female * direction["female"] + direction["people"])))


@pytest.mark.parametrize("language", ["de", "en"])
def test_the_image_breaks_a_tie_between_people(language):
    story = build_story(TWO_EQUAL_PEOPLE[language], language)
    assert rank_people(story, build_portrait_features(+1), None)[0][0].name.text == "Maria Sand"
    assert rank_people(story, build_portrait_features(-1), None)[0][0].name.text.endswith("Okel")


def test_without_an_image_the_main_subject_ranks_first():
    body = "Tim Roske lobt Jan Okel. Okel baut in Kiel eine Brücke. Okel will sie 2030 eröffnen."
    (first, high), (_, low) = rank_people(build_story(body, headline="Okel baut"), None, None)
    assert first.name.text == "Jan Okel"
    assert 0 < low < high < 1


def test_a_scene_without_people_caps_the_probability():
    scene = Scene(text="Eine Brücke.", language="de", model="test", confidence=0.9, people=0)
    assert (
        rank_people(build_story(TWO_EQUAL_PEOPLE["de"]), build_portrait_features(1), scene)[0][1]
        == MAX_PROBABILITY_WITHOUT_PEOPLE
    )


def test_a_shortened_name_is_never_suggested():
    assert rank_people(build_story("Jian G. schweigt vor Gericht."), build_portrait_features(-1), None) == []


def test_training_weights_the_predictive_feature():
    tables = np.random.default_rng(0).normal(size=(200, 4, 3)).astype(np.float32)
    weights = _fit_attention_weights([(table, table[:, 1] == table[:, 1].max()) for table in tables])
    assert weights[1] > 5 * abs(weights[[0, 2]]).max()


def test_photos_of_one_article_widen_the_interval():
    hits = np.repeat([True, False] * 5, 20)
    ungrouped, grouped = (
        bootstrap_percentage(hits),
        bootstrap_percentage(hits, [str(index // 20) for index in range(200)]),
    )
    assert ungrouped["value"] == grouped["value"] == 50
    assert grouped["low"] < ungrouped["low"] - 10


"""Ranking of an article's people for a photo, and the selector's training."""
