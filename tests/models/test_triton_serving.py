"""The shipped repository on a real Triton server, and the client's errors."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tritonclient.grpc import InferenceServerClient, InferInput

from bildtext.errors import BadInputError, BildtextError, UnavailableError
from bildtext.local.service import find_free_ports
from bildtext.models.repository import get_default_repository
from bildtext.models.triton_client import TritonCaptioner


def build_bytes_input(name, values):
    return InferInput(name, [len(values), 1], "BYTES").set_data_from_numpy(np.array(values, dtype=object)[:, None])


def test_triton_and_in_process_scenes_are_equal(triton_captioner, in_process_captioner, renditions):
    in_process_texts, triton_texts = (
        [scene.text for scene in captioner.describe(captioner.encode(list(renditions.values())), "en")]
        for captioner in (in_process_captioner, triton_captioner)
    )
    assert in_process_texts == triton_texts
    assert triton_captioner.get_model_id() == in_process_captioner.get_model_id()


def test_ensemble_maps_images_to_scenes(stack, renditions):
    inputs = [
        build_bytes_input("IMAGE", [renditions["katze"], renditions["rakete"]]),
        build_bytes_input("LANGUAGE", [b"de", b"en"]),
    ]
    with InferenceServerClient(stack.triton) as client:
        cat, rocket = (json.loads(scene) for [scene] in client.infer("scene", inputs).as_numpy("SCENE"))
    assert "Katze" in cat["text"]
    assert "rocket" in rocket["text"]


def test_requests_are_batched_and_an_invalid_one_fails_alone(stack, triton_captioner, renditions):
    def fetch_counts():
        triton_captioner.encode([renditions["katze"]])  # a batch is counted only after its response is sent
        with InferenceServerClient(stack.triton) as client:
            model_statistics = client.get_inference_statistics("encoder").model_stats
        return np.sum([(version.inference_count, version.execution_count) for version in model_statistics], axis=0)

    counts_before = fetch_counts()
    batches = [renditions["katze"]] * 6, [b"no"], [renditions["rakete"]]
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(triton_captioner.encode, batch) for batch in batches]
    assert (len(futures[0].result()), len(futures[2].result())) == (6, 1)
    assert isinstance(futures[1].exception(), BadInputError)
    inference_count, execution_count = fetch_counts() - counts_before
    assert execution_count < inference_count - 1


def test_error_for_an_unserved_version_lists_the_served_ones(stack):
    with pytest.raises(BildtextError, match="no version 999, only"):
        TritonCaptioner(stack.triton, version=999).get_model_id()


def test_serving_writes_no_bytecode_into_the_repository(triton_captioner):
    triton_captioner.check_health()
    assert not list(get_default_repository().rglob("*.pyc"))


def test_unreachable_server_raises_unavailable_error():
    [port] = find_free_ports(1)
    with pytest.raises(UnavailableError, match=str(port)):
        TritonCaptioner(f"127.0.0.1:{port}", timeout=2).check_health()


def test_neither_captioner_loads_torch_on_import():
    modules = "bildtext.models.triton_client, bildtext.models.in_process"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; sys.exit('torch' in sys.modules)"], check=True)
