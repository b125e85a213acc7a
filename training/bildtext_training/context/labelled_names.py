"""Loads German text with annotated names, in a fixed split into a tuning set and a held-out set."""

import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bildtext.errors import BildtextError

ENTITY_TYPES = ("PER", "LOC", "ORG")
Annotation = tuple[str, int, int]
"""An entity type with its start and end offsets in the text."""


@dataclass(frozen=True, slots=True)
class LabelledText:
    """A text, the names annotated in it, and whether it belongs to the tuning set."""

    text: str
    annotations: frozenset[Annotation]
    is_tuning: bool


def load_germeval(data_directory: Path) -> list[LabelledText]:
    """Return the sentences of all GermEval 2014 splits. Raises BildtextError if `data_directory` has none.

    The tuning set is the dev sentences of half of the source pages; all others are held out.
    """
    files = sorted((data_directory / "germeval2014").glob("*.tsv"))
    if not files:
        raise BildtextError(f"no GermEval 2014 files (*.tsv) in {data_directory / 'germeval2014'}")
    return [sentence for path in files for sentence in _read_germeval_file(path)]


def _read_germeval_file(path: Path) -> Iterator[LabelledText]:
    """Yield the sentences of one GermEval TSV file, detokenized, with their outer-level annotations."""
    for block in path.read_text(encoding="utf-8").split("\n\n"):
        rows = [row.split("\t") for row in block.splitlines() if row.strip()]
        source = next((row[1] for row in rows if row[0] == "#"), "")
        text, is_quoted, omits_space = "", False, True
        annotations: list[Annotation] = []
        for _, word, label, *_ in (row for row in rows if row[0] != "#"):
            # The corpus is tokenized and wire text is not, so remove the spaces around punctuation.
            is_closing = word in {".", ",", ":", ";", "!", "?", ")", "“"} or (word == '"' and is_quoted)
            text += word if omits_space or is_closing else f" {word}"
            is_quoted ^= word == '"'
            omits_space = word in {"(", "„"} or (word == '"' and is_quoted)
            if label[2:] in ENTITY_TYPES:
                start = annotations.pop()[1] if label[0] == "I" and annotations else len(text) - len(word)
                annotations.append((label[2:], start, len(text)))
        if text:
            yield LabelledText(
                text, frozenset(annotations), "dev" in path.name and zlib.crc32(source.encode()) % 2 == 0
            )


def load_labelled_news(data_directory: Path) -> list[LabelledText]:
    """Return the teasers and dpa captions in `data_directory` that `news-names.tsv` has model-written labels for."""
    with gzip.open(data_directory / "news" / "de-teasers.jsonl.gz", "rt", encoding="utf-8") as file:
        texts = {("teaser", row["id"]): f"{row['headline']}\n{row['lead']}" for row in map(json.loads, file)}
    with (data_directory / "news" / "dpa-captions.jsonl").open(encoding="utf-8") as file:
        texts |= {("caption", row["id"]): row["caption"] for row in map(json.loads, file)}
    labelled_texts = []
    for row in Path(__file__).with_name("news-names.tsv").read_text(encoding="utf-8").splitlines()[1:]:
        kind, key, split, annotations = row.split("\t")
        if (kind, key) in texts:
            parts = (annotation.split(":") for annotation in annotations.split())
            spans = frozenset((label, int(start), int(end)) for label, start, end in parts)
            labelled_texts.append(LabelledText(texts[kind, key], spans, split == "tuning"))
    return labelled_texts
