"""Loads the news corpora as unlinked photos and articles, and splits them by article into tuning and test halves."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

from bildtext.schema.items import Article, Photo

FILES = {
    "okc": "okc/items.jsonl",
    "de-articles": "de-articles.jsonl",
    "de-teasers": "de-teasers.jsonl.gz",
    "dpa-captions": "dpa-captions.jsonl",
}
COMMON_TIMESTAMP = datetime(2026, 1, 1, tzinfo=UTC)


def hash_to_bucket(text: str, salt: str, bucket_count: int) -> int:
    """Map `text` to a deterministic integer in `range(bucket_count)`. Each `salt` gives an independent assignment."""
    return int.from_bytes(blake2b(f"{salt}:{text}".encode(), digest_size=4).digest()) % bucket_count


def is_in_tuning_split(article_guid: str) -> bool:
    """Return True if the article and its photos are in the half used for fitting. The other half is the test set."""
    return hash_to_bucket(article_guid, "split", 2) == 0


def read_rows(data_directory: Path, name: str) -> list[dict[str, Any]]:
    """Read the JSON Lines file of corpus `name`, a key of `FILES`, and return one dict per caption."""
    path = data_directory / "news" / FILES[name]
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


@dataclass(frozen=True, slots=True)
class Corpus:
    """One corpus's articles and photos by guid, with the article that each photo was published with."""

    articles: Mapping[str, Article]
    photos: Mapping[str, Photo]
    article_guid_by_photo: Mapping[str, str]
    publication_dates: Mapping[str, datetime]
    """By article guid. The items themselves all have `COMMON_TIMESTAMP`."""
    image_paths: Mapping[str, Path]

    @classmethod
    def from_directory(cls, data_directory: Path, name: str) -> Self:
        """Load corpus `name`, a key of `FILES`, from `data_directory`."""
        articles, photos, article_guid_by_photo, publication_dates, image_paths = {}, {}, {}, {}, {}
        for row in read_rows(data_directory, name):
            guid = row["article_id"]
            articles[guid] = Article(
                guid=guid,
                version_created=COMMON_TIMESTAMP,
                language=row["lang"],
                headline=row["headline"],
                teaser=row["lead"] or "",
                body=row.get("body", ""),
            )
            publication_dates[guid] = datetime.fromisoformat(row["published"][:10]).replace(tzinfo=UTC)
            photos[row["id"]] = Photo(
                guid=row["id"], version_created=COMMON_TIMESTAMP, language=row["lang"], caption=row["caption"]
            )
            article_guid_by_photo[row["id"]] = guid
            if "image" in row:
                image_paths[row["id"]] = data_directory / "news" / name / row["image"]
        return cls(articles, photos, article_guid_by_photo, publication_dates, image_paths)
