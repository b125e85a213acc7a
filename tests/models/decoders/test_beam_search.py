"""The transformer's key-value cache and beam search, with tiny random weights."""

import pytest
import torch

from bildtext.models.decoders.beam_search import BeamSearch
from bildtext.models.decoders.config import SearchConfig, TransformerConfig
from bildtext.models.decoders.transformer import TransformerDecoder
from bildtext.models.decoders.vocabulary import END, START

VOCABULARY_SIZE = 20


@pytest.fixture
def decoder():
    torch.manual_seed(0)
    config = TransformerConfig(width=16, layers=2, hidden=32, max_tokens=6)
    return TransformerDecoder(config, 8, {"de": VOCABULARY_SIZE}).eval()


def build_search(decoder, margin=12):
    """Return a search of width 4 that bans token 7, and repeats no token above 9."""
    token_ids = torch.arange(VOCABULARY_SIZE)
    config = SearchConfig(width=4, margin=margin, least_end=0)
    return BeamSearch(decoder, "de", banned_mask=token_ids == 7, no_repeat_mask=token_ids > 9, config=config)


def get_token_ids(hypotheses):
    return [hypothesis.token_ids for hypothesis in hypotheses]


def test_cached_decoding_equals_the_forward_pass(decoder):
    embeddings, tokens = torch.randn(3, 8), torch.randint(VOCABULARY_SIZE, (3, 6))
    state = decoder.init_state(embeddings)
    for position, expected in enumerate(decoder(embeddings, tokens, "de").unbind(1)):
        logits, state = decoder.decode_step(state, tokens[:, position], "de")
        assert torch.allclose(logits, expected, atol=1e-5)


def test_hypotheses_have_their_exact_probability_and_respect_the_masks(decoder):
    embeddings = torch.randn(5, 8)
    for embedding, hypotheses in zip(embeddings, build_search(decoder)(embeddings), strict=True):
        assert len(hypotheses) > 4
        for log_probability, token_ids in hypotheses:
            scores = decoder(embedding[None], torch.tensor([[START, *token_ids]]), "de")[0].log_softmax(-1)
            expected = scores[range(len(token_ids) + 1), [*token_ids, END]].sum().item()
            assert log_probability == pytest.approx(expected, abs=1e-3)
            assert 7 not in token_ids
            assert all(token_ids.count(token_id) == 1 for token_id in token_ids if token_id > 9)


def test_hypotheses_do_not_depend_on_the_batch(decoder):
    embeddings, search = torch.randn(6, 8), build_search(decoder)
    for embedding, batched_hypotheses in zip(embeddings, search(embeddings), strict=True):
        assert get_token_ids(search(embedding[None])[0]) == get_token_ids(batched_hypotheses)


@pytest.mark.parametrize("margin", [1, 4, 12])
def test_static_shape_search_finds_the_same_hypotheses(decoder, margin):
    embeddings, search = torch.randn(6, 8), build_search(decoder, margin)
    unpruned = search.collect_hypotheses(*search.search_static_shapes(embeddings))
    assert list(map(get_token_ids, unpruned)) == list(map(get_token_ids, search(embeddings)))


def test_static_shape_search_never_synchronizes_with_the_device(decoder):
    """Tensors on the meta device have no values, so any read that would break a CUDA graph raises."""
    end_scores, _ = build_search(decoder.to("meta")).search_static_shapes(torch.empty(3, 8, device="meta"))
    assert end_scores.shape == (3, 6, 4)
