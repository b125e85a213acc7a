"""Sentence generation with the shipped decoder."""

import numpy as np
import pytest

from bildtext.arrays import normalize_vectors
from bildtext.models.decoders.vocabulary import SPECIAL_TOKENS
from bildtext.models.repository import DECODER, get_default_repository, list_versions
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext.models.scenes.weights import Weights


@pytest.mark.parametrize("language", ["de", "en"])
def test_shipped_decoder_generates_allowed_complete_sentences_for_its_training_centroids(language):
    repository, content_filter = get_default_repository(), CONTENT_FILTERS[language]
    weights = Weights.from_directory(repository / DECODER / str(list_versions(repository)[-1]))
    assert all(
        content_filter.is_allowed(word) and word not in SPECIAL_TOKENS for word in weights.config.words[language]
    )
    centroids = normalize_vectors(weights.router_tensors["landmarks"][::4])
    results = SentenceGenerator.from_weights(weights, "cpu").generate_sentences(centroids, language)
    sentences = [sentence for sentence in results if sentence]
    texts = [sentence.text for sentence in sentences]
    assert len(set(texts)) > 0.6 * len(results)
    for text in texts:
        words = [word for word in text.lower().strip(".").split() if word not in content_filter.function_words]
        assert len(words) == len(set(words))
        assert text[0].isupper() and content_filter.is_allowed(text) and content_filter.is_complete_sentence(text)
    assert np.mean([any(slot.type == "PER" for slot in sentence.slots) for sentence in sentences]) > 0.3
