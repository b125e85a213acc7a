"""Trains a tiny model on the sample photos with the real backbone, exports it, and serves it."""

import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

from bildtext.errors import BildtextError
from bildtext.local.service import ProcessId, find_free_ports, stop_process_groups
from bildtext.local.triton import build_service
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import DECODER, Manifest, get_default_repository
from bildtext.models.scenes.weights import CONFIG_FILE, compute_fingerprint
from bildtext_training.datasets.reading import DataSets, read_splits
from bildtext_training.scenes.evaluation.scores import evaluate_scenes
from bildtext_training.scenes.export import MODEL_CARD_FILE, export_run
from bildtext_training.scenes.export_verification import REFERENCE_OUTPUTS_FILE
from bildtext_training.scenes.phrasebook.phrase_files import PHRASE_FILES
from bildtext_training.scenes.train import train_scene_model
from support.servers import wait_until
from support.wire_files import build_photo_zip

pytestmark = pytest.mark.slow

CAPTIONS = {
    "katze": ("Eine Katze schaut nach rechts.", "A cat looks right ."),
    "kamera": ("Ein Mann filmt in einer Stadt.", "A man films in a city ."),
    "astronautin": ("Zwei Menschen warten auf den Start.", "Two people wait for launch ."),
    "rakete": ("Eine Rakete wartet im Dunkeln.", "A rocket waits at night ."),
}
EXPERIMENT = f"""
name = "tiny"
phrases = "phrases"
vocabulary = {{ de = 50, en = 50 }}
decoder = {{ width = 32, layers = 1, hidden = 64 }}
schedule = {{ text_only_shares = {[1] * 5 + [0] * 50}, batch_tokens = 40, learning_rate = 0.005 }}
"""


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory, renditions):
    """Photos 0 to 2 are for training and 3 is for testing; Multi30k has all of them in its "train", and a fifth."""
    directory = tmp_path_factory.mktemp("data")
    flickr, multi30k = directory / "flickr8k", directory / "multi30k" / "task2"
    for subdirectory in (flickr / "images", multi30k / "raw", multi30k / "image_splits", directory / "phrases"):
        subdirectory.mkdir(parents=True)
    file_names = [f"{index}_{name}.jpg" for index, name in enumerate(CAPTIONS)]
    for file_name, name in zip(file_names, CAPTIONS, strict=True):
        (flickr / "images" / file_name).write_bytes(renditions[name])
    lines = [
        f"{file_name}#{index}\t{english}"
        for file_name, (_, english) in zip(file_names, CAPTIONS.values(), strict=True)
        for index in range(5)
    ]
    (flickr / "Flickr8k.token.txt").write_text("\n".join(lines))
    for split, split_names in {"train": file_names[:3], "dev": file_names[1:2], "test": file_names[3:]}.items():
        (flickr / f"Flickr_8k.{split}Images.txt").write_text("\n".join(split_names))
    for split, count in {"train": 5, "val": 0, "test_2016": 0}.items():
        image_list = "\n".join(f"{index}.jpg" for index in range(count))
        (multi30k / "image_splits" / f"{split}_images.txt").write_text(image_list)
    caption_pairs = [*CAPTIONS.values(), ("Ein Hund bellt laut.", "A dog barks loudly .")]
    for language, texts in zip(("de", "en"), zip(*caption_pairs, strict=True), strict=True):
        for number in range(1, 6):
            (multi30k / "raw" / f"train.{number}.{language}.gz").write_bytes(gzip.compress("\n".join(texts).encode()))
    phrases = ("Eine Tasse steht da | A cup of coffee", "@ winkt | @ waves", "@ winken | @ wave")
    for file_name, line in zip(PHRASE_FILES, phrases, strict=True):
        (directory / "phrases" / file_name).write_text(line)
    (directory / "tiny.toml").write_text(EXPERIMENT)
    return directory


@pytest.fixture(scope="module")
def run_directory(data_directory):
    train_scene_model(data_directory, data_directory / "run", data_directory / "tiny.toml")
    return data_directory / "run"


def test_flickr_test_photo_is_excluded_from_multi30k_training_data(data_directory):
    examples = read_splits(data_directory, DataSets.create_default(), data_directory)["train"]
    german_captions = {*example.captions["de"] for example in examples}
    assert "Ein Hund bellt laut." in german_captions
    assert CAPTIONS["rakete"][0] not in german_captions


