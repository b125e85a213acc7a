"""Calls to the models, with their outputs cached in the store. Each call blocks on the models for cache misses."""

import hashlib
from collections.abc import Callable, Mapping, Sequence

from bildtext.codec import Codec
from bildtext.models.interface import Captioner, Features, Scene
from bildtext.pipeline.join.store import Store

_FEATURES_CODEC = Codec(Features)
_SCENE_CODEC = Codec(Scene)
_EMBEDDING_CODEC = Codec(bytes)


def encode_images(renditions: Mapping[str, bytes], store: Store, captioner: Captioner) -> dict[str, Features]:
    """Return the features of `renditions`, both keyed by image hash. Only uncached images are encoded."""
    if not renditions:
        return {}
    model_id = captioner.get_model_id()
    keys = [_build_features_key(model_id, image_hash) for image_hash in renditions]
    features_by_key = _get_or_compute(
        dict(zip(keys, renditions.values(), strict=True)), captioner.encode, _FEATURES_CODEC, store
    )
    return {image_hash: features_by_key[key] for image_hash, key in zip(renditions, keys, strict=True)}


def build_features_cache_entry(image_hash: str, features: Features) -> dict[str, bytes]:
    """Return the argument for `Store.put_model_outputs` that caches `features`, so the image is not encoded again."""
    return {_build_features_key(features.model, image_hash): _FEATURES_CODEC.to_json(features)}


def describe_scenes(
    features: Sequence[Features], language: str, store: Store, captioner: Captioner
) -> list[Scene | None]:
    """Return the scene description of each image in `language`, or None where the model gives none.

    Only uncached images are passed to `captioner`.
    """
    keys = [
        f"scene:{image_features.model}:{language}:{hashlib.sha256(image_features.embedding).hexdigest()[:24]}"
        for image_features in features
    ]
    inputs = dict(zip(keys, features, strict=True))
    scenes = _get_or_compute(inputs, lambda uncached: captioner.describe(uncached, language), _SCENE_CODEC, store)
    return [scenes.get(key) for key in keys]


def embed_texts(texts: Sequence[str], store: Store, captioner: Captioner) -> list[bytes]:
    """Return the embedding of each text. Only uncached texts are passed to `captioner`.

    Most new versions of an article keep its lead, which is therefore embedded once.
    """
    model_id = captioner.get_model_id() if texts else ""
    keys = [f"text:{model_id}:{hashlib.sha256(text.encode()).hexdigest()[:24]}" for text in texts]
    embeddings = _get_or_compute(dict(zip(keys, texts, strict=True)), captioner.embed_texts, _EMBEDDING_CODEC, store)
    return [embeddings[key] for key in keys]


def _build_features_key(model_id: str, image_hash: str) -> str:
    return f"features:{model_id}:{image_hash}"


def _get_or_compute[Input, Output](
    inputs: Mapping[str, Input],
    compute: Callable[[list[Input]], Sequence[Output | None]],
    codec: Codec[Output],
    store: Store,
) -> dict[str, Output]:
    """Return the outputs for `inputs` by cache key, computing the misses in one call and caching them.

    A key for which `compute` returns None is neither cached nor returned.
    """
    outputs = {
        key: codec.from_json(data)
        for key, data in zip(inputs, store.get_model_outputs(list(inputs)), strict=True)
        if data
    }
    if missing_keys := [key for key in inputs if key not in outputs]:
        computed = zip(missing_keys, compute([inputs[key] for key in missing_keys]), strict=True)
        new_outputs = {key: output for key, output in computed if output is not None}
        store.put_model_outputs({key: codec.to_json(output) for key, output in new_outputs.items()})
        outputs |= new_outputs
    return outputs
