"""The recipe of docs/own-model.md, from a directory of wire files to a caption, with the real backbone."""

import io
import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from bildtext import samples
from bildtext.commands import app
from bildtext.errors import BildtextError
from bildtext_training.datasets.wire import read_wire
from bildtext_training.scenes.experiment import find_experiment_file
from bildtext_training.scenes.phrasebook.phrase_files import PHRASE_FILES
from support.wire_files import build_article_xml, build_photo_zip

SAMPLES = Path(samples.__file__).parent
CAT = "Eine getigerte Katze schaut nach rechts."
CAMERA = "Ein Mann steht hinter einer Kamera auf einem Stativ."


def read_sample_image(name, cropped_pixels=0):
    """Return a sample JPEG without its left `cropped_pixels` columns, so that each value gives a distinct image."""
    with Image.open(next(SAMPLES.rglob(f"*{name}*.jpg"))) as image:
        image.crop((cropped_pixels, 0, *image.size)).save(data := io.BytesIO(), "JPEG")
    return data.getvalue()


@pytest.fixture(scope="module")
def wire_directory(tmp_path_factory):
    def build_cat_zip(guid, cropped_pixels, caption="Eine graue Katze blickt zur Seite.", **fields):
        return build_photo_zip(
            guid, image=read_sample_image("katze", cropped_pixels), caption=caption, headline=guid, **fields
        )

    camera_caption = (
        "Regisseur Jan Okel (r) steht hinter einer Kamera auf einem Stativ. Sein Film läuft im Mai. Foto: Jo Ol/dpa"
    )
    files = {
        "cat.zip": build_cat_zip("cat", 0, CAT),
        "cat-again.zip": build_cat_zip("cat-2", 0, CAT),
        "camera.zip": build_photo_zip(
            "camera", image=read_sample_image("kamera"), caption=camera_caption, persons=["Jan Okel"]
        ),
        "film.xml": build_article_xml(
            "film", headline="Neuer Film", body="Jan Okel dreht einen Film.", links=["camera"]
        ),
        "embargoed.zip": build_cat_zip("embargoed", 1, embargo="2999-01-01T00:00:00+01:00"),
        "withdrawn-1.zip": build_cat_zip("withdrawn", 2),
        "withdrawn-2.zip": build_cat_zip("withdrawn", 2, version=2, status="canceled"),
        "reserved.zip": build_cat_zip("reserved", 3, usage_terms="Keine Nutzung für das Training von KI."),
        "trial.zip": build_cat_zip("trial", 4),
        "trial.xml": build_article_xml(
            "case", headline="Prozess um Mord", body="Ein Mann ist angeklagt.", links=["trial"]
        ),
        "elsewhere.zip": build_cat_zip("elsewhere", 5, "Ein Containerschiff liegt im Hafen."),
        "broken.xml": b"<newsMessage",
    }
    directory = tmp_path_factory.mktemp("wire")
    for name, content in files.items():
        (directory / name).write_bytes(content)
    return directory


@pytest.fixture(scope="module")
def training_run(wire_directory, tmp_path_factory):
    """The run directory and stderr of the shipped recipe, scaled down to two photos and three phrases."""
    directory = tmp_path_factory.mktemp("own")
    for name, line in zip(
        PHRASE_FILES, ["Eine Tasse | A cup of coffee", "@ winkt | @ waves", "@ winken | @ wave"], strict=True
    ):
        (directory / name).write_text(line)
    recipe = (
        find_experiment_file("own")
        .read_text()
        .replace("epochs = 12", "epochs = 60")
        .replace("width = 256", "width = 32")
    )
    (directory / "own.toml").write_text(f'phrases = "."\n{recipe}')
    (directory / "run" / "pictures").mkdir(parents=True)
    (directory / "run" / "pictures" / "wire-withdrawn-since.jpg").touch()
    result = invoke_cli(
        "train", "--data", wire_directory, "--experiment", directory / "own.toml", "--run", directory / "run"
    )
    return directory / "run", result.stderr


def invoke_cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.slow
def test_only_public_non_sensitive_photos_that_match_their_caption_are_used(training_run):
    run_directory, messages = training_run
    assert len(list((run_directory / "pictures").iterdir())) == 2
    words = json.loads((run_directory / "design.json").read_text())["words"]["de"]
    assert {word.lower() for word in words} == set(f"{CAT} {CAMERA}".replace(".", "").lower().split())
    for expected_text in (
        "broken.xml",
        "2 are embargoed or withdrawn",
        "1 may not be used",
        "1 do not show",
        "1 belong to a",
    ):
        assert expected_text in " ".join(messages.split())


@pytest.mark.slow
def test_the_model_captions_a_new_photo_and_uses_no_research_data(training_run, tmp_path):
    repository, photo = tmp_path / "repository", tmp_path / "new.zip"
    invoke_cli("export", repository, "--run", training_run[0])
    photo.write_bytes(build_photo_zip("new", image=read_sample_image("kamera", 6), caption="", persons=["Tim Sand"]))
    record = json.loads(invoke_cli("caption", photo, "--model-repository", repository, "--format", "jsonl").stdout)
    assert record["model"].startswith("de-own@")
    assert record["scene"] == CAMERA
    assert record["caption"].startswith("Tim Sand steht")
    model_card = (repository / "decoder" / "1" / "MODEL_CARD.md").read_text()
    assert "own wire" in model_card
    assert not any(word in model_card for word in ("research", "Flickr", "Oklahoma"))


def test_a_wire_without_usable_photos_reports_the_reasons(wire_directory, tmp_path):
    (directory := tmp_path / "wire").mkdir()
    shutil.copy(wire_directory / "embargoed.zip", directory)
    with pytest.raises(BildtextError, match="no photo to learn from; 1 are embargoed or withdrawn"):
        read_wire(directory, tmp_path / "pictures")
    assert not list((tmp_path / "pictures").iterdir())
