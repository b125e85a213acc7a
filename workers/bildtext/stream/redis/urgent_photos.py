"""The photos that recent urgent items concern. An item that shares one with an urgent item is urgent as well."""

from collections.abc import Iterable
from time import time
from typing import cast

from redis import Redis

from bildtext.schema.items import Article, Item, Photo

_TTL_SECONDS = 3600


def build_photo_tag(photo_guid: str) -> str:
    """Return the tag of the photo itself."""
    return f"photo {photo_guid}"


def build_tags(item: Item) -> set[str]:
    """Return the tags through which `item` can become urgent: a photo's own, or one for each photo that it links."""
    return {build_photo_tag(item.guid)} if isinstance(item, Photo) else {f"link {guid}" for guid in _list_photos(item)}


def _list_photos(item: Item) -> Iterable[str]:
    """Return the guids of the photos that `item` is or links."""
    if isinstance(item, Photo):
        return [item.guid]
    return item.links if isinstance(item, Article) else [photo_guid for photo_guid, _ in item.ties]


class UrgentPhotos:
    """A Redis sorted set of urgent tags, each of which expires after an hour. Losing it affects only the order."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._key = f"{prefix}urgent"

    def add_items(self, urgent_items: Iterable[Item]) -> None:
        """Mark as urgent the photos that `urgent_items` are or link, and the links to the photos among them."""
        tags = set()
        for item in urgent_items:
            tags |= set(map(build_photo_tag, _list_photos(item)))
            tags |= {f"link {item.guid}"} if isinstance(item, Photo) else set()
        if tags:
            self._redis.zremrangebyscore(self._key, "-inf", time())
            self._redis.zadd(self._key, dict.fromkeys(tags, time() + _TTL_SECONDS))

    def get_tags(self) -> set[str]:
        """Return the tags that are urgent now."""
        return {tag.decode() for tag in cast(list[bytes], self._redis.zrangebyscore(self._key, time(), "+inf"))}
