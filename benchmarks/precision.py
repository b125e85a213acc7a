"""Compares the int8 image encoder with the same weights in fp32, by CIDEr on Flickr8k's test split."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
import typer

from bildtext import arrays
from bildtext.models.encoders import siglip_torch
from bildtext.models.encoders.siglip import ImageTower
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import get_default_repository, read_served_manifests
from bildtext_training.scenes.evaluation.scores import evaluate_scenes


class CachingCaptioner(InProcessCaptioner):
    """A captioner that encodes with `tower`, and caches the features so that both languages share them."""

    def __init__(self, manifest, tower):
        super().__init__(get_default_repository())
        self._encode_cached = cache(
            lambda jpeg: manifest.build_features(arrays.pack_embedding(tower([arrays.decode_image(jpeg)])[0]))
        )

    def encode(self, renditions):
        return list(map(self._encode_cached, renditions))


def main(data: Path):
    """Print CIDEr by language for both precisions. DATA is the data sets' directory."""
    manifest = max(read_served_manifests(get_default_repository()).items())[1]
    module = siglip_torch.load_tower("image", manifest.backbone.name, manifest.backbone.revision)
    thread_count = torch.get_num_threads()

    @torch.inference_mode()
    def encode_fp32(images):
        torch.set_num_threads(thread_count)  # the decoder sets it to one
        return arrays.normalize_vectors(module(torch.from_numpy(np.stack(images))).numpy())

    for name, tower in (("int8", ImageTower(manifest.backbone)), ("fp32", encode_fp32)):
        scores = evaluate_scenes(data, CachingCaptioner(manifest, tower))
        print(name, {language: metrics["cider"] for language, metrics in scores.items()}, flush=True)


if __name__ == "__main__":
    typer.run(main)
