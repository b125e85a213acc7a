"""The baselines for speed.py: an off-the-shelf captioner, and the fusion paper's M9. Both run in fp32."""

import time

import torch
from PIL import Image

# Lazy, so that bildtext.models.encoders has applied its huggingface-hub workaround before transformers loads.
lazy from transformers import AutoModelForImageTextToText, AutoModelForSeq2SeqLM, AutoProcessor, AutoTokenizer

from bildtext.arrays import decode_image
from bildtext.models.decoders.vocabulary import END, START
from bildtext.models.encoders.convnets import ConvNet
from bildtext.models.repository import DECODER, get_default_repository, get_triton_model_name, read_served_manifests
from bildtext.models.scenes.generator import SentenceGenerator
from bildtext.models.scenes.weights import Weights

VISION_MODEL, TRANSLATION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct", "google-t5/t5-small"
CHAT_MESSAGES = [
    {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Describe this photo in one sentence."}]}
]


@torch.inference_mode()
def time_peer(files):
    """Time SmolVLM without image splitting, then t5-small into German. Return (seconds per file, outputs)."""
    processor = AutoProcessor.from_pretrained(VISION_MODEL, do_image_splitting=False)
    vision = AutoModelForImageTextToText.from_pretrained(VISION_MODEL, dtype=torch.float32)
    tokenizer, translation = (
        AutoTokenizer.from_pretrained(TRANSLATION_MODEL),
        AutoModelForSeq2SeqLM.from_pretrained(TRANSLATION_MODEL),
    )
    prompt = processor.apply_chat_template(CHAT_MESSAGES, add_generation_prompt=True)

    def caption_file(file):
        with Image.open(file) as image:
            inputs = processor(text=prompt, images=[image.convert("RGB")], return_tensors="pt")
        tokens = vision.generate(**inputs, max_new_tokens=40)[0, inputs["input_ids"].shape[1] :]
        english = processor.decode(tokens, skip_special_tokens=True).strip()
        inputs = tokenizer(f"translate English to German: {english}", return_tensors="pt")
        return tokenizer.decode(translation.generate(**inputs, max_new_tokens=60)[0], skip_special_tokens=True)

    return _time_captioning(caption_file, files)


@torch.inference_mode()
def time_m9(files):
    """Time VGG16 and ResNet50 with greedy decoding, one photo at a time. Return (seconds per file, outputs)."""
    version, manifest = max(read_served_manifests(get_default_repository(), model="m9").items())
    weights = Weights.from_directory(get_default_repository() / get_triton_model_name(DECODER, "m9") / str(version))
    decoder = SentenceGenerator.from_weights(weights, "cpu").beam_searches["en"].decoder
    networks = {name: ConvNet(name, "cpu", torch.float32) for name in manifest.cues.extra_backbones}

    def caption_file(file):
        images = [decode_image(file.read_bytes())]
        features = manifest.cues.fuse_features({name: network(images) for name, network in networks.items()})
        state, token_ids = decoder.init_state(torch.from_numpy(features)), [START]
        while token_ids[-1] != END and len(token_ids) <= decoder.max_tokens:
            logits, state = decoder.decode_step(state, torch.tensor(token_ids[-1:]), "en")
            token_ids.append(int(logits.argmax()))
        return token_ids

    return _time_captioning(caption_file, files)


def _time_captioning(caption_file, files):
    """Return the mean seconds per file and the captions. The first file is a warm-up and is excluded from both."""
    caption_file(files[0])
    start = time.perf_counter()
    captions = [caption_file(file) for file in files[1:]]
    return (time.perf_counter() - start) / len(captions), captions
