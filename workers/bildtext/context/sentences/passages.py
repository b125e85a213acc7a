"""Splits a long article into passages where its vocabulary changes, and summarizes each with a short text."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from bildtext.language.tokens import TaggedSentence

MAX_PASSAGES = 3
TOKENS_PER_PASSAGE = 220
MAX_CHARACTERS = 280
"""About the 64 tokens that the text encoder reads."""
_WINDOW_SENTENCES = 6


def find_passage_starts(sentences: Sequence[TaggedSentence]) -> list[int]:
    """Return the index of the first sentence of each passage after the first; none for a short article."""
    token_offsets = [0, *accumulate(len(sentence.tokens) for sentence in sentences)]
    boundary_count = min(MAX_PASSAGES, token_offsets[-1] // TOKENS_PER_PASSAGE) - 1
    if boundary_count < 1:
        return []
    stem_counts = [_count_noun_stems(sentence) for sentence in sentences]

    def compute_cohesion(index: int) -> float:
        """Return the lexical similarity across the boundary before sentence `index`, plus 1 within a paragraph."""
        before = sum(stem_counts[max(0, index - _WINDOW_SENTENCES) : index], Counter[str]())
        after = sum(stem_counts[index : index + _WINDOW_SENTENCES], Counter[str]())
        return _compute_cosine(before, after) + (sentences[index].paragraph is sentences[index - 1].paragraph)

    min_length = token_offsets[-1] / (2 * boundary_count + 3)
    starts: list[int] = []
    for index in sorted(range(1, len(sentences)), key=compute_cohesion):
        if len(starts) < boundary_count and all(
            abs(token_offsets[index] - token_offsets[boundary]) >= min_length for boundary in (0, *starts, -1)
        ):
            starts.append(index)
    return sorted(starts)


def build_passage_texts(
    headline: str, sentences: Sequence[TaggedSentence], passage_starts: Sequence[int]
) -> tuple[str, ...]:
    """Return one short text per passage: headline and lead, then each later passage's two most typical sentences."""
    lead = " ".join(sentence.get_span().text for sentence in sentences[:2])
    texts = [f"{headline.rstrip('. ')}. {lead}" if headline and lead else headline or lead]
    for start, stop in pairwise([*passage_starts, len(sentences)]):
        stem_counts = [_count_noun_stems(sentence) for sentence in sentences[start:stop]]
        passage_counts = sum(stem_counts, Counter[str]())
        central_indexes = sorted(
            range(len(stem_counts)), key=lambda index: -_compute_cosine(stem_counts[index], passage_counts)
        )[:2]
        texts.append(" ".join(sentences[start + index].get_span().text for index in central_indexes))
    return tuple(" ".join(text.split())[:MAX_CHARACTERS] for text in texts if text)


def _count_noun_stems(sentence: TaggedSentence) -> Counter[str]:
    """Count the nouns and proper names of `sentence` by their first six letters."""
    return Counter(token.lower[:6] for token in sentence.tokens if token.word_class in {"noun", "name"})


def _compute_cosine(left: Counter[str], right: Counter[str]) -> float:
    """Return the cosine similarity of two count vectors, or 0 if either is empty."""
    norm = math.hypot(*left.values()) * math.hypot(*right.values())
    return sum(count * right[stem] for stem, count in left.items()) / norm if norm else 0.0
