"""Measures how many real dpa captions are ready, and how many of those could be printed unchanged."""

import csv
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path

from scipy.stats import binomtest

from bildtext.schema.items import Photo
from bildtext.schema.reasons import Reason
from bildtext.schema.record import Record
from bildtext_training.captions.pairs import PhotoStoryPair, load_dpa_pairs
from bildtext_training.matching.corpora import hash_to_bucket

VERDICTS_PATH = Path(__file__).with_name("printable.tsv")
"""Model-labelled rows: the labelling round (`reading`), the photo's id, the caption's digest and the verdict."""
SAMPLE_SIZE = 100


def is_held_out(photo: Photo) -> bool:
    """Return True for the fifth of the captions that is reserved for labelling. Equal captions share a split."""
    return hash_to_bucket(photo.caption, "reading", 5) == 0


def compute_digest(text: str | None) -> str:
    """Return the first 8 hex digits of the SHA-256 of `text`; None counts as empty."""
    return sha256((text or "").encode()).hexdigest()[:8]


def is_ready_except_for_pixels(record: Record) -> bool:
    """Return True if `record` has no review reason other than "no-pixels"."""
    return set(record.reasons) <= {Reason.NO_PIXELS}


def sample_records_to_label(
    pairs: Sequence[PhotoStoryPair], records: Sequence[Record], labelling_round: int
) -> list[Record]:
    """Return up to `SAMPLE_SIZE` ready records whose caption no earlier round labelled.

    Held-out photos come first, and the order is seeded by `labelling_round`. `records[i]` belongs to `pairs[i]`.
    """
    labelled_ids = {row["id"] for row in _read_verdict_rows() if int(row["reading"]) < labelling_round}
    labelled_captions = {pair.photo.caption for pair in pairs if pair.photo.guid in labelled_ids}

    def get_sort_key(entry: tuple[PhotoStoryPair, Record]) -> tuple[bool, str]:
        return not is_held_out(entry[0].photo), compute_digest(f"{labelling_round}{entry[0].photo.guid}")

    unlabelled: dict[str, Record] = {}
    for pair, record in sorted(zip(pairs, records, strict=True), key=get_sort_key):
        if pair.photo.caption not in labelled_captions:
            unlabelled.setdefault(pair.photo.caption, record)
    return list(islice(filter(is_ready_except_for_pixels, unlabelled.values()), SAMPLE_SIZE))


def evaluate(data: Path) -> dict[str, object]:
    """Return the fraction of ready dpa captions, the review reason counts and each labelling round's verdicts.

    `data` is the data set directory. The corpus has no images, so the fractions ignore the reason "no-pixels".
    """
    pairs = load_dpa_pairs(data)
    records = [pair.build_record() for pair in pairs]
    held_out = [record for pair, record in zip(pairs, records, strict=True) if is_held_out(pair.photo)]
    ready = list(filter(is_ready_except_for_pixels, records))
    labelling_rounds = sorted({row["reading"] for row in _read_verdict_rows()})
    return {
        "captions": len(records),
        "ready_as_is": sum(record.status == "ready" for record in records),
        "ready_but_for_pixels": _summarize_proportion(len(ready), len(records)),
        "ready_but_for_pixels_set_aside": _summarize_proportion(
            sum(map(is_ready_except_for_pixels, held_out)), len(held_out)
        ),
        "with_wording_from_the_article": _summarize_proportion(sum(map(_is_enriched, records)), len(records)),
        "ready_with_wording_from_the_article": _summarize_proportion(sum(map(_is_enriched, ready)), len(ready)),
        "reasons": dict(Counter(reason for record in records for reason in record.reasons).most_common()),
        "read_as_an_editor": {
            labelling_round: _summarize_verdicts(records, labelling_round) for labelling_round in labelling_rounds
        },
        "to_read_next": " ".join(
            record.photo.guid for record in sample_records_to_label(pairs, records, len(labelling_rounds) + 1)
        ),
    }


def _is_enriched(record: Record) -> bool:
    """Return True if the caption copies text from the article."""
    return any(excerpt.source.guid != record.photo.guid for excerpt in record.excerpts)


def _read_verdict_rows() -> list[dict[str, str]]:
    with VERDICTS_PATH.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _summarize_verdicts(records: Sequence[Record], labelling_round: str) -> dict[str, object]:
    """Return one round's printable fraction, its error counts, and how many captions have changed since."""
    rows = [row for row in _read_verdict_rows() if row["reading"] == labelling_round]
    current_digests = {record.photo.guid: compute_digest(record.caption) for record in records}
    verdict_counts = Counter(row["verdict"] for row in rows)
    return {
        "printable": _summarize_proportion(verdict_counts.pop("printable", 0), len(rows)),
        "faults": dict(verdict_counts),
        "worded_differently_since": sum(current_digests.get(row["id"]) != row["digest"] for row in rows),
    }


def _summarize_proportion(count: int, total: int) -> dict[str, object]:
    """Return `count` of `total` as a percentage with its 95% Wilson interval."""
    interval = binomtest(count, total).proportion_ci(method="wilson")
    return {
        "count": count,
        "of": total,
        "percent": round(100 * count / total, 1),
        "interval": [round(100 * float(bound), 1) for bound in interval],
    }
