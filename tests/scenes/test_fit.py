"""Fitting a tiny decoder and its word detectors."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from bildtext.models.decoders.config import DetectorConfig, MergeConfig, SearchConfig
from bildtext.models.decoders.factory import build_decoder
from bildtext.models.decoders.vocabulary import END, START, Vocabulary
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext_training.scenes.data.training_set import TrainingSet
from bildtext_training.scenes.decoder import fit
from bildtext_training.scenes.decoder.word_detectors import fit_word_detectors
from bildtext_training.scenes.experiment import Schedule

VOCABULARY = Vocabulary([f"w{index}" for index in range(8)])


def fit_tiny_decoder(checkpoint_path, dev_captions=None, **schedule_fields):
    """Fit a seeded decoder to four captions, and return its dev losses and its parameters as one vector."""
    torch.manual_seed(0)
    features = torch.eye(4)
    captions = [(row, [START, 8 + row, 12, END]) for row in range(4)] * 5
    training_set = TrainingSet(VOCABULARY, captions, features, features * 0)
    decoder = build_decoder(MergeConfig(width=8, word_width=4), 4, {"en": len(VOCABULARY)})
    schedule = Schedule(batch_tokens=12, learning_rate=0.05, **schedule_fields)
    dev_sets = {"en": replace(training_set, captions=dev_captions)} if dev_captions else {}
    dev_losses = fit.fit_decoder(
        decoder, {"en": training_set}, dev_sets, schedule, seed=0, device="cpu", checkpoint_path=checkpoint_path
    )
    return dev_losses, torch.nn.utils.parameters_to_vector(decoder.parameters())


def test_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    started_epochs = []

    def interrupt_third_epoch(steps, description):
        started_epochs.append(description[:7])
        if len(started_epochs) == 3:
            raise KeyboardInterrupt
        return steps

    _, expected_weights = fit_tiny_decoder(tmp_path / "uninterrupted", epochs=4)
    monkeypatch.setattr(fit, "track_progress", interrupt_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        fit_tiny_decoder(tmp_path / "interrupted", epochs=4)
    assert torch.equal(fit_tiny_decoder(tmp_path / "interrupted", epochs=4)[1], expected_weights)
    assert started_epochs == ["Epoch 1", "Epoch 2", "Epoch 3", "Epoch 3", "Epoch 4"]


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    unseen_captions = [(0, [START, 15, 14, 13, END])]
    dev_losses, weights = fit_tiny_decoder(tmp_path / "two", unseen_captions, epochs=30, patience=2)
    assert len(dev_losses) == np.argmin(dev_losses) + 3 < 30
    assert torch.equal(fit_tiny_decoder(tmp_path / "one", unseen_captions, epochs=30, patience=1)[1], weights)


def test_word_detectors_guide_an_untrained_decoder_to_the_captions_words():
    torch.manual_seed(0)
    features = torch.eye(4).repeat(20, 1)
    captions = [(row, [START, 8 + row % 4, 12, 13, END]) for row in range(80)]
    training_set = TrainingSet(VOCABULARY, captions, features, features * 0)
    untrained_decoder = build_decoder(MergeConfig(), 4, {"en": len(VOCABULARY)})
    decoder = fit_word_detectors(untrained_decoder, DetectorConfig(pull=10), {"en": training_set})
    generator = SentenceGenerator(decoder, {"en": VOCABULARY}, SearchConfig(least_end=0, margin=20), "cpu")
    sentences = generator.generate_sentences(features[:4].numpy(), "en")
    expected_words = [[f"w{index}", "w4", "w5"] for index in range(4)]
    assert [sorted(sentence.text.lower()[:-1].split()) for sentence in sentences] == expected_words
