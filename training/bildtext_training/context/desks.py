"""Loads the 10kGNAD corpus: German articles, each labelled with the newspaper desk that published it."""

import csv
from pathlib import Path

from bildtext.errors import BildtextError


def load_desk_articles(data_directory: Path) -> list[tuple[str, str]]:
    """Return (desk, text) for every 10kGNAD article. Raises BildtextError if `data_directory` has none."""
    files = sorted((data_directory / "10kgnad").glob("*.csv"))
    if not files:
        raise BildtextError(f"no 10kGNAD files (*.csv) in {data_directory / '10kgnad'}")
    articles = []
    for path in files:
        with path.open(encoding="utf-8", newline="") as file:
            articles += [(desk, text) for desk, text in csv.reader(file, delimiter=";", quotechar="'")]
    return articles
