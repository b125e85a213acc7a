"""The fusion of several backbones' features, and how a manifest passes them to its decoder."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bildtext.models.fusion import VisualFeatureConfig
from bildtext.models.repository import Backbone, Manifest

WIDTHS = {"siglip2": 768, "vgg16": 4096, "resnet50": 2048}


@given(
    st.lists(st.sampled_from(list(WIDTHS)), min_size=1, unique=True),
    st.sampled_from(["sum", "product", "concatenation"]),
    st.sampled_from([1e-3, 1, 1e3]),
)
def test_fused_features_are_unit_vectors_independent_of_each_backbones_scale(backbones, fusion, scale):
    rng, config = np.random.default_rng(0), VisualFeatureConfig(backbones=tuple(backbones), fusion=fusion)
    activations = {name: rng.random((2, width)) for name, width in WIDTHS.items()}
    fused = config.fuse_features(activations)
    assert fused.shape == (2, config.compute_width(768))
    assert np.allclose(np.linalg.norm(fused, axis=1), 1, atol=1e-4)
    rescaled = activations | {backbones[0]: activations[backbones[0]] * scale}
    assert np.allclose(config.fuse_features(rescaled), fused, atol=1e-5)


def test_decoder_never_gets_the_features_of_another_fusion():
    sum_manifest, product_manifest, default_manifest = (
        Manifest(model="m@1", languages=("en",), backbone=Backbone(), cues=config)
        for config in (
            VisualFeatureConfig(backbones=("vgg16", "resnet50")),
            VisualFeatureConfig(backbones=("vgg16", "resnet50"), fusion="product"),
            VisualFeatureConfig(),
        )
    )
    encoder_output = np.ones(768 + 4096, "<f2").tobytes()
    features = sum_manifest.build_features(encoder_output)
    assert sum_manifest.build_decoder_input(features) == encoder_output
    assert product_manifest.build_decoder_input(features) == features.embedding + bytes(2 * 4096)
    assert default_manifest.build_decoder_input(features) == features.embedding == encoder_output[: 2 * 768]
