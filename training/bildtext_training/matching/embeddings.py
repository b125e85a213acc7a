"""Embeds the OKC corpus, the only one with images, with the same calls that a worker makes."""

from pathlib import Path

from bildtext.context.analyser import analyse_articles
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import get_default_repository
from bildtext.wire.images.rendition import build_working_rendition
from bildtext_training.matching.corpora import Corpus

type Embeddings = dict[str, tuple[bytes, ...]]
"""Packed embeddings by guid: one for a photo, and one for each passage of an article."""


def embed_okc(data_directory: Path) -> Embeddings:
    """Run the bundled models on every image and article of the OKC corpus, and return their embeddings."""
    corpus, captioner = Corpus.from_directory(data_directory, "okc"), InProcessCaptioner(get_default_repository())
    image_features = captioner.encode(
        [build_working_rendition(path.read_bytes()) for path in corpus.image_paths.values()]
    )
    embeddings: Embeddings = {
        guid: (features.embedding,) for guid, features in zip(corpus.image_paths, image_features, strict=True)
    }
    for guid, analysis in zip(corpus.articles, analyse_articles(list(corpus.articles.values())), strict=True):
        embeddings[guid] = tuple(captioner.embed_texts(analysis.passages))
    return embeddings
