"""Nudges the phrasebook's probes towards labelled press photos.

Unaided, the backbone hears a microphone in every man in a suit. A few hundred labels mend such habits, while photos
of other kinds hold the probes in place for everything that the labels do not cover.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.scenes.phrasebook import PhraseSet, build_ancestor_matrix
from bildtext_training.scenes.data.news_photos import Label
from bildtext_training.scenes.experiment import Adaptation
from bildtext_training.scenes.phrasebook.claims import fit_claims


def adapt_probes(
    phrases: PhraseSet,
    probes: FloatArray,
    labels: Sequence[Label],
    embeddings: FloatArray,
    anchors: FloatArray,
    adaptation: Adaptation,
) -> tuple[FloatArray, FloatArray]:
    """Return the moved probes, and their biases. Probes times an embedding are logits; `anchors` have no labels."""
    count = len(phrases.probes)
    sentences = _adapt_sentence_probes(phrases, probes[:count], labels, embeddings, anchors, adaptation)
    claims = fit_claims(phrases.claims, probes[count:], labels, embeddings)
    return np.concatenate([sentences[0], claims[0]]), np.concatenate([sentences[1], claims[1]])


def _adapt_sentence_probes(
    phrases: PhraseSet,
    probes: FloatArray,
    labels: Sequence[Label],
    embeddings: FloatArray,
    anchors: FloatArray,
    adaptation: Adaptation,
) -> tuple[FloatArray, FloatArray]:
    fitting, true = (torch.from_numpy(_build_allowed_probe_mask(phrases, labels, count)) for count in (1, None))
    # A shift belongs to a sentence or subject, and moves the probes of all below it as well.
    sentences, subjects = build_ancestor_matrix(phrases.sentences), build_ancestor_matrix(phrases.subjects)
    shares = np.stack(
        [np.append(sentences[at], subjects[0] * 0 if who is None else subjects[who]) for at, who in phrases.probes]
    )
    moved = torch.from_numpy(shares[:, (true.numpy() @ shares).any(axis=0)])
    centre = embeddings.mean(axis=0)
    photos = torch.from_numpy(np.concatenate([embeddings, anchors]))
    unaided = photos @ torch.from_numpy(probes).T
    anchored = unaided[len(labels) :].softmax(1)
    inputs = torch.cat([(photos - torch.from_numpy(centre)), torch.full((len(photos), 1), _BIAS)], dim=1)
    shifts = torch.zeros(moved.shape[1], inputs.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([shifts], max_iter=40, history_size=8, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimiser.zero_grad()
        beliefs = (unaided + inputs @ shifts.T @ moved.T).log_softmax(1)
        logits, others = beliefs[: len(labels)], beliefs[len(labels) :]
        missed = sum(-logits.masked_fill(~allowed, -1e4).logsumexp(1).sum() / 2 for allowed in (fitting, true))
        drift = -(anchored * others).sum()
        total: Tensor = missed + adaptation.anchoring * drift + adaptation.stiffness * shifts.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(compute_loss)  # type: ignore[no-untyped-call]
    shift = (moved @ shifts).detach().numpy()
    return probes + shift[:, :-1], _BIAS * shift[:, -1] - shift[:, :-1] @ centre


_BIAS = 0.3
"""The constant input, about as large as a photo's distance from the mean."""


def _build_allowed_probe_mask(
    phrases: PhraseSet, labels: Sequence[Label], count: int | None
) -> np.ndarray[tuple[int, int], np.dtype[np.bool_]]:
    """[labels, probes]: the probes of each label's first `count` sentences that have its subject."""
    sentences = {phrase.text["en"]: index for index, phrase in enumerate(phrases.sentences)}
    subjects = {phrase.text["en"]: index for index, phrase in enumerate(phrases.subjects)}
    above = build_ancestor_matrix(phrases.subjects)
    supported = np.array([sentence for sentence, _ in phrases.probes])
    shown = np.array([-1 if subject is None else subject for _, subject in phrases.probes])
    allowed = np.zeros((len(labels), len(phrases.probes)), bool)
    for row, label in zip(allowed, labels, strict=True):
        subject = subjects.get(label.subject, -1)
        # A subject with probes of its own means just that: "several people" are more than two.
        fits = shown == subject if subject in shown else above[shown, subject] > 0
        for sentence in label.sentences[:count]:
            if sentence not in sentences:
                raise BildtextError(f"a tuning label has the sentence {sentence!r}, which the phrasebook lacks")
            own = supported == sentences[sentence]
            row |= own & fits if (own & fits & (shown >= 0)).any() else own
    return allowed
