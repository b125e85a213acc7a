"""CIDEr fine-tuning and the phrase reranker, which both favour what a photo's captions have in common."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider

from bildtext.models.decoders.config import TransformerConfig
from bildtext.models.decoders.factory import build_decoder
from bildtext.models.decoders.vocabulary import END, START, Vocabulary
from bildtext.models.scenes.reranker import PhraseReranker
from bildtext_training.datasets.examples import Example
from bildtext_training.scenes.data.training_set import TrainingSet
from bildtext_training.scenes.decoder.cider import CiderD
from bildtext_training.scenes.decoder.cider_finetune import fine_tune_decoder
from bildtext_training.scenes.decoder.reranker import fit_reranker
from bildtext_training.scenes.experiment import Reward

sentences = st.lists(st.integers(0, 6), min_size=1, max_size=9)


@given(st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=3)), min_size=2, max_size=5))
def test_reward_equals_the_reference_implementation_of_cider(photos):
    def join_ids(token_ids):
        return " ".join(map(str, token_ids))

    references = {row: captions for row, (_, captions) in enumerate(photos)}
    _, expected = Cider().compute_score(
        {row: list(map(join_ids, captions)) for row, captions in references.items()},
        {row: [join_ids(candidate)] for row, (candidate, _) in enumerate(photos)},
    )
    cider = CiderD(references)
    actual = [cider.score_sentences(row, [candidate])[0] for row, (candidate, _) in enumerate(photos)]
    assert actual == pytest.approx(expected)


def test_fine_tuning_makes_each_photos_own_caption_the_most_probable():
    vocabulary = Vocabulary(["boat", "dog"])
    captions = torch.tensor([[START, *vocabulary.encode_tokens([word]), END] for word in ("boat", "dog")])
    features = torch.eye(2, 8)
    torch.manual_seed(0)
    decoder = build_decoder(TransformerConfig(width=16, layers=1, hidden=16, max_tokens=3), 8, {"en": len(vocabulary)})
    training_set = TrainingSet(vocabulary, list(enumerate(captions.tolist())), features, torch.zeros(2, 8))
    fine_tune_decoder(
        decoder, {"en": training_set}, Reward(steps=80, photos=4, samples=8, learning_rate=0.02), 0, "cpu"
    )
    assert decoder(features, captions[:, :1], "en")[:, 0].argmax(1).tolist() == captions[:, 1].tolist()


def test_reranker_prefers_the_sentence_that_resembles_the_captions_of_similar_images():
    captions = ["A boat lies in a harbour.", "An Asian dog runs on a beach."]
    embeddings = np.eye(2, 8, dtype=np.float32).repeat(10, axis=0)
    examples = [Example(None, {"en": [caption]}) for caption in captions for _ in range(10)]
    phrases, tensors = fit_reranker(examples, embeddings, ["en", "de"])
    assert list(phrases) == ["en"]
    assert "asian" not in phrases["en"]
    reranker = PhraseReranker(phrases["en"], tensors, "en")
    candidates = ["A boat lies in the fog.", "A dog runs.", "Nothing known."]
    assert [reranker.score_sentences(embedding, candidates).argmax() for embedding in embeddings[[0, -1]]] == [0, 1]
    assert reranker.score_sentences(embeddings[0], candidates)[2] == 0
