"""Reads a newsroom's own wire files as a data set, parsed and matched exactly as by `bildtext caption`."""

import hashlib
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import override

from bildtext import arrays
from bildtext.commands.terminal import create_progress_display, print_message
from bildtext.context.sensitivity import is_sensitive
from bildtext.errors import BildtextError
from bildtext.models.factory import get_repository_path
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.interface import Captioner, Features, Scene
from bildtext.pipeline.captioning import CaptionOptions
from bildtext.pipeline.offline import BATCH_SIZE, OfflinePipeline
from bildtext.schema.analysis import Story
from bildtext.schema.items import Item, Photo
from bildtext.settings import load_settings
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext.wire.reader import read_paths
from bildtext_training.datasets.examples import Example, Splits, create_empty_splits
from bildtext_training.datasets.nameless import build_nameless_caption

MIN_SIMILARITY = 0.08
"""The image-text cosine similarity below which a caption is considered not to describe its image."""

_NO_TRAINING = re.compile(r"\b(?:KI|AI|TDM)\b|(?i:mining|machine learning|maschinelle[ns] Lernen|train(?:ing|ier))")
_SPLIT_BY_BUCKET = {0: "dev", 1: "test"}


@dataclass(frozen=True, slots=True)
class MatchedPhoto:
    """A public photo with its image features and the public articles that it is matched to."""

    photo: Photo
    stories: tuple[Story, ...]
    language: str
    features: Features
    image_path: Path


class _EncoderOnlyCaptioner(InProcessCaptioner):
    """Encodes images for matching but describes none, so that no earlier model's scenes reach the training data."""

    @override
    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        return [None] * len(features)


def read_wire(directory: Path, output_directory: Path, captioner: Captioner | None = None) -> Splits:
    """Return one example per distinct usable image in the wire files in `directory`, with a caption without names.

    Writes the examples' renditions to `output_directory`, deletes those of earlier runs, and prints how many photos
    were excluded and why. Raises `BildtextError` if no photo is usable.
    """
    settings = load_settings()
    captioner = captioner or _EncoderOnlyCaptioner(get_repository_path(settings))
    splits, excluded_counts, kept_paths = create_empty_splits(), Counter[str](), set[Path]()
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory) as temp_directory:
        matched_photos = read_matched_photos(
            directory, Path(temp_directory), captioner, settings.language, excluded_counts
        )
        captioned_photos = list(_build_training_captions(matched_photos, excluded_counts))
        for matched, caption in _filter_by_similarity(captioned_photos, captioner, excluded_counts):
            if (image_path := output_directory / matched.image_path.name) in kept_paths:
                excluded_counts["are copies of another"] += 1
                continue
            kept_paths.add(matched.image_path.replace(image_path))
            splits[_assign_split(matched)].append(Example(image_path, {matched.language: [caption]}))
    for stale_path in set(output_directory.glob("wire-*.jpg")) - kept_paths:
        stale_path.unlink()
    exclusion_summary = "".join(f"; {count} {reason}" for reason, count in excluded_counts.most_common())
    if not kept_paths:
        raise BildtextError(f"{directory} has no photo to learn from{exclusion_summary}")
    print_message(f"{len(kept_paths)} photos of {directory} can be learned from{exclusion_summary}")
    return splits


