"""A generated feed with corrections, withdrawals and embargoes, and its expected final records.

The expectations are written out for each scenario; no bildtext code computes them.
"""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_photo_zip

PICTURE_COUNT = 16
"""Photos share pictures, because encoding them would dominate the run."""
MALFORMED_LENGTH = 300
SCENARIOS = [
    *["plain"] * 4,
    "article corrected",
    "photo corrected",
    "article canceled",
    "photo canceled",
    "article withheld",
    "withheld and returned",
    "link dropped",
    "embargo ends",
    "embargo stays",
]


@dataclass
class Feed:
    """The input files in sending order, and what the output must contain."""

    files: list = field(default_factory=list)
    malformed_count: int = 0
    expected: dict = field(default_factory=dict)
    """By (photo, article): the state ("text", "held" or a withdrawal reason), photo version and article version."""
    embargo_ends: dict = field(default_factory=dict)
    """The end of the embargo, by the marker in the embargoed text."""


def build_marker(story_index, version):
    """Return a 7-digit number that identifies one version of a story's article in a text."""
    return f"{700_000 + story_index}{version}"


def _build_article(story_index, version, links, **fields):
    body = f"Der Landtag hat {build_marker(story_index, version)} Euro für Schulen bewilligt."
    return build_article_xml(
        f"a{story_index}", version=version, links=links, headline="Mehr Geld für Schulen", body=body, **fields
    )


def _build_photo(guid, version, seed):
    caption = f"Ein Segelboot liegt an Steg {version}."
    return build_photo_zip(
        guid, version=version, headline="Segelboot", caption=caption, image=build_jpeg(seed % PICTURE_COUNT, (320, 240))
    )


def build_feed(photo_count, seed, duration_seconds):
    """Return a feed whose short embargoes end over the next `duration_seconds`. Files are reordered and duplicated."""
    rng, feed, now = random.Random(seed), Feed(), datetime.now(UTC).replace(microsecond=0)
    positioned_files = []
    for story_index in range(photo_count // 2):
        scenario = SCENARIOS[story_index % len(SCENARIOS)]
        first_photo, second_photo, article = f"p{story_index}-1", f"p{story_index}-2", f"a{story_index}"
        embargo = {
            "embargo ends": now
            + timedelta(seconds=round(duration_seconds * (2 * story_index / photo_count + 0.2 * rng.random()))),
            "embargo stays": now + timedelta(days=30),
        }.get(scenario)
        files = [
            _build_photo(first_photo, 1, 2 * story_index),
            _build_photo(second_photo, 1, 2 * story_index + 1),
            _build_article(story_index, 1, [first_photo, second_photo], embargo=embargo),
        ]
        pairs = dict.fromkeys([(first_photo, article), (second_photo, article)], ("text", 1, 1))
        unpaired = dict.fromkeys([(first_photo, None), (second_photo, None)], ("text", 1, None))
        if embargo:
            feed.embargo_ends[build_marker(story_index, 1)] = embargo
        if scenario == "article corrected":
            files += [_build_article(story_index, version, [first_photo, second_photo]) for version in (2, 3)]
            pairs = dict.fromkeys(pairs, ("text", 1, 3))
        elif scenario == "photo corrected":
            files.append(_build_photo(first_photo, 2, 2 * story_index))
            pairs[first_photo, article] = ("text", 2, 1)
        elif scenario in ("article canceled", "article withheld"):
            status = scenario.split()[1]
            files.append(build_article_xml(article, version=2, status=status, headline="", body=""))
            pairs = dict.fromkeys(pairs, (status, 1, 2)) | unpaired
        elif scenario == "photo canceled":
            files += [
                build_photo_xml(first_photo, version=2, status="canceled", caption=""),
                _build_photo(first_photo, 3, 2 * story_index),
            ]
            pairs[first_photo, article] = ("canceled", 2, 1)
        elif scenario == "withheld and returned":
            files += [
                build_article_xml(article, version=2, status="withheld", headline="", body=""),
                _build_article(story_index, 3, [first_photo, second_photo]),
            ]
            pairs = dict.fromkeys(pairs, ("text", 1, 3))
        elif scenario == "link dropped":
            files.append(_build_article(story_index, 2, [first_photo]))
            pairs = {(first_photo, article): ("text", 1, 2), (second_photo, None): ("text", 1, None)}
        elif scenario == "embargo stays":
            pairs = dict.fromkeys(pairs, ("held", 1, 1)) | unpaired
        if story_index % 25 == 7:
            files.append(files[2][:MALFORMED_LENGTH])
        feed.expected |= pairs
        positioned_files += [
            (story_index + rng.gauss(0, 10), file) for file in files for _ in range(1 + (rng.random() < 0.1))
        ]
    feed.files = [file for _, file in sorted(positioned_files)]
    feed.malformed_count = sum(len(file) == MALFORMED_LENGTH for file in feed.files)
    return feed
