"""Reads and merges the data sets that an experiment names."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

from bildtext.errors import BildtextError
from bildtext_training.datasets.coco import read_coco
from bildtext_training.datasets.examples import SPLITS, Splits
from bildtext_training.datasets.flickr import read_flickr8k, read_multi30k
lazy from bildtext_training.datasets.wire import read_wire

_RESEARCH_TERMS = "research and education"
_MODEL_CARD_ENTRIES = {
    "flickr8k": (
        "Flickr8k (Hodosh, Young and Hockenmaier 2013): its training photos and their captions",
        _RESEARCH_TERMS,
    ),
    "multi30k": (
        "Multi30k task 2 (Elliott, Frank, Sima'an and Specia 2016) and its English Flickr30k captions, "
        "without the dev and test photos",
        _RESEARCH_TERMS,
    ),
    "coco": (
        "COCO Captions (Chen and others 2015): its training photos and their captions",
        "captions CC BY 4.0; each photo under its own Flickr licence, many of them non-commercial",
    ),
    "wire": ("a newsroom's own wire: public photos, and their captions without names", "as the newsroom holds them"),
}
"""Each data set's description and licence terms."""


class DataSets(BaseModel):
    """The `[data]` table of an experiment: each data set's directory, relative to the data directory."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    flickr8k: Path | None = None
    multi30k: Path | None = None
    coco: Path | None = None
    wire: Path | None = None

    @classmethod
    def create_default(cls) -> Self:
        """Return the default selection: Flickr8k with Multi30k, in directories of those names."""
        return cls(flickr8k=Path("flickr8k"), multi30k=Path("multi30k"))

    @model_validator(mode="after")
    def _require_data_set(self) -> Self:
        if not self.directories:
            raise ValueError(f"name at least one of {', '.join(_MODEL_CARD_ENTRIES)}")
        return self

    @property
    def directories(self) -> dict[str, Path]:
        """The directory of each selected data set, by its name."""
        return {name: directory for name, directory in self if directory}

    @property
    def research_only(self) -> bool:
        """True if any selected data set is not cleared for commercial use."""
        return self.directories.keys() != {"wire"}

    def format_model_card_rows(self) -> str:
        """Return a Markdown row per selected data set for the model card's table of data and terms."""
        return "".join(
            f"| {description} | the decoder, and the tests of what it is given | {terms} |\n"
            for description, terms in (_MODEL_CARD_ENTRIES[name] for name in self.directories)
        )


def read_splits(data_directory: Path, data_sets: DataSets, rendition_directory: Path) -> Splits:
    """Read and merge `data_sets` from `data_directory`. In each split, the examples with an image come first.

    The working renditions of a wire data set are written to `rendition_directory`. Raises `BildtextError` if a file is
    missing or invalid, or if no training example has an image.
    """
    directories = {name: data_directory / directory for name, directory in data_sets.directories.items()}
    for name, directory in directories.items():
        if not directory.is_dir():
            raise BildtextError(f"{directory} is missing: the experiment looks there for the data set {name}")
    loaded_sets = []
    try:
        if "flickr8k" in directories:
            loaded_sets.append(read_flickr8k(directories["flickr8k"], directories.get("multi30k")))
        elif "multi30k" in directories:
            loaded_sets.append(read_multi30k(directories["multi30k"]))
        if "coco" in directories:
            loaded_sets.append(read_coco(directories["coco"]))
    except FileNotFoundError as error:
        raise BildtextError(f"{error.filename} is missing: docs/own-model.md shows each data set's layout") from error
    if "wire" in directories:
        loaded_sets.append(read_wire(directories["wire"], rendition_directory))
    splits = {
        split: sorted(
            (example for loaded_set in loaded_sets for example in loaded_set[split]),
            key=lambda example: not example.image_path,
        )
        for split in SPLITS
    }
    if not any(example.image_path for example in splits["train"]):
        raise BildtextError(f"the data sets in {data_directory} have no photo to train on")
    return splits