def read_matched_photos(
    directory: Path, rendition_directory: Path, captioner: Captioner, language: str, excluded_counts: Counter[str]
) -> list[MatchedPhoto]:
    """Match the wire files in `directory` and return the public photos that have an image, sorted by guid.

    Writes the renditions to `rendition_directory`, and adds the other photos to `excluded_counts` by reason. `language`
    applies to items that declare none.
    """
    pipeline = OfflinePipeline(captioner, CaptionOptions(language), on_failure=print_message)
    with create_progress_display() as progress:
        for items in batched(
            progress.track(_read_items(directory), description="Reading the wire"), BATCH_SIZE, strict=False
        ):
            pipeline.add_items(items)
            for item in items:
                if isinstance(item, Photo) and item.rendition:
                    _get_rendition_path(rendition_directory, item).write_bytes(item.rendition)
    matched_photos: dict[str, MatchedPhoto] = {}
    public_guids = set()
    # Only a record that may be published has sources.
    for sources in (result.sources for result in pipeline.generate_captions(datetime.now(UTC)) if result.sources):
        public_guids.add(guid := sources.photo.guid)
        if sources.features:
            stories = (
                *(matched_photos[guid].stories if guid in matched_photos else ()),
                *filter(None, [sources.story]),
            )
            image_path = _get_rendition_path(rendition_directory, sources.photo)
            matched_photos[guid] = MatchedPhoto(sources.photo, stories, sources.language, sources.features, image_path)
    excluded_counts += Counter(
        {
            "are embargoed or withdrawn": len(pipeline.photo_guids) - len(public_guids),
            "have no pixels": len(public_guids) - len(matched_photos),
        }
    )
    return [matched_photos[guid] for guid in sorted(matched_photos)]


def _read_items(directory: Path) -> Iterator[Item]:
    """Yield the items parsed from `directory`, and print each parse failure."""
    for parse_result in read_paths([directory]):
        for failure in parse_result.failures:
            print_message(failure)
        yield from parse_result.items


def _get_rendition_path(rendition_directory: Path, photo: Photo) -> Path:
    return rendition_directory / f"wire-{photo.picture_hash}.jpg"


def _build_training_captions(
    matched_photos: Sequence[MatchedPhoto], excluded_counts: Counter[str]
) -> Iterator[tuple[MatchedPhoto, str]]:
    """Yield each photo with its caption reduced to a description without names.

    A photo whose terms forbid training, whose story is sensitive or whose caption cannot be reduced is counted in
    `excluded_counts` instead.
    """
    for matched in matched_photos:
        photo, parts = matched.photo, parse_caption(matched.photo)
        if any(map(_NO_TRAINING.search, (*photo.restrictions, *parts.restrictions))):
            excluded_counts["may not be used for training"] += 1
        elif any(story.analysis.sensitive for story in matched.stories) or is_sensitive(
            " ".join(sentence.text for sentence in parts.sentences), matched.language
        ):
            excluded_counts["belong to a story of crime, illness or an accident"] += 1
        elif caption := build_nameless_caption(photo, parts, matched.stories, matched.language):
            yield matched, caption
        else:
            excluded_counts["have no caption that describes them without names"] += 1


def _filter_by_similarity(
    captioned_photos: Sequence[tuple[MatchedPhoto, str]], captioner: Captioner, excluded_counts: Counter[str]
) -> Iterator[tuple[MatchedPhoto, str]]:
    """Yield the pairs whose image and caption reach `MIN_SIMILARITY`, and count the others in `excluded_counts`."""
    for batch in batched(captioned_photos, BATCH_SIZE, strict=False):
        image_embeddings = arrays.unpack_embeddings([matched.features.embedding for matched, _ in batch])
        text_embeddings = arrays.unpack_embeddings(captioner.embed_texts([caption for _, caption in batch]))
        for pair, similarity in zip(batch, (image_embeddings * text_embeddings).sum(axis=1), strict=True):
            if similarity >= MIN_SIMILARITY:
                yield pair
            else:
                excluded_counts["do not show what their caption says"] += 1


def _assign_split(matched: MatchedPhoto) -> str:
    """Return "train", "dev" or "test" (90%, 5%, 5%) from a hash of the photo's article, headline or guid.

    The photos of one story look alike, so they share a split. Adding photos to the archive moves none of them.
    """
    group_key = min(
        (story.article.guid for story in matched.stories), default=matched.photo.headline or matched.photo.guid
    )
    return _SPLIT_BY_BUCKET.get(int(hashlib.sha256(group_key.encode()).hexdigest(), 16) % 20, "train")
