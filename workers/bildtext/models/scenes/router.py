"""Turns encoder outputs into scenes: routes each image to the decoder or the phrasebook, and counts its people."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bildtext.arrays import FloatArray, softmax
from bildtext.models.interface import MIN_CONFIDENCE, Scene
from bildtext.models.repository import Manifest
from bildtext.models.scenes.phrasebook import Phrasebook, ScoredSentence
from bildtext.models.scenes.reranker import PhraseReranker
from bildtext.models.scenes.weights import Weights

if TYPE_CHECKING:
    from bildtext.models.scenes.generator import SentenceGenerator


class SceneRouter:
    """Generates scenes with the model version in `directory`. Raises `BildtextError` if its files cannot be read.

    The decoder is fluent on images like its training images, and hallucinates on all others. So it only gets images
    that are near a centroid of those (the tensor `landmarks`) and that the `press` classifier does not take for a
    typical press subject, such as a portrait or a speech. The phrasebook gets the rest.
    """

    def __init__(self, directory: Path, device: str = "cpu") -> None:
        self._weights = weights = Weights.from_directory(directory)
        self._device = device
        self._manifest = Manifest.from_directory(directory)
        self._config = weights.config.choice
        self._tensors = weights.router_tensors
        self._rerankers = {
            language: PhraseReranker(phrases, self._tensors, language)
            for language, phrases in weights.config.expected.items()
        }
        self.phrasebook = Phrasebook(
            weights.config.phrases, self._tensors["probes"], self._tensors["probe_biases"], self._config
        )

    @cached_property
    def generator(self) -> "SentenceGenerator":
        """The decoder's generator, built on first use: importing torch takes seconds, and few press photos need it."""
        import torch

        from bildtext.models.scenes.generator import SentenceGenerator

        # The matrices are too small to gain from threads, and idle threads spin on cores that other processes need.
        torch.set_num_threads(1)
        return SentenceGenerator.from_weights(self._weights, self._device)

    def generate_scenes(self, encoder_outputs: FloatArray, language: str) -> list[Scene]:
        """Return a scene for each row of `encoder_outputs`.

        A row whose visual features are zeros, because another model encoded it, goes to the phrasebook.
        """
        embeddings = encoder_outputs[:, : self._manifest.backbone.dimensions]
        features = self._manifest.select_visual_features(encoder_outputs)
        probabilities = self.phrasebook.compute_probabilities(embeddings)
        decoder_rows = np.flatnonzero(self._is_in_distribution(embeddings) & features.any(axis=1))
        decoded_by_row = {}
        if len(decoder_rows):
            reranker = self._rerankers.get(language)
            scorers = [partial(reranker.score_sentences, embeddings[row]) for row in decoder_rows] if reranker else []
            sentences = self.generator.generate_sentences(features[decoder_rows], language, scorers)
            decoded_by_row = dict(zip(decoder_rows.tolist(), sentences, strict=True))
        scenes = []
        for row, count_probabilities in enumerate(self._predict_people_count(embeddings, probabilities)):
            people = int(count_probabilities.argmax()) if count_probabilities.max() >= self._config.people else None
            decoded, fallback = decoded_by_row.get(row), self.phrasebook.select_sentence(probabilities[row], language)
            if decoded and people != 0 and self._is_phrasebook_more_confident(decoded, fallback):
                decoded = None
            if decoded and people == 0 and not self._is_confirmed_by_phrasebook(decoded, probabilities[row], language):
                decoded = None
            sentence = decoded or fallback
            scenes.append(
                Scene(
                    text=sentence.text,
                    language=language,
                    model=f"{language}-{self._manifest.model}",
                    confidence=round(min(sentence.confidence, 1), 2),
                    people=people,
                    slots=sentence.slots,
                    source="decoder" if decoded else "phrasebook",
                )
            )
        return scenes

    def _is_in_distribution(self, embeddings: FloatArray) -> NDArray[np.bool_]:
        """Return True for each image that is near the decoder's training images and is no typical press subject."""
        is_near_centroid = (embeddings @ self._tensors["landmarks"].T).max(axis=1) >= self._config.familiar
        is_in_distribution: NDArray[np.bool_] = is_near_centroid & (self._compute_logit("press", embeddings) < 0)
        return is_in_distribution

    def _is_phrasebook_more_confident(self, decoded: ScoredSentence, fallback: ScoredSentence) -> bool:
        """Return True if `decoded` is below `MIN_CONFIDENCE` and `fallback` exceeds it by the margin `lead`."""
        return decoded.confidence < MIN_CONFIDENCE and fallback.confidence > decoded.confidence + self._config.lead

    def _is_confirmed_by_phrasebook(self, decoded: ScoredSentence, probabilities: FloatArray, language: str) -> bool:
        """Return True if `decoded` has no person slot and shares a word with probable phrasebook sentences.

        This is for images without people, in which the decoder tends to hallucinate a person or a dog.
        """
        if any(slot.type == "PER" for slot in decoded.slots):
            return False
        overlap = self.phrasebook.compute_overlap_probability(probabilities, decoded.text, language)
        return overlap >= self._config.least_echo

    def _predict_people_count(self, embeddings: FloatArray, probabilities: FloatArray) -> FloatArray:
        """Return each image's probabilities of nobody, one person and more, [images, 3]."""
        # Only the phrasebook recognizes images without people. The classifier `several` is better at telling one person
        # from more, so it has twice the phrasebook's weight there.
        counts = self.phrasebook.predict_people_count(probabilities)
        if not self._tensors["several"].any():  # the training captions gave no labels for this classifier
            return counts
        logits = np.stack([np.zeros_like(counts[:, 0]), self._compute_logit("several", embeddings)], axis=1)
        counts[:, 1:] = (counts[:, 1:] + 2 * (1 - counts[:, :1]) * softmax(logits)) / 3
        return counts

    def _compute_logit(self, classifier: str, embeddings: FloatArray) -> FloatArray:
        """Return each image's logit from the linear `classifier`, "press" or "several"."""
        return embeddings @ self._tensors[classifier] + self._tensors[f"{classifier}_bias"]
