"""Checks every record of two corpora for unsourced names and wrongly pictured people."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bildtext_training.captions.checker import find_unsourced_text, find_wrongly_pictured
from bildtext_training.captions.pairs import PhotoStoryPair, load_dpa_pairs, load_okc_pairs


def evaluate(data: Path) -> dict[str, object]:
    """Run `check_pairs` on okc, with and without its captions, and on the dpa captions in the directory `data`."""
    okc_pairs = load_okc_pairs(data)
    return {
        "okc_with_captions": check_pairs(okc_pairs),
        "okc_pixels_and_article_only": check_pairs(
            [replace(pair, photo=replace(pair.photo, caption="")) for pair in okc_pairs]
        ),
        "dpa_captions": check_pairs(load_dpa_pairs(data)),
    }


def check_pairs(pairs: Sequence[PhotoStoryPair]) -> dict[str, object]:
    """Compose a record for each pair; return counts and the guids of the photos whose record fails a check.

    Failures are reported by guid only, because the corpora's text may not be redistributed.
    """
    records = [json.loads(pair.build_record().to_json()) for pair in pairs]
    documents = [
        (record, asdict(pair.photo), asdict(pair.story.article)) for record, pair in zip(records, pairs, strict=True)
    ]
    return {
        "records": len(records),
        "entities": sum(len(record["entities"]) for record in records),
        "pictured": sum(entity["pictured"] for record in records for entity in record["entities"]),
        "unsourced": [
            photo["guid"] for record, photo, article in documents if any(find_unsourced_text(record, photo, article))
        ],
        "wrongly_pictured": [
            photo["guid"] for record, photo, _ in documents if any(find_wrongly_pictured(record, photo))
        ],
    }
