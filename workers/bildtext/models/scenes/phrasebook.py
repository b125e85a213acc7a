"""Selects a predefined neutral sentence for an image by similarity in the shared embedding space.

The sentences form trees in which each implies its parent. An image has a probability distribution over embedded
descriptions ("probes"), each of which supports one sentence and all its ancestors. The most specific sentence with
enough support is selected, so uncertainty makes a scene less specific instead of wrong.

That support is for the sentence as a whole: a man who listens beside a microphone looks much like one who speaks into
it. So each error-prone claim (speaking, sitting, a crowd, a pair) has a classifier of its own, and a sentence with a
rejected claim is replaced by a variant without that claim.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bildtext.arrays import FloatArray, softmax
from bildtext.models.decoders.config import RoutingConfig
from bildtext.models.interface import MIN_CONFIDENCE, Slot
from bildtext.models.scenes.content_filter import CONTENT_FILTERS

SUBJECT_PLACEHOLDER = "@"
type _Variant = tuple[dict[str, str], set[int]]
"""A phrase's text by language, and the indexes of the claims that it makes."""
_SUBJECT_ONLY_CONFIDENCE = 0.9 * MIN_CONFIDENCE
"""The confidence factor of a fallback such as "A man is pictured", which keeps it below `MIN_CONFIDENCE`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Phrase:
    """A sentence, or a subject for the sentences that start with `SUBJECT_PLACEHOLDER`. Stored in `design.json`."""

    text: dict[str, str]
    """By language."""
    parent: int | None
    """The index of the less specific phrase that this one implies. Parents precede their children."""
    people: int
    """As `Scene.people`."""
    others: tuple[dict[str, str], ...] = ()
    """Variants of `text` with more or fewer claims. Of those whose claims are accepted, the one with most is used."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim:
    """A statement about people, such as "speaking", that a sentence may only make if its classifier accepts it."""

    name: str
    pattern: str
    """A regular expression that finds the claim in an English sentence."""

    def is_made_by(self, text: dict[str, str]) -> bool:
        """Return True if the English entry of `text` matches `pattern`."""
        return re.search(self.pattern, text["en"], re.IGNORECASE) is not None


@dataclass(frozen=True, slots=True, kw_only=True)
class PhraseSet:
    """The phrasebook's content without its tensors, stored in `design.json` under the key `phrases`."""

    sentences: tuple[Phrase, ...]
    subjects: tuple[Phrase, ...]
    probes: tuple[tuple[int, int | None], ...]
    """The indexes of the sentence and the subject that each probe supports."""
    claims: tuple[Claim, ...] = ()
    """Each has two rows after the probes in the probe matrix: one for the claim, one against it."""


@dataclass(frozen=True, slots=True)
class ScoredSentence:
    """A sentence from the decoder or the phrasebook, with its slots and its confidence."""

    text: str
    slots: tuple[Slot, ...]
    confidence: float


