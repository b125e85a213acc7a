"""Intake of new items: each image is encoded once per model, and each article is analysed once per version."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, Protocol

from bildtext.context.analyser import analyse_articles
from bildtext.matching.profiles import ArticleProfile
from bildtext.models.interface import Captioner
from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.resent_images import resolve_resent_images
from bildtext.pipeline.join.store import Store
from bildtext.pipeline.join.versions import (
    ItemId,
    ItemVersion,
    VersionSummary,
    build_headline_stub,
    build_ranking_summary,
    find_superseded,
)
from bildtext.pipeline.model_cache import embed_texts, encode_images
from bildtext.schema.items import Article, Item, Photo, Status
from bildtext.wire.parsing.envelope import remove_inherited_restrictions


class JobScheduler(Protocol):
    """Enqueues the caption jobs that new items cause. Both calls block until the jobs are durable."""

    def enqueue_affected_photos(self, item_ids: Set[ItemId], restricted_ids: Set[ItemId]) -> None:
        """Enqueue a job for each photo whose records the items may change.

        `restricted_ids` are those of `item_ids` that arrived withdrawn, expired or under embargo.
        """

    def enqueue_former_candidates(self, removed_articles: Sequence[ArticleProfile]) -> None:
        """Enqueue a job for each photo that retrieved one of these article versions before their removal."""


def index_items(
    items: Sequence[Item],
    index: JoinIndex,
    captioner: Captioner,
    default_language: str,
    *,
    origins: Mapping[str, str] | None = None,
    reprocess: bool = False,
    scheduler: JobScheduler | None = None,
    time_stage: Callable[[Literal["models", "index"]], AbstractContextManager[object]] = nullcontext,
) -> list[ItemVersion]:
    """Run the models on `items`, add them to `index`, enqueue their jobs, and remove the versions they supersede.

    Returns the new versions. The call blocks, and can be repeated after a failure at any point, because a superseded
    version is removed only after the jobs for its photos are enqueued. A caller that captions all photos afterwards
    passes no `scheduler`. `time_stage` returns the context manager in which a stage runs. See `build_new_versions` for
    `default_language`, `origins` and `reprocess`.
    """
    items = resolve_resent_images(items, index.store)
    item_ids = collect_item_ids(items)
    with time_stage("models"):
        versions = build_new_versions(
            items, index.store, captioner, default_language, origins=origins, reprocess=reprocess
        )
    with time_stage("index"):
        index.add_versions(versions)
        if scheduler:
            now = datetime.now(UTC)
            scheduler.enqueue_affected_photos(
                item_ids, collect_item_ids([item for item in items if not item.is_public(now)])
            )
        removed_articles = index.remove_superseded_versions(item_ids)
        # The removed version's postings may have kept another article out of these photos' candidates.
        if scheduler and removed_articles:
            scheduler.enqueue_former_candidates(removed_articles)
    return versions


def collect_item_ids(items: Sequence[Item]) -> set[ItemId]:
    """Return the distinct (kind, guid) ids of `items`."""
    return {ItemId(item.kind, item.guid) for item in items}


def build_new_versions(
    items: Sequence[Item],
    store: Store,
    captioner: Captioner,
    default_language: str,
    *,
    origins: Mapping[str, str] | None = None,
    reprocess: bool = False,
) -> list[ItemVersion]:
    """Run the models on those `items` that `store` lacks, and return them as versions without storing them.

    With `reprocess`, stored items are included. An item that is already superseded skips the models: an article becomes
    a headline stub and any other is omitted. `default_language` applies to articles that declare none. `origins` maps
    an image hash to the address of its input message. Blocks on `store` and `captioner`.
    """
    stored_summaries = store.get_summaries(collect_item_ids(items))
    received_by_item: defaultdict[ItemId, dict[str, tuple[VersionSummary, Item]]] = defaultdict(dict)
    for item in items:
        if isinstance(item, Photo):
            # An embedded photo follows its article's newest status and embargo, not those it arrived with.
            item = remove_inherited_restrictions(item)
        summary = build_ranking_summary(item)
        received_by_item[summary.item_id][summary.version_id] = (summary, item)

    versions, articles, photos = [], [], []
    for item_id, received in received_by_item.items():
        stored_ids = {summary.version_id for summary in stored_summaries[item_id]}
        superseded_ids = {
            summary.version_id
            for summary in find_superseded([*stored_summaries[item_id], *(summary for summary, _ in received.values())])
        }
        for version_id, (_, item) in received.items():
            if version_id in stored_ids and not reprocess:
                continue
            if isinstance(item, Article):
                item = replace(item, language=item.language or default_language)
            if version_id in superseded_ids:
                if isinstance(item, Article):
                    versions.append(build_headline_stub(item))
            elif isinstance(item, Photo):
                photos.append(item)
            elif isinstance(item, Article) and item.status is Status.USABLE and not item.notice_only:
                articles.append(item)
            else:
                versions.append(ItemVersion(item=item))
    return (
        versions
        + _analyse_articles(articles, store, captioner)
        + _encode_photos(photos, origins or {}, store, captioner)
    )


def _analyse_articles(articles: Sequence[Article], store: Store, captioner: Captioner) -> list[ItemVersion]:
    """Return a version of each article with its analysis and the embeddings of its passages."""
    if not articles:
        return []
    analyses = analyse_articles(articles)
    passages = [passage for analysis in analyses for passage in analysis.passages]
    embeddings = iter(embed_texts(passages, store, captioner))
    return [
        ItemVersion(item=article, analysis=analysis, embeddings=tuple(next(embeddings) for _ in analysis.passages))
        for article, analysis in zip(articles, analyses, strict=True)
    ]


def _encode_photos(
    photos: Sequence[Photo], origins: Mapping[str, str], store: Store, captioner: Captioner
) -> list[ItemVersion]:
    """Return a version of each photo without its rendition. Only usable photos are encoded."""
    renditions = {
        photo.picture_hash: photo.rendition
        for photo in photos
        if photo.picture_hash and photo.rendition and photo.status is Status.USABLE
    }
    features = encode_images(renditions, store, captioner)
    return [
        ItemVersion(
            item=replace(photo, rendition=None), features=features.get(image_hash), origin=origins.get(image_hash, "")
        )
        for photo in photos
        for image_hash in [photo.picture_hash or ""]
    ]
