"""A decoder's training data for one language: captions as token ids, and the features of their images."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.decoders.vocabulary import END, SPECIAL_TOKENS, START, UNKNOWN, Vocabulary
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext_training.datasets.examples import Example
from bildtext_training.scenes.data.features import predict_embeddings_from_text
from bildtext_training.scenes.data.tokenization import PlainTokenizer, WireTokenizer
from bildtext_training.scenes.data.tone_labels import classify_tone
from bildtext_training.scenes.experiment import Experiment, ToneConfig

type EncodedCaption = tuple[int, list[int]]
"""The row of the image in `TrainingSet.features`, and the caption's token ids from `START` to `END`."""


@dataclass(frozen=True, slots=True)
class TrainingSet:
    """One language's encoded captions, and the features of their images."""

    vocabulary: Vocabulary
    captions: list[EncodedCaption]
    features: Tensor
    """The rows of real images come first, then the rows predicted for text-only examples."""
    residuals: Tensor
    """For each real image, the error of predicting its features from text; zeros without text-only examples."""


def build_training_set(
    examples: Sequence[Example],
    features: FloatArray,
    language: str,
    experiment: Experiment,
    vocabulary: Vocabulary | None = None,
) -> TrainingSet:
    """Tokenize and encode the captions of `examples` in `language`, dropping those that the decoder cannot use.

    `features` belong to the first of `examples`; the rest are text-only and get predicted features. The vocabulary is
    built from the captions unless one is given, as for a dev set. Raises `BildtextError` if none can be built.
    """
    tokenizer: WireTokenizer | PlainTokenizer = PlainTokenizer(terse=experiment.wording == "terse")
    if experiment.wording == "wire":
        tokenizer = WireTokenizer((*example.captions.get(language, ()) for example in examples), language)
    tokenized = [
        (row, tokens)
        for row, example in enumerate(examples)
        for caption in example.captions.get(language, ())
        if (tokens := tokenizer.tokenize_caption(caption)) and len(tokens) < experiment.decoder.max_tokens
    ]
    if vocabulary is None:
        if not tokenized:
            raise BildtextError(f"the training data has no usable caption in {language!r}: drop it from [vocabulary]")
        # Captions of real images count three times: the decoder can only ground the words that occur with an image.
        counts = Counter(*tokens * (3 if row < len(features) else 1) for row, tokens in tokenized)
        words = [
            word
            for word, _ in counts.most_common()
            if word not in SPECIAL_TOKENS and CONTENT_FILTERS[language].is_allowed(word) and not tokenizer.is_name(word)
        ]
        vocabulary = Vocabulary(words[: experiment.vocabulary[language]])
    captions = [(row, [START, *vocabulary.encode_tokens(tokens), END]) for row, tokens in tokenized]
    captions = [(row, token_ids) for row, token_ids in captions if token_ids.count(UNKNOWN) < 2]
    if isinstance(experiment.decoder, ToneConfig):
        captions = _oversample_toned_captions(captions, vocabulary)

    residuals = np.zeros(features.shape, features.dtype)
    if len(examples) > len(features):
        # Only the other languages' captions are used, or the predicted features would leak the target words.
        texts = [
            " ".join(
                " ".join(other_captions) for other, other_captions in example.captions.items() if other != language
            )
            for example in examples
        ]
        image_rows = [row for row in range(len(features)) if texts[row]]
        predicted, residuals[image_rows] = predict_embeddings_from_text(
            [texts[row] for row in image_rows], features[image_rows], texts[len(features) :]
        )
        features = np.concatenate([features, predicted], dtype=np.float32)
    return TrainingSet(vocabulary, captions, torch.from_numpy(features), torch.from_numpy(residuals))


def _oversample_toned_captions(captions: list[EncodedCaption], vocabulary: Vocabulary) -> list[EncodedCaption]:
    """Repeat the positive and the negative captions until each are a sixth as many as the neutral; drop mixed ones."""
    tones = [classify_tone([vocabulary.tokens[token_id] for token_id in token_ids]) for _, token_ids in captions]
    counts = Counter(tones)
    return [
        caption
        for caption, tone in zip(captions, tones, strict=True)
        if tone is not None
        for _ in range(max(1, round(counts[0] / 6 / counts[tone])))
    ]
