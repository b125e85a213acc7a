"""Builds the decoder that a configuration describes."""

from collections.abc import Mapping

from bildtext.models.decoders.base import Decoder
from bildtext.models.decoders.checklist import ChecklistDecoder
from bildtext.models.decoders.config import (
    ChecklistConfig,
    DecoderConfig,
    MergeConfig,
    ShowAndTellConfig,
    SoftAttentionConfig,
    TransformerConfig,
)
from bildtext.models.decoders.lstm import MergeDecoder, ShowAndTellDecoder
from bildtext.models.decoders.soft_attention import SoftAttentionDecoder
from bildtext.models.decoders.transformer import TransformerDecoder


def build_decoder(config: DecoderConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> Decoder:
    """Return a randomly initialized decoder for image vectors of `dimensions` values and each language's vocabulary."""
    match config:
        case TransformerConfig():
            return TransformerDecoder(config, dimensions, vocabulary_sizes)
        case MergeConfig():
            return MergeDecoder(config, dimensions, vocabulary_sizes)
        case ShowAndTellConfig():
            return ShowAndTellDecoder(config, dimensions, vocabulary_sizes)
        case SoftAttentionConfig():
            return SoftAttentionDecoder(config, dimensions, vocabulary_sizes)
        case ChecklistConfig():
            return ChecklistDecoder(config, dimensions, vocabulary_sizes)