class Phrasebook:
    """Scores `phrases` against image embeddings. The logits are `embedding @ probes.T + biases`."""

    def __init__(self, phrases: PhraseSet, probes: FloatArray, biases: FloatArray, config: RoutingConfig) -> None:
        self._phrases = phrases
        self._probes = probes
        self._biases = biases
        self._config = config
        sentence_indexes = [sentence for sentence, _ in phrases.probes]
        self._probe_sentences = build_ancestor_matrix(phrases.sentences)[sentence_indexes]
        no_subject = np.zeros(len(phrases.subjects), np.float32)
        subject_ancestors = build_ancestor_matrix(phrases.subjects)
        self._probe_subjects = np.stack(
            [no_subject if subject is None else subject_ancestors[subject] for _, subject in phrases.probes]
        )
        people_counts = [phrases.sentences[index].people for index in sentence_indexes]
        self._probe_people_counts = np.eye(3, dtype=np.float32)[people_counts]
        self._has_no_people = np.array([sentence.people == 0 for sentence in phrases.sentences])
        self._min_support = np.array([self._get_min_support(sentence) for sentence in phrases.sentences], np.float32)
        self._probe_count = len(phrases.probes)
        self._sentence_variants = [self._list_variants(sentence) for sentence in phrases.sentences]
        self._subject_variants = [self._list_variants(subject) for subject in phrases.subjects]

    def _list_variants(self, phrase: Phrase) -> list[_Variant]:
        """Return every text of `phrase` with its claims, the one with most claims first."""
        claims = self._phrases.claims if phrase.people else ()
        variants = [
            (text, {index for index, claim in enumerate(claims) if claim.is_made_by(text)})
            for text in (phrase.text, *phrase.others)
        ]
        return sorted(variants, key=lambda variant: -len(variant[1]))

    def _get_min_support(self, sentence: Phrase) -> float:
        """Return the probability that `sentence` needs to replace its parent."""
        if sentence.parent is None or not sentence.people:
            return self._config.detail
        is_child_of_root = self._phrases.sentences[sentence.parent].parent is None
        return self._config.action if is_child_of_root else self._config.circumstance

    def compute_probabilities(self, embeddings: FloatArray) -> FloatArray:
        """Return each image's distribution over the probes, followed by its probability for each claim."""
        logits = embeddings @ self._probes.T + self._biases
        claim_logits = logits[:, self._probe_count :].reshape(len(logits), len(self._phrases.claims), 2)
        return np.concatenate([softmax(logits[:, : self._probe_count]), softmax(claim_logits)[..., 0]], axis=1)

    def predict_people_count(self, probabilities: FloatArray) -> FloatArray:
        """Sum the output of `compute_probabilities` into the probabilities of nobody, one person and more, [..., 3]."""
        return probabilities[..., : self._probe_count] @ self._probe_people_counts

    def compute_overlap_probability(self, probabilities: FloatArray, text: str, language: str) -> float:
        """Return one image's total probability for the sentences that share a content word with `text`."""
        stems = _extract_stems(text, language)
        overlaps = [
            not stems.isdisjoint(_extract_stems(sentence.text[language], language))
            for sentence in self._phrases.sentences
        ]
        return float(probabilities[: self._probe_count][self._probe_sentences[:, overlaps].any(axis=1)].sum())

    def select_sentence(self, probabilities: FloatArray, language: str) -> ScoredSentence:
        """Return the most specific sentence, with its subject, that one image's `probabilities` support."""
        sentences, subjects = self._phrases.sentences, self._phrases.subjects
        accepted_claims = set(np.flatnonzero(probabilities[self._probe_count :] >= self._config.claim).tolist())
        probabilities = probabilities[: self._probe_count]
        support = probabilities @ self._probe_sentences
        if self.predict_people_count(probabilities).argmax() == 0:
            # All sentences about people share a few roots, which would outweigh the many small trees of objects.
            support *= self._has_no_people
        index = _select_deepest_phrase(sentences, support, min_support=self._min_support)
        index, texts = _find_verified_variant(sentences, self._sentence_variants, index, accepted_claims)
        text, confidence = texts[language], float(support[index])
        slots: tuple[Slot, ...] = ()
        if text.startswith(SUBJECT_PLACEHOLDER):
            if sentences[index].parent is None:
                confidence *= _SUBJECT_ONLY_CONFIDENCE
            subject_support = (probabilities * self._probe_sentences[:, index]) @ self._probe_subjects
            subject = _select_deepest_phrase(subjects, subject_support, min_fraction=self._config.subject)
            subject, subject_texts = _find_verified_variant(subjects, self._subject_variants, subject, accepted_claims)
            text = subject_texts[language] + text.removeprefix(SUBJECT_PLACEHOLDER)
            if subjects[subject].people == 1:
                slots = (Slot(type="PER", start=0, end=len(subject_texts[language])),)
        return ScoredSentence(f"{text}.", slots, confidence)


@lru_cache(4096)
def _extract_stems(text: str, language: str) -> frozenset[str]:
    """Return the content words of `text`, stemmed just enough to equate "Hund" with "Hunde" and "dog" with "dogs"."""
    words = set(re.findall(r"\w+", text.lower())) - CONTENT_FILTERS[language].function_words
    return frozenset(word.rstrip("ens") for word in words)


def build_ancestor_matrix(phrases: tuple[Phrase, ...]) -> FloatArray:
    """Return a square matrix with a row for each phrase, holding 1 in the columns of itself and of its ancestors."""
    ancestors = np.eye(len(phrases), dtype=np.float32)
    for index, phrase in enumerate(phrases):
        if phrase.parent is not None:
            ancestors[index] += ancestors[phrase.parent]
    return ancestors


def _find_verified_variant(
    phrases: tuple[Phrase, ...], variants: list[list[_Variant]], index: int, accepted_claims: set[int]
) -> tuple[int, dict[str, str]]:
    """Return the index and text of the nearest phrase, from `index` upwards, with a variant of `accepted_claims` only.

    If even the root has none, returns the root's variant with the fewest claims.
    """
    while True:
        texts = next((texts for texts, claims in variants[index] if claims <= accepted_claims), None)
        if texts or (parent := phrases[index].parent) is None:
            return index, texts or variants[index][-1][0]
        index = parent


def _select_deepest_phrase(
    phrases: tuple[Phrase, ...], support: FloatArray, *, min_fraction: float = 0, min_support: FloatArray | None = None
) -> int:
    """Descend from the root with most `support` through the best-supported children, and return the last index.

    A child needs its entry of `min_support` if that is given, else `min_fraction` of its parent's support.
    """
    selected = int(support.argmax())
    while (parent := phrases[selected].parent) is not None:  # a child can tie with its parent
        selected = parent
    while children := [index for index, phrase in enumerate(phrases) if phrase.parent == selected]:
        child = max(children, key=support.__getitem__)
        if support[child] < (min_fraction * support[selected] if min_support is None else min_support[child]):
            break
        selected = child
    return selected
