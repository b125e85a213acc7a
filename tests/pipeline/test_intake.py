"""The order of the intake sequence, on which recovery from a crash depends."""

from unittest.mock import Mock

import pytest

from bildtext.errors import UnavailableError
from bildtext.pipeline.intake import JobScheduler, index_items
from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.versions import ItemId
from bildtext.schema.items import Article, Photo
from support.tiny_model import TinyCaptioner


@pytest.fixture
def index():
    return JoinIndex(SqliteStore())


@pytest.fixture
def scheduler():
    return Mock(JobScheduler)


def add_item(item, index, scheduler=None):
    index_items([item], index, TinyCaptioner(), "de", scheduler=scheduler)


def get_photo_version_numbers(index):
    [summaries] = index.store.get_summaries([ItemId("photo", "p")]).values()
    return sorted(summary.version for summary in summaries)


def test_a_superseded_version_stays_until_the_jobs_are_enqueued(index, scheduler):
    add_item(Photo(guid="p"), index)
    scheduler.enqueue_affected_photos.side_effect = [UnavailableError("Kafka is not available"), None]
    with pytest.raises(UnavailableError):
        add_item(Photo(guid="p", version=2), index, scheduler)
    assert get_photo_version_numbers(index) == [1, 2]
    add_item(Photo(guid="p", version=2), index, scheduler)
    assert get_photo_version_numbers(index) == [2]
    scheduler.enqueue_former_candidates.assert_not_called()


def test_the_photos_are_enqueued_again_after_an_article_version_is_removed(index, scheduler):
    add_item(Article(guid="a", body="Es regnet."), index, scheduler)
    scheduler.enqueue_former_candidates.assert_not_called()
    add_item(Article(guid="a", version=2, body="Es schneit."), index, scheduler)
    [[removed_article]] = scheduler.enqueue_former_candidates.call_args.args
    assert "regn" in removed_article.text
