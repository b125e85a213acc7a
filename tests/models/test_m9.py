"""The shipped M9, which the setting `model` selects instead of the default model."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from bildtext import samples
from bildtext.arrays import unpack_embeddings
from bildtext.errors import BildtextError
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import get_default_repository, read_served_manifests
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext.models.scenes.weights import Weights
from bildtext.models.triton_client import TritonCaptioner
from support.servers import wait_until

[(M9_VERSION, M9_MANIFEST)] = read_served_manifests(get_default_repository(), model="m9").items()


@pytest.fixture(scope="module")
def m9_captioner(stack):
    with closing(TritonCaptioner(stack.triton, model="m9", timeout=600)) as captioner:
        yield captioner


def test_m9_adds_both_convnets_and_keeps_the_shared_embedding(m9_captioner, triton_captioner, renditions):
    [default_features] = triton_captioner.encode([renditions["katze"]])
    [m9_features] = m9_captioner.encode([renditions["katze"]])
    assert (m9_features.cue_source, len(m9_features.cues)) == ("vgg16+resnet50", 2 * 4096)
    assert m9_features.encoder == default_features.encoder
    assert np.allclose(*unpack_embeddings([m9_features.embedding, default_features.embedding]), atol=1e-3)
    [actual], [expected] = (triton_captioner.describe([features], "de") for features in (m9_features, default_features))
    assert actual.text == expected.text


def test_m9_decodes_in_distribution_images_from_their_fused_features_in_both_languages(m9_captioner, renditions):
    weights = Weights.from_directory(get_default_repository() / "m9_decoder" / str(M9_VERSION))
    fused = [features.cues for features in m9_captioner.encode(list(renditions.values()))]
    centroids = [row.astype("<f2").tobytes() for row in weights.router_tensors["landmarks"][:20]]
    features = [M9_MANIFEST.build_features(centroid + fused[row % 5]) for row, centroid in enumerate(centroids)]
    for language in ("de", "en"):
        expected = SentenceGenerator.from_weights(weights, "cpu").generate_sentences(unpack_embeddings(fused), language)
        scenes = m9_captioner.describe(features, language)
        decoded = {row: scene.text for row, scene in enumerate(scenes) if scene.source == "decoder"}
        assert decoded and decoded == {row: expected[row % 5].text for row in decoded}
        assert all(map(CONTENT_FILTERS[language].is_allowed, weights.config.words[language]))


def test_photo_encoded_by_the_default_model_gets_a_phrasebook_scene(m9_captioner, triton_captioner, renditions):
    [scene] = m9_captioner.describe(triton_captioner.encode([renditions["katze"]]), "de")
    assert ("Katze" in scene.text, scene.source, scene.model) == (True, "phrasebook", f"de-{M9_MANIFEST.model}")


def test_model_setting_switches_the_worker_to_m9(m9_captioner, environment):
    environment.start_worker(model="m9")
    environment.run_command("ingest", samples.WIRE_DIRECTORY)
    photo_count = len(list(samples.WIRE_DIRECTORY.glob("*.jpg")))

    def get_records_once_all_match():
        latest_records = environment.read_latest_records().values()
        records = [record for record in latest_records if record["article"] and record["scene"]]
        return len({record["photo"]["guid"] for record in records}) == photo_count and records

    for record in wait_until(get_records_once_all_match, 300):
        assert record["caption"] and record["model"] == f"{record['language']}-{M9_MANIFEST.model}"


def test_error_for_an_unknown_model_lists_the_available_ones():
    with pytest.raises(BildtextError, match="no model 'm8', only the default, m9"):
        InProcessCaptioner(get_default_repository(), model="m8")


@pytest.mark.slow
def test_default_model_describes_a_press_photo_without_importing_timm_or_torch():
    script = f"""
import sys, pathlib
from bildtext.models.factory import build_in_process_captioner
from bildtext.settings import Settings
captioner = build_in_process_captioner(Settings())
path = next(pathlib.Path({str(samples.WIRE_DIRECTORY)!r}).glob("*espresso.jpg"))
assert captioner.describe(captioner.encode([path.read_bytes()]), "de")[0]
sys.exit(", ".join({{"timm", "torch"}} & sys.modules.keys()) or None)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
