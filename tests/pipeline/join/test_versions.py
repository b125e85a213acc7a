"""Ranking of copies that have the same version number and creation time."""

import pytest

from bildtext.pipeline.join.versions import select_content_version
from support.version_summaries import LATER, summarize_photo


@pytest.mark.parametrize(
    "fields", [{"embargo": LATER}, {"expires": LATER}, {"restrictions": ("Nur Print",)}, {"newsml": "<newsItem/>"}]
)
def test_the_more_restricted_or_fully_described_copy_wins_whatever_its_hash(fields):
    expected = summarize_photo(content_hash="0", **fields)
    assert select_content_version([summarize_photo(content_hash="f"), expected]) == expected
