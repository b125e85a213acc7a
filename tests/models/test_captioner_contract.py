"""The `Captioner` contract, for the shipped model both in-process and through Triton."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bildtext.arrays import unpack_embeddings
from bildtext.errors import BadInputError
from bildtext.models.interface import MIN_CONFIDENCE


@pytest.fixture(scope="module", params=["in_process", pytest.param("triton", marks=pytest.mark.server)])
def captioner(request):
    return request.getfixturevalue(f"{request.param}_captioner")


@pytest.fixture(scope="module")
def features(captioner, renditions):
    return dict(zip(renditions, captioner.encode(list(renditions.values())), strict=True))


@pytest.mark.parametrize(
    ("photo_name", "german_word", "english_word", "people"),
    [
        ("katze", "Katze", "cat", 0),
        ("espresso", "Kaffee", "coffee", 0),
        ("rakete", "Rakete", "rocket", 0),
        ("astronautin", "Raumanzug", "space suit", 1),
        ("kamera", "Kamera", "camera", 1),
    ],
)
def test_scene_names_the_subject_of_the_image(captioner, features, photo_name, german_word, english_word, people):
    for language, word in (("de", german_word), ("en", english_word)):
        [scene] = captioner.describe([features[photo_name]], language)
        assert word in scene.text
        assert scene.text[0].isupper() and scene.text.endswith(".")
        expected_model = f"{language}-{captioner.get_model_id()}"
        assert (scene.language, scene.model, scene.people) == (language, expected_model, people)
        assert MIN_CONFIDENCE <= scene.confidence <= 1
        assert len(scene.slots) == people


def test_person_slot_spans_the_whole_subject(captioner, features):
    [scene] = captioner.describe([features["astronautin"]], "de")
    assert [(slot.type, scene.text[slot.start : slot.end]) for slot in scene.slots] == [("PER", "Eine Frau")]


def test_text_embedding_is_closest_to_its_image(captioner, features):
    texts = unpack_embeddings(captioner.embed_texts(["Eine Katze", "Eine Tasse Espresso " * 5000, ""]))
    images = unpack_embeddings([features["katze"].embedding, features["espresso"].embedding])
    assert np.allclose(np.linalg.norm([*texts, *images], axis=1), 1, atol=0.01)
    assert list((images @ texts[:2].T).argmax(axis=1)) == [0, 1]


@pytest.mark.parametrize("corrupt", [lambda jpeg: b"", lambda jpeg: b"<xml/>", lambda jpeg: jpeg[:2000]])
def test_corrupt_image_is_bad_input(captioner, renditions, corrupt):
    with pytest.raises(BadInputError, match="JPEG"):
        captioner.encode([corrupt(renditions["katze"])])


def test_unsupported_language_has_no_scene(captioner, features):
    assert captioner.describe([features["katze"]], "fr") == [None]


def test_features_of_a_retired_version_are_decoded_only_if_the_backbone_is_the_same(captioner, features):
    retired = replace(features["katze"], model="news@000000")
    incompatible = [replace(retired, encoder="other@000000"), replace(retired, embedding=b"\0\0")]
    not_finite = replace(retired, embedding=np.full(768, np.nan, "<f2").tobytes())
    scenes = captioner.describe([*incompatible, not_finite, retired], "de")
    assert scenes == [None, None, None, *captioner.describe([features["katze"]], "de")]


def test_empty_input_returns_an_empty_list(captioner):
    assert captioner.encode([]) == captioner.describe([], "de") == captioner.embed_texts([]) == []


def test_concurrent_calls_return_their_own_scenes(captioner, renditions, features):
    with ThreadPoolExecutor(5) as pool:
        texts = pool.map(lambda jpeg: captioner.describe(captioner.encode([jpeg]), "de")[0].text, renditions.values())
    assert list(texts) == [scene.text for scene in captioner.describe(list(features.values()), "de")]
