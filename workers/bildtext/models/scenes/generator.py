"""Generates the decoder's sentence for an image: beam search, the content filter, then a vote among the hypotheses."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Self

import numpy as np
import torch

from bildtext.arrays import FloatArray, normalize_vectors, softmax
from bildtext.models.decoders.base import Decoder
from bildtext.models.decoders.beam_search import BeamSearch, Hypothesis
from bildtext.models.decoders.config import SearchConfig
from bildtext.models.decoders.factory import build_decoder
from bildtext.models.decoders.vocabulary import PAD, SPECIAL_TOKENS, START, UNKNOWN, Vocabulary, detokenize_sentence
from bildtext.models.decoders.word_detectors import DetectorGuidedDecoder
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.phrasebook import ScoredSentence
from bildtext.models.scenes.weights import Weights

type Scorer = Callable[[Sequence[str]], FloatArray]
"""Returns a reranking score for each of one image's candidate texts."""
type DetectorScorer = Callable[[Sequence[int], float], float]
"""Returns the word detectors' score for one candidate of one image, given its word ids and its log-probability."""


class SentenceGenerator:
    """Generates sentences with `decoder`, which it moves to `device`, in each language of `vocabularies`."""

    def __init__(
        self, decoder: Decoder, vocabularies: Mapping[str, Vocabulary], search_config: SearchConfig, device: str
    ) -> None:
        self._search_config = search_config
        self._device = device
        self._vocabularies = vocabularies
        self._decoder = decoder.to(device).eval()
        self.beam_searches = {language: self._build_beam_search(language) for language in vocabularies}

    @classmethod
    def from_weights(cls, weights: Weights, device: str) -> Self:
        """Build the decoder that `weights` configures, load its tensors, and return a generator for it."""
        config = weights.config
        vocabularies = {language: Vocabulary(words) for language, words in config.words.items()}
        vocabulary_sizes = {language: len(vocabulary) for language, vocabulary in vocabularies.items()}
        decoder = build_decoder(config.decoder, len(weights.decoder_tensors["centre"]), vocabulary_sizes)
        if config.guide:
            decoder = DetectorGuidedDecoder(decoder, config.guide, vocabulary_sizes)
        decoder.load_state_dict({name: torch.from_numpy(tensor) for name, tensor in weights.decoder_tensors.items()})
        return cls(decoder, vocabularies, config.search, device)

    def generate_sentences(
        self, features: FloatArray, language: str, scorers: Sequence[Scorer] = ()
    ) -> list[ScoredSentence | None]:
        """Return the best sentence for each row of `features`, or None where the content filter rejects all.

        `scorers` is empty, or holds one reranking function for each row.
        """
        detector_scorers: list[DetectorScorer] = []
        if isinstance(self._decoder, DetectorGuidedDecoder):
            inputs = torch.from_numpy(features).to(self._device)
            probabilities = self._decoder.predict_word_probabilities(inputs, language)
            detector_scorers = [partial(self._decoder.score_sentence, row) for row in probabilities.numpy(force=True)]
        return [
            self.select_sentence(hypotheses, language, scorer, detector_scorer)
            for hypotheses, scorer, detector_scorer in zip_longest(
                self.search_hypotheses(features, language), scorers, detector_scorers
            )
        ]

    def search_hypotheses(self, features: FloatArray, language: str) -> list[list[Hypothesis]]:
        """Run beam search, and return the unfiltered hypotheses for each row of `features`, best first."""
        return self.beam_searches[language](torch.from_numpy(features))

    def _build_beam_search(self, language: str) -> BeamSearch:
        """Return a search that never generates `PAD`, `START` or `UNKNOWN`, and never repeats a content word."""
        tokens, function_words = self._vocabularies[language].tokens, CONTENT_FILTERS[language].function_words
        no_repeat_mask = torch.tensor([token not in SPECIAL_TOKENS and token not in function_words for token in tokens])
        banned_mask = torch.zeros_like(no_repeat_mask)
        banned_mask[[PAD, START, UNKNOWN]] = True
        return BeamSearch(
            self._decoder, language, banned_mask=banned_mask, no_repeat_mask=no_repeat_mask, config=self._search_config
        )

    def select_sentence(
        self,
        hypotheses: Sequence[Hypothesis],
        language: str,
        scorer: Scorer | None = None,
        detector_scorer: DetectorScorer | None = None,
    ) -> ScoredSentence | None:
        """Return the hypothesis that is most similar to the others, or None if the content filter rejects all.

        This vote drops details that only one beam has. `detector_scorer` replaces the vote, and the weighted score of
        `scorer` is added to either.
        """
        config, content_filter = self._search_config, CONTENT_FILTERS[language]
        candidates = []
        for log_probability, token_ids in hypotheses:
            text, slots = detokenize_sentence(self._vocabularies[language].tokens[token_id] for token_id in token_ids)
            if content_filter.is_allowed(text) and content_filter.is_complete_sentence(text):
                word_ids = [token_id for token_id in token_ids if token_id >= len(SPECIAL_TOKENS)]
                confidence = math.exp(config.doubt * log_probability / (len(word_ids) + 1))
                vote_logit = (log_probability + config.word_bonus * len(word_ids)) / config.temperature
                score = detector_scorer(word_ids, log_probability) if detector_scorer else vote_logit
                candidates.append((ScoredSentence(text, slots, confidence), word_ids, score))
        if not candidates:
            return None
        sentences, word_id_lists, candidate_scores = zip(*candidates, strict=True)
        scores = np.array(candidate_scores, np.float32)
        if not detector_scorer:
            scores = _compute_ngram_similarity(word_id_lists) @ softmax(scores)
        if scorer:
            scores += config.expectation * scorer([sentence.text for sentence in sentences])
        return sentences[int(scores.argmax())]  # type: ignore[no-any-return]

    @torch.inference_mode()
    def compute_log_probabilities(self, features: FloatArray, tokens: Sequence[str], language: str) -> FloatArray:
        """Return the log-probability of each token of one sentence given each row of `features`, [images, tokens]."""
        token_ids = torch.tensor([START, *self._vocabularies[language].encode_tokens(tokens)], device=self._device)
        token_ids = token_ids.expand(len(features), -1)
        logits = self._decoder(torch.from_numpy(features).to(self._device), token_ids[:, :-1], language)
        return np.asarray(logits.log_softmax(-1).gather(2, token_ids[:, 1:, None])[..., 0].cpu())


def _compute_ngram_similarity(sentences: Sequence[Sequence[int]]) -> FloatArray:
    """Return the pairwise cosine similarities of `sentences`, summed over unigrams, bigrams and trigrams of word ids.

    An n-gram's weight grows with its highest id, because a high id is a rare word.
    """
    similarity = np.zeros((len(sentences), len(sentences)), np.float32)
    for order in (1, 2, 3):
        columns: dict[tuple[int, ...], int] = {}
        weights = np.zeros((len(sentences), sum(map(len, sentences))), np.float32)
        for row, word_ids in enumerate(sentences):
            for start in range(len(word_ids) - order + 1):
                ngram = tuple(word_ids[start : start + order])
                weights[row, columns.setdefault(ngram, len(columns))] = math.log(max(ngram) - len(SPECIAL_TOKENS) + 2)
        weights = normalize_vectors(weights)
        similarity += weights @ weights.T
    return similarity