def test_exported_model_decodes_training_images_and_routes_others_to_the_phrasebook(
    data_directory, run_directory, tmp_path, renditions
):
    assert export_run(run_directory, tmp_path / "repository") == 1
    captioner = InProcessCaptioner(tmp_path / "repository")
    decoded, fallback = captioner.describe(captioner.encode([renditions["kamera"], renditions["espresso"]]), "de")
    assert (decoded.text, decoded.source) == (CAPTIONS["kamera"][0], "decoder")
    assert [decoded.text[slot.start : slot.end] for slot in decoded.slots] == ["Ein Mann", "in einer Stadt"]
    assert (fallback.text, fallback.source) == ("Eine Tasse steht da.", "phrasebook")
    assert [word for word, _ in captioner.compute_word_maps(renditions["kamera"], decoded)] == decoded.text.split()
    metrics = evaluate_scenes(data_directory, captioner, "dev")["en"]
    assert (metrics["photos"], metrics["bleu_4"]) == (1, 100)
    assert captioner.get_model_id() in (tmp_path / "repository" / DECODER / "1" / MODEL_CARD_FILE).read_text()


def test_same_experiment_gives_the_same_weights(data_directory, run_directory, tmp_path):
    manifest = train_scene_model(data_directory, tmp_path, data_directory / "tiny.toml")
    assert manifest.model == f"tiny@{compute_fingerprint(run_directory)}"


def test_photos_in_flight_are_decoded_by_the_version_that_encoded_them(
    run_directory, tmp_path, in_process_captioner, renditions
):
    repository = shutil.copytree(get_default_repository(), tmp_path / "repository")
    earlier_features = in_process_captioner.encode([renditions["katze"]])
    version = export_run(run_directory, repository)
    captioner = InProcessCaptioner(repository)
    assert captioner.get_model_id().startswith("tiny@")
    assert captioner.describe(earlier_features, "de") == in_process_captioner.describe(earlier_features, "de")
    assert InProcessCaptioner(repository, version=version - 1).get_model_id() == in_process_captioner.get_model_id()


def test_weights_modified_after_training_are_not_exported(run_directory, tmp_path):
    modified_run = shutil.copytree(run_directory, tmp_path / "run")
    (modified_run / CONFIG_FILE).write_bytes((run_directory / CONFIG_FILE).read_bytes() + b" ")
    with pytest.raises(BildtextError, match="train again"):
        export_run(modified_run, tmp_path / "repository")


def test_model_that_does_not_reproduce_the_reference_sentences_is_not_exported(run_directory, tmp_path):
    modified_run = shutil.copytree(run_directory, tmp_path / "run")
    reference_outputs = dict(np.load(run_directory / REFERENCE_OUTPUTS_FILE))
    np.savez(modified_run / REFERENCE_OUTPUTS_FILE, **reference_outputs | {"de": reference_outputs["en"]})
    with pytest.raises(BildtextError, match="reproduces only 50%"):
        export_run(modified_run, tmp_path / "repository")
    assert not list((tmp_path / "repository").iterdir())


def test_triton_loads_a_new_version_without_losing_a_message(
    run_directory, environment, tmp_path, in_process_captioner
):
    repository = shutil.copytree(
        get_default_repository(), tmp_path / "repository", ignore=shutil.ignore_patterns("m9_*")
    )
    port, metrics_port = find_free_ports(2)
    service = build_service(tmp_path / "triton", repository, port, metrics_port)
    server = service.start(tmp_path / "triton.log")
    sent_guids = []

    def send_photo():
        """Send one more photo, and return the ids of the models that the records so far name."""
        sent_guids.append(f"p{len(sent_guids)}")
        environment.send_files(build_photo_zip(sent_guids[-1], seed=len(sent_guids)))
        return {record["model"].partition("-")[2] for record in environment.read_published_records()}

    try:
        wait_until(service.is_ready)
        environment.start_worker(triton=f"127.0.0.1:{port}")
        send_photo()
        wait_until(environment.read_published_records)
        with ThreadPoolExecutor(1) as pool:
            export_future = pool.submit(
                environment.run_command, "export", repository, "--run", run_directory, "--triton", f"127.0.0.1:{port}"
            )
            while not export_future.done():
                send_photo()
                wait([export_future], timeout=0.5)
        assert "agrees too" in export_future.result().stderr
        assert wait_until(lambda: len(model_ids := send_photo()) > 1 and model_ids) == {
            in_process_captioner.get_model_id(),
            Manifest.from_directory(run_directory).model,
        }
        wait_until(lambda: {photo_guid for photo_guid, _ in environment.read_latest_records()} == set(sent_guids))
        assert all(record["scene"] for record in environment.read_published_records())
        assert not environment.read_new_messages(environment.topics.dead_letters)
    finally:
        stop_process_groups([ProcessId.from_pid(server.pid)], grace_seconds=5)
        service.remove_leftovers()


def test_error_names_a_misspelled_experiment_key(data_directory, tmp_path):
    (tmp_path / "typo.toml").write_text(EXPERIMENT.replace("width", "widht"))
    with pytest.raises(BildtextError, match="widht"):
        train_scene_model(data_directory, tmp_path, tmp_path / "typo.toml")
