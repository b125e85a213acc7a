"""The shipped model repository, and compatibility with what earlier releases exported and stored."""

from pathlib import Path

import pytest

from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.interface import Features
from bildtext.models.repository import (
    DECODER,
    ENCODER,
    TEXT_EMBEDDER,
    Manifest,
    get_default_repository,
    get_triton_model_name,
    read_served_manifests,
)
from bildtext.models.scenes.weights import compute_fingerprint

REPOSITORY_0_1_0 = Path(__file__).parent / "data" / "repository_0.1.0"
"""A tiny model that release 0.1.0 trained on three sample photos and exported. Never regenerate it."""


@pytest.mark.parametrize("model", [None, "m9"])
def test_shipped_weights_match_their_manifests(model):
    repository = get_default_repository()
    for version, manifest in read_served_manifests(repository, model=model).items():
        directories = [
            repository / get_triton_model_name(component, model) / str(version)
            for component in (DECODER, ENCODER, TEXT_EMBEDDER)
        ]
        assert manifest.model.endswith(compute_fingerprint(directories[0]))
        assert [Manifest.from_directory(directory) for directory in directories] == [manifest] * 3


def test_repository_exported_by_0_1_0_gives_the_scenes_that_0_1_0_did(renditions):
    captioner = InProcessCaptioner(REPOSITORY_0_1_0)
    decoded, fallback = captioner.describe(captioner.encode([renditions["kamera"], renditions["espresso"]]), "de")
    assert (decoded.text, decoded.source, decoded.people) == ("Ein Mann filmt in einer Stadt.", "decoder", 1)
    assert (decoded.model, decoded.confidence) == ("de-tiny@21503a", pytest.approx(0.64, abs=0.02))
    assert [decoded.text[slot.start : slot.end] for slot in decoded.slots] == ["Ein Mann", "in einer Stadt"]
    assert (fallback.text, fallback.source, fallback.people) == ("Eine Tasse steht da.", "phrasebook", 0)


def test_features_stored_by_the_removed_version_1_still_get_a_scene(in_process_captioner, renditions):
    [current] = in_process_captioner.encode([renditions["katze"]])
    stored = Features(model="news@9eb0ef", embedding=current.embedding, encoder="siglip2-base-patch16-224@75de2d")
    [scene] = in_process_captioner.describe([stored], "de")
    assert (scene.text, scene.model) == ("Eine Katze ist zu sehen.", f"de-{in_process_captioner.get_model_id()}")
