"""Throughput of encoder and decoder on a GPU, compared with eager PyTorch, and their agreement with the CPU."""

import time
from pathlib import Path

import numpy as np
import torch
import typer

from bildtext import arrays
from bildtext.models.encoders import siglip_torch
from bildtext.models.encoders.siglip import ImageTower
from bildtext.models.repository import DECODER, get_default_repository, read_served_manifests
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext.models.scenes.weights import Weights


def measure_throughput(caption_batch, images, seconds):
    """Call `caption_batch(images)` repeatedly for `seconds`, after one warm-up call, and return images per second."""
    caption_batch(images)
    start_time, image_count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start_time) < seconds:
        caption_batch(images)
        image_count += len(images)
    return image_count / elapsed


def main(image_directory: Path, batch: int = 256, device: str = "cuda", seconds: float = 10, language: str = "de"):
    """Time the shipped weights from pixels in host memory to the beams' tokens, with the decoder on every image."""
    paths = sorted(image_directory.glob("*.jpg"))
    images = [arrays.decode_image(paths[index % len(paths)].read_bytes()) for index in range(batch)]
    version, manifest = max(read_served_manifests(get_default_repository()).items())
    weights = Weights.from_directory(get_default_repository() / DECODER / str(version))
    tower, generator = ImageTower(manifest.backbone, device), SentenceGenerator.from_weights(weights, device)
    search = generator.beam_searches[language]
    module = siglip_torch.load_tower("image", manifest.backbone.name, manifest.backbone.revision)

    def caption_as_served(images):
        return generator.search_hypotheses(tower(images), language)

    @torch.inference_mode()
    def caption_eagerly(images):
        embeddings = torch.nn.functional.normalize(module(torch.from_numpy(np.stack(images)).to(device)).float())
        return search.collect_hypotheses(*(tensor.cpu() for tensor in search.search_beams(embeddings)))

    served_rate = measure_throughput(caption_as_served, images, seconds)
    print(f"as served, in batches of {batch}: {served_rate:.0f} photos/s")
    for dtype in (torch.float32, torch.bfloat16):
        module.to(device, dtype)
        eager_rate = measure_throughput(caption_eagerly, images, seconds)
        speedup = served_rate / eager_rate
        print(f"eager, the encoder in {dtype}: {eager_rate:.0f} photos/s; as served is {speedup:.2f} times that")

    gpu_embeddings, cpu_embeddings = tower(images), ImageTower(manifest.backbone)(images)
    gpu_sentences = generator.generate_sentences(gpu_embeddings, language)
    cpu_sentences = SentenceGenerator.from_weights(weights, "cpu").generate_sentences(cpu_embeddings, language)
    match_count = sum(
        (gpu_sentence and gpu_sentence.text) == (cpu_sentence and cpu_sentence.text)
        for gpu_sentence, cpu_sentence in zip(gpu_sentences, cpu_sentences, strict=True)
    )
    min_cosine = (gpu_embeddings * cpu_embeddings).sum(1).min()
    print(f"compared with the CPU: minimum cosine {min_cosine:.4f}; {match_count} of {batch} sentences are identical")


if __name__ == "__main__":
    typer.run(main)
