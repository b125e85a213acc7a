"""Reads Flickr8k and Multi30k in their publishers' layouts."""

import gzip
from collections import defaultdict
from pathlib import Path

from bildtext.errors import BildtextError
from bildtext_training.datasets.examples import Example, Splits, create_empty_splits

_MULTI30K_SPLITS = {"train": "train", "dev": "val", "test": "test_2016"}


def read_flickr8k(directory: Path, multi30k_directory: Path | None = None) -> Splits:
    """Read Flickr8k, and merge in Multi30k if `multi30k_directory` is given.

    Multi30k adds its German captions, and its other photos join "train". The splits are always Flickr8k's, because
    Multi30k's training set contains most of Flickr8k's dev and test photos. Raises `BildtextError` if a file is
    invalid.
    """
    image_directory, text_directory = (
        _choose_subdirectory(directory, "Flicker8k_Dataset", "images"),
        _choose_subdirectory(directory, "Flickr8k_text", "."),
    )
    english_captions = defaultdict(list)
    for line in _read_lines(text_directory / "Flickr8k.token.txt"):
        name, _, caption = line.partition("\t")
        english_captions[name.partition("#")[0]].append(caption)
    multi30k_examples = {
        name: example
        for photos in _read_multi30k_by_name(multi30k_directory).values()
        for name, example in photos.items()
    }
    splits = create_empty_splits()
    for split, examples in splits.items():
        for name in _read_image_names(text_directory / f"Flickr_8k.{split}Images.txt"):
            if name not in english_captions:
                raise BildtextError(f"{text_directory / 'Flickr8k.token.txt'} has no caption for {name}")
            multi30k_example = multi30k_examples.pop(f"{name.partition('_')[0]}.jpg", Example(None))
            examples.append(Example(image_directory / name, multi30k_example.captions | {"en": english_captions[name]}))
    splits["train"] += multi30k_examples.values()
    return splits


def read_multi30k(directory: Path) -> Splits:
    """Read Multi30k in its own splits. A photo that is missing from `flickr30k-images/` is text only."""
    return {split: list(photos.values()) for split, photos in _read_multi30k_by_name(directory).items()}


def _read_multi30k_by_name(directory: Path | None) -> dict[str, dict[str, Example]]:
    """Return Multi30k's examples by split and image file name, or an empty dict if `directory` is None."""
    if directory is None:
        return {}
    task_directory, image_directory = (
        _choose_subdirectory(directory, "data/task2", "task2"),
        directory / "flickr30k-images",
    )
    image_paths = {path.name: path for path in image_directory.glob("*.jpg")}
    splits = {}
    for split, subset in _MULTI30K_SPLITS.items():
        names = _read_image_names(task_directory / "image_splits" / f"{subset}_images.txt")
        splits[split] = photos = {name: Example(image_paths.get(name)) for name in names}
        for path in sorted((task_directory / "raw").glob(f"{subset}.?.??.gz")):
            if len(lines := _read_lines(path)) != len(names):
                raise BildtextError(f"{path} has {len(lines)} captions for {len(names)} photos")
            for name, line in zip(names, lines, strict=True):
                photos[name].captions.setdefault(path.suffixes[-2][1:], []).append(line)
    return splits


def _choose_subdirectory(directory: Path, preferred_name: str, fallback_name: str) -> Path:
    """Return `directory / preferred_name` if that directory exists, else `directory / fallback_name`."""
    return directory / (preferred_name if (directory / preferred_name).is_dir() else fallback_name)


def _read_image_names(path: Path) -> list[str]:
    """Return the whitespace-separated file names in a split file."""
    return " ".join(_read_lines(path)).split()


def _read_lines(path: Path) -> list[str]:
    """Return the lines of a plain or gzipped UTF-8 file. Raises `BildtextError` if it cannot be decoded.

    Only a line feed ends a line: some captions contain other characters at which `splitlines` would split.
    """
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="\n") as lines:
            return [line.rstrip("\r\n") for line in lines]
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError) as error:
        raise BildtextError(f"{path} cannot be read: {error}") from error
