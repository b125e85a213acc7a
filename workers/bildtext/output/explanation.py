"""Renders the page of `caption --explain`: one self-contained HTML file without scripts."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from PIL import Image

from bildtext.captions.highlighting import build_caption_runs, build_source_fields
from bildtext.models.in_process import InProcessCaptioner
from bildtext.output.fields import has_text
from bildtext.pipeline.captioning import CaptionResult
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.items import Article, Photo
from bildtext.schema.reasons import ADVICE
from bildtext.schema.record import Record

_HIGHLIGHT_RGBA, _BACKGROUND_RGBA = np.array([255, 225, 0, 190]), np.array([10, 20, 60, 90])


@dataclass(frozen=True, slots=True)
class ExplanationEntry:
    """One record on the page, with the sources that it was built from."""

    record: Record
    photo: Photo
    """Includes its rendition, if it has one."""
    article: Article | None = None
    word_maps: Sequence[tuple[str, NDArray[np.float32]]] = ()
    """Each word of the scene, with a grid of weights from 0 to 1 over the image."""
    redactor: NameRedactor = field(default_factory=NameRedactor)


def explain_captions(
    results: Sequence[CaptionResult], renditions: Mapping[str, bytes], captioner: InProcessCaptioner
) -> str:
    """Return the HTML page that explains the public `results`. `renditions` maps a picture hash to its JPEG.

    Runs `captioner` on each rendition to compute the word heatmaps, which is slow.
    """
    entries = []
    for result in results:
        if sources := result.sources:
            rendition = renditions.get(sources.photo.picture_hash or "")
            word_maps = captioner.compute_word_maps(rendition, result.scene) if rendition and result.scene else []
            article = sources.story.article if sources.story else None
            entries.append(
                ExplanationEntry(
                    result.record, replace(sources.photo, rendition=rendition), article, word_maps, result.redactor
                )
            )
    return render_explanation_page(entries)


def render_explanation_page(entries: Sequence[ExplanationEntry]) -> str:
    """Return the HTML page for `entries`. Held and withdrawn records show neither text nor image."""
    environment = Environment(
        loader=PackageLoader("bildtext.output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("explanation.html").render(
        entries=[_build_template_context(entry) for entry in entries], advice=ADVICE
    )


def _build_template_context(entry: ExplanationEntry) -> dict[str, object]:
    """Return the values that the template displays for one entry, with images encoded as base64."""
    record, rendition = entry.record, entry.photo.rendition
    if not has_text(record):
        return {"record": record, "public": False, "image": None}
    redact = entry.redactor.redact_text
    sources = [
        replace(source, runs=tuple(replace(run, text=redact(run.text)) for run in source.runs))
        for source in build_source_fields(record, entry.photo, entry.article)
    ]
    return {
        "record": record,
        "public": True,
        "headline": redact(entry.article.headline) if entry.article else "",
        "image": rendition and _encode_pixels(rendition),
        "size": rendition and Image.open(io.BytesIO(rendition)).size,
        "caption": build_caption_runs(record),
        "sources": sources,
        "heatmaps": [(word, _encode_heatmap(weights)) for word, weights in entry.word_maps] if rendition else [],
    }


def _encode_pixels(rendition: bytes) -> str:
    """Return a base64 JPEG with only the pixels of `rendition`, which may end in the original file's trailer."""
    jpeg = io.BytesIO()
    with Image.open(io.BytesIO(rendition)) as image:
        image.save(jpeg, "JPEG", quality="keep", comment=b"")
    return b64encode(jpeg.getvalue()).decode()


def _encode_heatmap(weights: NDArray[np.float32]) -> str:
    """Return a base64 PNG overlay that highlights high `weights` and dims the rest, so that it shows on dark photos."""
    fraction = np.nan_to_num(weights).clip(0, 1)[..., np.newaxis]
    png = io.BytesIO()
    Image.fromarray((fraction * _HIGHLIGHT_RGBA + (1 - fraction) * _BACKGROUND_RGBA).astype(np.uint8)).save(png, "PNG")
    return b64encode(png.getvalue()).decode()
