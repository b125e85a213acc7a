"""The types that every data set reader returns."""

from dataclasses import dataclass, field
from pathlib import Path

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, slots=True)
class Example:
    """A photo's captions by language. Without `image_path`, the example is text only."""

    image_path: Path | None
    captions: dict[str, list[str]] = field(default_factory=dict)


type Splits = dict[str, list[Example]]


def create_empty_splits() -> Splits:
    """Return a new empty list for each of "train", "dev" and "test"."""
    return {split: [] for split in SPLITS}
