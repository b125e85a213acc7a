import gzip
import json

import pytest
from pydantic import ValidationError

from bildtext.errors import BildtextError
from bildtext_training.datasets.reading import DataSets, read_splits


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())


@pytest.fixture
def data_directory(tmp_path):
    """The data sets in their publishers' layouts. Photo 3 is in Flickr8k's "test" and in Multi30k's "train"."""
    (tmp_path / "flickr8k" / "Flicker8k_Dataset").mkdir(parents=True)
    text_directory = tmp_path / "flickr8k" / "Flickr8k_text"
    write_file(
        text_directory / "Flickr8k.token.txt",
        "\ufeff" + "".join(f"{number}_a.jpg#0\tBoat {number} .\r\n" for number in (1, 2, 3)),
    )
    for number, split in enumerate(("train", "dev", "test"), 1):
        write_file(text_directory / f"Flickr_8k.{split}Images.txt", f"{number}_a.jpg\r\n")
    task_directory = tmp_path / "multi30k" / "data" / "task2"
    for subset, numbers in {"train": (4, 3, 1), "val": (5,), "test_2016": (6,)}.items():
        write_file(
            task_directory / "image_splits" / f"{subset}_images.txt", "".join(f"{number}.jpg\n" for number in numbers)
        )
        write_file(
            task_directory / "raw" / f"{subset}.1.de.gz", "".join(f"Boot\u2028{number}.\n" for number in numbers)
        )
    for subset, ids in {"train2017": (7,), "val2017": (8, 9)}.items():
        images = [{"id": number, "file_name": f"{number:012}.jpg", "license": 1} for number in (*ids, 99)]
        captions = [
            {"image_id": number, "id": 0, "caption": text} for number in ids for text in (f"Boat {number}\n", "A  boat")
        ]
        content = json.dumps({"info": {}, "images": images, "annotations": captions})
        write_file(tmp_path / "coco" / "annotations" / f"captions_{subset}.json", content)
    return tmp_path


def get_image_names(examples):
    return [example.image_path and example.image_path.name for example in examples]


def test_multi30k_follows_the_splits_of_flickr8k(data_directory):
    splits = read_splits(data_directory, DataSets.create_default(), data_directory)
    assert splits["test"][0].captions == {"de": ["Boot\u20283."], "en": ["Boat 3 ."]}
    assert [example.captions["de"][0][-2] for example in splits["train"]] == list("1456")
    assert splits["train"][0].image_path == data_directory / "flickr8k" / "Flicker8k_Dataset" / "1_a.jpg"


def test_multi30k_alone_keeps_its_splits_and_uses_the_available_images(data_directory):
    data_sets = DataSets(multi30k="multi30k")
    with pytest.raises(BildtextError, match="no photo to train on"):
        read_splits(data_directory, data_sets, data_directory)
    for number in (3, 6):
        write_file(data_directory / "multi30k" / "flickr30k-images" / f"{number}.jpg", "")
    splits = read_splits(data_directory, data_sets, data_directory)
    assert (get_image_names(splits["train"]), get_image_names(splits["test"])) == (["3.jpg", None, None], ["6.jpg"])


def test_coco_splits_its_validation_set_and_precedes_text_only_examples(data_directory):
    splits = read_splits(
        data_directory, DataSets(flickr8k="flickr8k", multi30k="multi30k", coco="coco"), data_directory
    )
    assert get_image_names(splits["train"]) == ["1_a.jpg", f"{7:012}.jpg", None, None, None]
    assert splits["dev"][1].image_path == data_directory / "coco" / "val2017" / f"{8:012}.jpg"
    assert splits["test"][1].captions == {"en": ["Boat 9", "A boat"]}


@pytest.mark.parametrize(
    ("path", "text", "expected_error"),
    [
        ("coco/annotations/captions_val2017.json", '{"images": 3}', "captions_val2017.json holds no COCO captions"),
        ("multi30k/data/task2/raw/train.1.de.gz", "Nur eins\n", "has 1 captions for 3 photos"),
        ("flickr8k/Flickr8k_text/Flickr_8k.devImages.txt", "0_b.jpg", "no caption for 0_b.jpg"),
        ("flickr8k/Flickr8k_text/Flickr8k.token.txt", None, "Flickr8k.token.txt is missing"),
    ],
)
def test_an_error_names_the_invalid_file(data_directory, path, text, expected_error):
    if text is None:
        (data_directory / path).unlink()
    else:
        write_file(data_directory / path, text)
    with pytest.raises(BildtextError, match=expected_error):
        read_splits(data_directory, DataSets(flickr8k="flickr8k", multi30k="multi30k", coco="coco"), data_directory)


def test_only_a_wire_data_set_is_free_of_research_terms():
    assert not DataSets(wire=".").research_only
    assert DataSets(wire=".", coco="coco").research_only
    with pytest.raises(ValidationError, match="at least one"):
        DataSets()
