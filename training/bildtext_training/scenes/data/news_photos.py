"""The press photos of news/okc, split by article into a tuning half and a held-out half."""

import csv
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from bildtext.errors import BildtextError

LABELS_DIRECTORY = Path(__file__).parents[1] / "phrasebook" / "labels"


@dataclass(frozen=True, slots=True)
class NewsPhoto:
    """A press photo, and the article that it was published with."""

    image_path: Path
    article_id: str

    @property
    def is_held_out(self) -> bool:
        """Whether the photo is reserved for evaluation, as are all photos of its article."""
        return int(_hash_text(self.article_id), 16) % 2 == 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Label:
    """The model-labelled content of a tuning photo, in the phrasebook's English texts."""

    photo: NewsPhoto
    people: int
    """As `Scene.people`."""
    subject: str
    sentences: tuple[str, ...]
    """All are true of the photo; the best is first."""
    claims: frozenset[str] = frozenset()
    """The names of the claims that are true of the photo."""


def read_news_photos(data_directory: Path) -> dict[str, NewsPhoto]:
    """Return the photos of news/okc by id, in a fixed pseudo-random order. Raises `BildtextError` if it is missing."""
    directory = data_directory / "news" / "okc"
    try:
        items = [json.loads(line) for line in (directory / "items.jsonl").read_bytes().splitlines()]
    except FileNotFoundError as error:
        raise BildtextError(f"{data_directory} must hold news/okc/, but {error.filename} is missing") from error
    items.sort(key=lambda item: _hash_text(item["id"]))
    return {item["id"]: NewsPhoto(directory / item["image"], item["article_id"]) for item in items}


def read_labels(data_directory: Path) -> list[Label]:
    """Return the labels of tuning.csv whose photos are in `data_directory`."""
    photos = read_news_photos(data_directory)
    return [
        Label(
            photo=photos[row["photo"]],
            people=int(row["people"]),
            subject=row["subject"],
            sentences=tuple(row["sentences"].split("; ")),
            claims=frozenset(row["claims"].split()),
        )
        for row in read_label_rows("tuning.csv")
        if row["photo"] in photos
    ]


def read_label_rows(file_name: str) -> list[dict[str, str]]:
    """Return the rows of a CSV file in `LABELS_DIRECTORY`, each by column name."""
    with (LABELS_DIRECTORY / file_name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
