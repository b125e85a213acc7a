"""A small deterministic captioner, for tests of everything around the model."""

import hashlib
from datetime import UTC, datetime

import numpy as np

from bildtext.arrays import normalize_vectors, pack_embedding
from bildtext.models.interface import Features, Scene
from bildtext.pipeline.captioning import CaptionOptions
from bildtext.pipeline.offline import OfflinePipeline
from bildtext.wire.reader import read_message

NOW = datetime(2026, 3, 12, 12, tzinfo=UTC)


def _build_embedding(data):
    """Return a pseudo-random unit embedding that depends only on `data`."""
    vector = np.random.default_rng(list(hashlib.sha256(data).digest())).normal(size=768)
    return pack_embedding(normalize_vectors(vector))


class TinyCaptioner:
    """A `Captioner` that derives its outputs from hashes and counts the inputs of each model."""

    def __init__(self):
        self.encoded_count = self.embedded_count = self.described_count = 0

    def get_model_id(self):
        return "tiny@1"

    def encode(self, renditions):
        self.encoded_count += len(renditions)
        return [Features(model="tiny@1", encoder="tiny", embedding=_build_embedding(jpeg)) for jpeg in renditions]

    def describe(self, features, language):
        self.described_count += len(features)
        texts = ["Ein Boot liegt an einem Steg.", "Ein Haus steht an einer Straße."]
        return [
            Scene(text=texts[image.embedding[0] % 2], language=language, model="tiny@1", confidence=0.9, people=0)
            for image in features
        ]

    def embed_texts(self, texts):
        self.embedded_count += len(texts)
        return [_build_embedding(text.encode()) for text in texts]


def build_pipeline(*files, captioner=None):
    """Return an `OfflinePipeline` to which each of `files` has been added as a batch of its own."""
    pipeline = OfflinePipeline(captioner or TinyCaptioner(), CaptionOptions())
    for file in files:
        pipeline.add_items(read_message(file, "test").items)
    return pipeline


def collect_records(pipeline, now=NOW):
    """Return the records of `pipeline` at `now`, by (photo guid, article guid or None)."""
    return {
        (result.record.photo.guid, result.record.article and result.record.article.guid): result.record
        for result in pipeline.generate_captions(now)
    }
