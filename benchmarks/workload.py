"""Generates wire files from real German texts and distinct web-size photos: two photos per article, at dpa's rate."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import Image

from support.wire_files import build_article_xml, build_photo_xml

START_TIME = datetime(2026, 3, 12, tzinfo=UTC)
ARTICLE_INTERVAL = timedelta(days=1) / 550


class Workload:
    """Builds articles, photo items and images deterministically by number. Article n has photos 2n and 2n + 1."""

    def __init__(self, data_directory, word_count=250, linked=True, image_subdirectory="news/okc/images"):
        self.linked = linked
        with (data_directory / "10kgnad" / "test.csv").open(encoding="utf-8") as csv_file:
            texts = [text.split() for _, text in csv.reader(csv_file, delimiter=";", quotechar="'")]
        # Each body continues with the following texts, so that all have `word_count` words.
        self.bodies = [
            " ".join([*words for words in texts[start : start + 30]][:word_count]) for start in range(len(texts) - 30)
        ]
        lines = (data_directory / "news" / "dpa-captions.jsonl").read_text("utf-8").splitlines()
        self.rows = [row for row in map(json.loads, lines) if "SPERRFRIST" not in row["caption"].upper()]
        self.image_paths = sorted((data_directory / image_subdirectory).iterdir())
        self._noise_by_width = {}

    def build_image(self, number, width=2048):
        """Return a randomly cropped and enlarged JPEG, with noise so that its file size is realistic."""
        rng = random.Random(number)
        with Image.open(self.image_paths[number % len(self.image_paths)]) as source:
            box = (rng.randrange(30), rng.randrange(30), source.width - rng.randrange(30), source.height)
            pixels = np.asarray(source.convert("RGB").resize((width, width * 2 // 3), box=box), np.int16)
        if width not in self._noise_by_width:
            self._noise_by_width[width] = np.random.default_rng(0).normal(0, 5, (*pixels.shape[:2], 1)).astype(np.int16)
        buffer = io.BytesIO()
        Image.fromarray((pixels + self._noise_by_width[width]).clip(0, 255).astype(np.uint8)).save(
            buffer, "JPEG", quality=85
        )
        return buffer.getvalue()

    def build_article(self, number, body_prefix="", **fields):
        """Return the NewsML of article `number`. `fields` are passed to `build_article_xml`."""
        return build_article_xml(
            f"a{number}",
            headline=self.rows[number % len(self.rows)]["headline"],
            body=body_prefix + self.bodies[number % len(self.bodies)].replace(". ", ".\n\n", 2),
            links=[f"p{2 * number}", f"p{2 * number + 1}"] if self.linked else [],
            created=START_TIME + number * ARTICLE_INTERVAL,
            **fields,
        )

    def build_photo(self, number):
        """Return the NewsML of photo `number`, which refers to its image by file name."""
        caption = self.rows[number % len(self.rows)]["caption"]
        created = START_TIME + number // 2 * ARTICLE_INTERVAL
        return build_photo_xml(
            f"p{number}",
            headline="",
            caption=caption,
            city="",
            taken="",
            href=f"{number:06}-photo.jpg",
            created=created,
        )

    def write_files(self, output_directory, photo_numbers, width=2048):
        """Create `output_directory`, write these photos with their images and articles into it, and return it."""
        output_directory.mkdir(parents=True)
        for number in photo_numbers:
            if number % 2 == 0:
                (output_directory / f"{number:06}-article.xml").write_bytes(self.build_article(number // 2))
            (output_directory / f"{number:06}-photo.xml").write_bytes(self.build_photo(number))
            (output_directory / f"{number:06}-photo.jpg").write_bytes(self.build_image(number, width))
        return output_directory
