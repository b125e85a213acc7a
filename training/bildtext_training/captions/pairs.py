"""Loads the evaluation corpora as photos, each paired with the article that it was published with."""

from dataclasses import dataclass, replace
from pathlib import Path

from bildtext.captions.compose import compose_record
from bildtext.context.analyser import analyse_articles
from bildtext.context.selector.model import Selector
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.interface import Features, Scene
from bildtext.models.repository import get_default_repository
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo
from bildtext.schema.match import Match
from bildtext.schema.record import Record
from bildtext_training.context.pictured import load_examples
from bildtext_training.context.selector import fit_out_of_fold_selectors
from bildtext_training.matching.corpora import Corpus
from bildtext_training.scenes.data.features import track_progress


@dataclass(frozen=True, slots=True)
class PhotoStoryPair:
    """A photo and its analysed article, with the model outputs that `compose_record` takes."""

    photo: Photo
    story: Story
    features: Features | None = None
    scene: Scene | None = None
    selector: Selector | None = None

    def build_record(self, max_length: int | None = None) -> Record:
        """Compose the record in the article's language, as if the article linked the photo."""
        article = self.story.article
        match = Match(article.guid, "link")
        return compose_record(
            self.photo,
            self.features,
            self.scene,
            self.story,
            match,
            language=article.language or "",
            max_length=max_length,
            selector=self.selector,
        )


def load_dpa_pairs(data: Path) -> list[PhotoStoryPair]:
    """Load the dpa captions from the directory `data` and analyse their articles. These photos have no images."""
    corpus = Corpus.from_directory(data, "dpa-captions")
    articles = [
        replace(article, version_created=corpus.publication_dates[guid]) for guid, article in corpus.articles.items()
    ]
    stories = {
        article.guid: Story(article, analyse_articles([article])[0])
        for article in track_progress(articles, "Analysing leads")
    }
    return [PhotoStoryPair(photo, stories[corpus.article_guid_by_photo[guid]]) for guid, photo in corpus.photos.items()]


def load_okc_pairs(data: Path) -> list[PhotoStoryPair]:
    """Load the okc photos from the directory `data`, and run the shipped scene model on them.

    Each pair gets a selector that was trained without its article.
    """
    photos, examples, selectors = (
        Corpus.from_directory(data, "okc").photos.values(),
        load_examples(data),
        fit_out_of_fold_selectors(data),
    )
    captioner = InProcessCaptioner(get_default_repository())
    features = [replace(example.features, model=captioner.get_model_id()) for example in examples if example.features]
    return [
        PhotoStoryPair(photo, example.story, image_features, scene, selectors.get(example.story.article.guid))
        for photo, example, image_features, scene in zip(
            photos, examples, features, captioner.describe(features, "en"), strict=True
        )
    ]
