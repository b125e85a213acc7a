"""Trains the bundled similarity model on the tuning half of the corpora."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bildtext.matching.image_similarity import Centroids, decode_embedding
from bildtext.matching.similarity import SimilarityModel
from bildtext.matching.stemming import BUNDLED_MODEL_DIRECTORY
from bildtext_training.matching.corpora import FILES, Corpus, is_in_tuning_split
from bildtext_training.matching.embeddings import Embeddings, embed_okc
from bildtext_training.matching.fitting import fit_similarity
from bildtext_training.matching.idf import build_vocabulary
from bildtext_training.matching.pools import MatchingDataset, split_into_periods

_PERIOD_ARTICLE_COUNT = 200
_TEASER_STRIDE = 5
# Teasers are numerous and have no body, so each has a lower sample weight than a photo with a full article.
_TEASER_WEIGHT = 0.08
_WITHOUT_PIXELS_WEIGHT = 0.3


def train(
    data_directory: Path, output_directory: Path = BUNDLED_MODEL_DIRECTORY, embeddings: Embeddings | None = None
) -> SimilarityModel:
    """Fit the vocabulary, centroids and weights, and save them to `output_directory`, by default in the package.

    `embeddings` are those of the OKC corpus; they are computed if omitted.
    """
    embeddings = embeddings or embed_okc(data_directory)
    corpora = {name: Corpus.from_directory(data_directory, name) for name in FILES}
    vocabulary = build_vocabulary(list(corpora.values()))
    tuning_guids = {name: list(filter(is_in_tuning_split, corpus.articles)) for name, corpus in corpora.items()}

    okc = MatchingDataset.from_corpus(corpora["okc"], tuning_guids["okc"], embeddings, vocabulary)
    without_pixels = replace(okc, photos=[(replace(photo, embedding=""), article) for photo, article in okc.photos])
    datasets = [
        (okc, 1.0),
        (without_pixels, _WITHOUT_PIXELS_WEIGHT),
        (MatchingDataset.from_corpus(corpora["de-articles"], tuning_guids["de-articles"], {}, vocabulary), 1.0),
    ]
    for name, stride in (("de-teasers", _TEASER_STRIDE), ("dpa-captions", 1)):
        for guids in list(split_into_periods(corpora[name], tuning_guids[name], _PERIOD_ARTICLE_COUNT))[::stride]:
            datasets.append((MatchingDataset.from_corpus(corpora[name], guids, {}, vocabulary), _TEASER_WEIGHT))
    # One large pool gives the calibration examples in which the best of thousands of articles is only a related one.
    large_dataset = MatchingDataset.from_corpus(corpora["de-teasers"], tuning_guids["de-teasers"], {}, vocabulary)
    datasets.append((replace(large_dataset, photos=large_dataset.photos[::_TEASER_STRIDE]), _TEASER_WEIGHT))

    centroids = Centroids(
        image=np.mean([decode_embedding(photo.embedding) for photo, _ in okc.photos], axis=0),
        article=np.mean([decode_embedding(article.embedding) for article in okc.pool.articles.values()], axis=0),
    )
    model = fit_similarity(datasets, vocabulary, centroids)
    model.write_to_directory(output_directory)
    return model
