"""The GPU path: the properties that can be checked on any machine, and those that need a GPU."""

import numpy as np
import pytest
import torch
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from bildtext.arrays import decode_image
from bildtext.models.cuda_graphs import BATCH_SIZES, CudaGraphRunner
from bildtext.models.encoders import siglip_torch
from bildtext.models.encoders.siglip import ImageTower, TextTower
from bildtext.models.repository import DECODER, ENCODER, TEXT_EMBEDDER, Backbone, get_default_repository
from bildtext.samples import WIRE_DIRECTORY

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("component", [ENCODER, DECODER, TEXT_EMBEDDER])
def test_gpu_configuration_differs_only_in_batch_size_and_instances(component):
    default_config, gpu_config = (
        text_format.Parse((get_default_repository() / component / name).read_text(), ModelConfig())
        for name in ("config.pbtxt", "configs/gpu.pbtxt")
    )
    assert [group.kind for group in gpu_config.instance_group] == [ModelInstanceGroup.KIND_GPU]
    assert gpu_config.max_batch_size == BATCH_SIZES[-1]
    gpu_config.ClearField("instance_group")
    gpu_config.max_batch_size = default_config.max_batch_size
    assert gpu_config == default_config


@pytest.mark.slow
@pytest.mark.parametrize("tower", ["image", "text"])
def test_tower_never_synchronizes_with_the_device(tower):
    """Tensors on the meta device have no values, so any read that would break a CUDA graph raises."""
    module = siglip_torch.load_tower(tower, Backbone().name, Backbone().revision).to("meta", torch.bfloat16)
    assert module(module.example_input.to("meta")).shape == (2, Backbone().dimensions)


@needs_gpu
def test_cuda_graph_returns_the_outputs_of_each_batch():
    runner = CudaGraphRunner(lambda batch: (batch * 2, batch.sum(1)), "cuda")
    for row_count in (3, 1, 2, 300):
        batch = torch.randn(row_count, 5)
        torch.testing.assert_close(runner(batch), (batch * 2, batch.sum(1)))


@needs_gpu
def test_towers_agree_with_the_cpu():
    images = [decode_image(path.read_bytes()) for path in WIRE_DIRECTORY.glob("*.jpg")]
    for tower, inputs in ((ImageTower, images), (TextTower, ["Eine Katze.", "A rocket on its pad."])):
        assert np.min((tower(Backbone(), "cuda")(inputs) * tower(Backbone())(inputs)).sum(1)) > 0.99
