"""Every kind of recurrent decoder, with tiny random weights."""

import pytest
import torch

from bildtext.errors import BadInputError
from bildtext.models.decoders.beam_search import BeamSearch
from bildtext.models.decoders.config import (
    ChecklistConfig,
    DetectorConfig,
    MergeConfig,
    SearchConfig,
    ShowAndTellConfig,
    SoftAttentionConfig,
)
from bildtext.models.decoders.vocabulary import PAD, SPECIAL_TOKENS, Vocabulary
from bildtext.models.decoders.word_detectors import DetectorGuidedDecoder
from bildtext_training.papers.agenda import Agenda, ConstrainedDecoder
from bildtext_training.scenes.decoder.train import build_experiment_decoder
from bildtext_training.scenes.experiment import ToneConfig

VOCABULARY_SIZE, DIMENSIONS = 20, 2 * 49
SIZES = {"width": 16, "word_width": 8, "max_tokens": 6}
KINDS = {
    "merge": (MergeConfig(**SIZES), []),
    "show-and-tell": (ShowAndTellConfig(**SIZES), []),
    "attention": (SoftAttentionConfig(**SIZES), []),
    "checklist": (ChecklistConfig(**SIZES), [9, 12, PAD]),
    "checklist without an agenda": (ChecklistConfig(**SIZES), []),
    "tone by injection": (ToneConfig(method="injection", **SIZES), [-1]),
    "tone by a cell": (ToneConfig(method="cell", **SIZES), [1]),
}
"""Each kind's configuration, and the control values that follow the image features."""


def build_case(kind, row_count=8):
    """Return a random decoder of `kind`, with random features and tokens for it."""
    torch.manual_seed(0)
    config, control_values = KINDS[kind]
    features = torch.cat([torch.randn(row_count, DIMENSIONS) / 10, torch.tensor([control_values] * row_count)], dim=1)
    decoder = build_experiment_decoder(config, DIMENSIONS, {"en": VOCABULARY_SIZE}).eval()
    return decoder, features, torch.randint(len(SPECIAL_TOKENS), VOCABULARY_SIZE, (row_count, 6))


@pytest.mark.parametrize("detector_config", [None, DetectorConfig(words=15)])
@pytest.mark.parametrize("kind", KINDS)
def test_stepwise_decoding_equals_the_forward_pass_and_depends_on_the_image(kind, detector_config):
    decoder, features, tokens = build_case(kind)
    if detector_config:
        decoder = DetectorGuidedDecoder(decoder, detector_config, {"de": 10, "en": VOCABULARY_SIZE})
    forward_logits, state = decoder(features, tokens, "en"), decoder.init_state(features)
    for position, expected in enumerate(forward_logits.unbind(1)):
        logits, state = decoder.decode_step(state, tokens[:, position], "en")
        assert torch.allclose(logits, expected, atol=1e-4)
    assert not torch.allclose(decoder(features.flip(0), tokens, "en"), forward_logits, atol=1e-3)


def test_attention_weights_sum_to_one_over_the_grid():
    decoder, features, tokens = build_case("attention")
    maps = decoder.compute_attention_maps(features, tokens, "en")
    assert maps.shape == (8, 6, 7, 7)
    assert torch.allclose(maps.sum((2, 3)), torch.ones(8, 6))


def test_checklist_mixes_its_three_kinds_of_word_into_one_distribution():
    decoder, features, tokens = build_case("checklist")
    assert torch.allclose(decoder(features, tokens, "en").exp().sum(-1), torch.ones(8, 6), atol=1e-4)


def test_constrained_search_generates_the_required_words_even_with_an_untrained_decoder():
    checklist_decoder, features, _ = build_case("checklist")
    token_ids = torch.arange(VOCABULARY_SIZE)

    def check_required_words(decoder):
        config = SearchConfig(least_end=0)
        search = BeamSearch(decoder, "en", banned_mask=token_ids < 2, no_repeat_mask=token_ids > 7, config=config)
        return [{9, 12} <= set(hypotheses[0].token_ids) for hypotheses in search(features)]

    assert all(check_required_words(ConstrainedDecoder(checklist_decoder)))
    assert not all(check_required_words(checklist_decoder))


def test_agenda_substitutes_an_unknown_word_and_rejects_a_forbidden_one():
    vocabulary = Vocabulary(["dog", "boats", "rowing", "red"])
    agenda = Agenda(["dog", "snorkelling", "dog"], vocabulary, "en")
    assert agenda.get_padded_ids(3) == [*vocabulary.encode_tokens(["dog", "rowing"]), PAD]
    assert agenda.restore_required_words("A dog is rowing.") == "A dog is snorkelling."
    for word in ("homeless", "two words", "<end>"):
        with pytest.raises(BadInputError, match="cannot be required"):
            Agenda([word], vocabulary, "en")
