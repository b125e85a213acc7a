"""Reads COCO's captions as unpacked from its zip archives: `annotations/captions_train2017.json`, `train2017/` etc."""

from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bildtext.errors import BildtextError
from bildtext_training.datasets.examples import Example, Splits


class _Image(BaseModel):
    """An entry of "images" in a captions file."""

    id: int
    file_name: str


class _Annotation(BaseModel):
    """An entry of "annotations" in a captions file."""

    image_id: int
    caption: str


class _Captions(BaseModel):
    """The parts of a COCO captions file that are used."""

    images: list[_Image]
    annotations: list[_Annotation]


def read_coco(directory: Path) -> Splits:
    """Read the newest COCO release in `directory`.

    COCO publishes no test captions, so "val" is split by image id: even ids are "dev" and odd ids "test".
    """
    years = sorted(path.stem[-4:] for path in (directory / "annotations").glob("captions_train????.json"))
    year = years[-1] if years else "2017"
    train, val = (_read_examples(directory, f"{subset}{year}") for subset in ("train", "val"))
    dev, test = ([example for image_id, example in val.items() if image_id % 2 == parity] for parity in (0, 1))
    return {"train": list(train.values()), "dev": dev, "test": test}


def _read_examples(directory: Path, subset: str) -> dict[int, Example]:
    """Return the captioned images of `subset`, such as "train2017", by image id in ascending order.

    Raises `BildtextError` if its captions file is invalid.
    """
    path = directory / "annotations" / f"captions_{subset}.json"
    try:
        content = _Captions.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (UnicodeDecodeError, ValidationError) as error:
        raise BildtextError(f"{path} holds no COCO captions: {str(error)[:300]}") from error
    captions = defaultdict(list)
    for annotation in content.annotations:
        captions[annotation.image_id].append(" ".join(annotation.caption.split()))
    return {
        image.id: Example(directory / subset / image.file_name, {"en": captions[image.id]})
        for image in sorted(content.images, key=lambda image: image.id)
        if image.id in captions
    }
