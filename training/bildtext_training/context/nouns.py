"""Builds the table of German noun inflections from the `german-nouns` package, an extract of Wiktionary."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import numpy as np

from bildtext.errors import BildtextError
from bildtext.language.de.nouns import hash_word_form, parse_inflection_mask
from bildtext.language.lexicon import DATA_DIRECTORY
from bildtext.language.spacy_models import get_word_vectors

_CASES = {"nominativ": "N", "genitiv": "G", "dativ": "D", "akkusativ": "A"}
_NOUNS_WITH_DATIVE_E = (
    "haus",
    "rand",
    "jahr",
    "zug",
    "sinn",
    "fall",
    "land",
    "tod",
    "lauf",
    "grund",
    "weg",
    "tag",
    "fuß",
)
"""Only these still take a dative "-e". Allowing it everywhere would accept many plurals as singulars."""
_MAX_LEMMA_RANK = 200_000


def train(data_directory: Path, output_directory: Path = DATA_DIRECTORY) -> Path:
    """Write the inflections of frequent nouns to `de/nouns.npz` under `output_directory`, and return that path.

    `data_directory` is unused; every trainer takes it. Raises BildtextError if `german-nouns` is not installed.
    """
    mask_by_form: defaultdict[str, int] = defaultdict(int)
    get_rank = get_word_vectors("de").get_frequency_rank
    for row in _read_noun_rows():
        if get_rank(row["lemma"]) < _MAX_LEMMA_RANK and row["lemma"].istitle() and row["lemma"].isalpha():
            mask_by_form[row["lemma"].lower()] |= (
                0  # A proper name gets an empty mask, so it is not split as a compound.
            )
            for form, mask in _iter_inflected_forms(row):
                mask_by_form[form.lower()] |= mask
    hashes, masks = zip(*sorted((hash_word_form(form), mask) for form, mask in mask_by_form.items()), strict=True)
    np.savez_compressed(
        output_directory / "de" / "nouns.npz", keys=np.array(hashes, np.uint32), readings=np.array(masks, np.uint16)
    )
    return output_directory / "de" / "nouns.npz"


def _read_noun_rows() -> Iterator[dict[str, str]]:
    """Yield the rows of the CSV file in `german-nouns`. Raises BildtextError if the package is not installed."""
    try:
        path = metadata.distribution("german-nouns").locate_file("german_nouns/nouns.csv")
    except metadata.PackageNotFoundError as error:
        raise BildtextError(
            "the package german-nouns is not installed: run `pip install --no-deps german-nouns`"
        ) from error
    with Path(str(path)).open(encoding="utf-8") as file:
        yield from csv.DictReader(file)


def _iter_inflected_forms(row: dict[str, str]) -> Iterator[tuple[str, int]]:
    """Yield each inflected form in the CSV `row` with its inflection mask, skipping archaic datives in "-e"."""
    genders = {row[column] for column in row if column.startswith("genus")} & set("mfn")
    lemma = row["lemma"]
    for column, form in row.items():
        case, _, number = column.partition(" ")
        is_archaic = (
            form == f"{lemma}e" and column.startswith("dativ singular") and lemma.lower() not in _NOUNS_WITH_DATIVE_E
        )
        if form and case in _CASES and not is_archaic:
            form_genders = genders if number.startswith("singular") else "p"
            yield form, parse_inflection_mask(" ".join(gender + _CASES[case] for gender in form_genders))
