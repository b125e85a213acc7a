"""Builds the working rendition: the small JPEG that the model receives, whichever format a photo arrived in."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, PngImagePlugin
lazy from PIL import ImageCms

from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError

MAX_LONG_SIDE = 512
JPEG_MAGIC = b"\xff\xd8\xff"
PNG_MAGIC = b"\x89PNG\r\n\x1a\n"

_JPEG_QUALITY = 90
_MAX_PASSTHROUGH_BYTES = 400_000  # more than `encode_rendition` ever writes, even for noise
_START_OF_SCAN = 0xDA
_END_OF_IMAGE = 0xD9
_MARKER_AFTER_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # not a stuffed byte, a restart marker or padding
_METADATA_MARKERS = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # not APP0 and APP14, which define the colour encoding
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, KeyError, TypeError, struct.error)

# Pillow checks every JPEG header against this process-wide limit, whose default is below MAX_JPEG_PIXELS.
Image.MAX_IMAGE_PIXELS = limits.MAX_JPEG_PIXELS


def build_working_rendition(data: bytes) -> bytes:
    """Convert the image `data` to an upright sRGB JPEG without metadata, at most 512 pixels on its long side.

    A JPEG that already meets these conditions is returned unchanged. Raises ParseError unless `data` is a complete JPEG
    or PNG within the size limits.
    """
    with open_image(data) as image:
        return encode_rendition(image, data)


@contextmanager
def open_image(data: bytes) -> Iterator[ImageFile.ImageFile]:
    """Open the JPEG or PNG `data` with Pillow, without decoding its pixels.

    Raises ParseError if `data` has another format or exceeds the pixel or scan limit, and in place of the errors that
    Pillow raises inside the `with` block.
    """
    if not data.startswith((JPEG_MAGIC, PNG_MAGIC)):
        raise ParseError(
            ErrorCode.BAD_PICTURE, "the picture is neither a JPEG nor a PNG" if data else "the file is empty"
        )
    is_jpeg = data.startswith(JPEG_MAGIC)
    format_name, max_pixels = ("JPEG", limits.MAX_JPEG_PIXELS) if is_jpeg else ("PNG", limits.MAX_PNG_PIXELS)
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = (JpegImagePlugin.JpegImageFile if is_jpeg else PngImagePlugin.PngImageFile)(BytesIO(data))
        with image:
            if image.width * image.height > max_pixels:
                raise Image.DecompressionBombError
            if image.info.get("progressive") and data.count(b"\xff\xda\x00") > limits.MAX_JPEG_SCANS:
                raise ParseError(ErrorCode.TOO_LARGE, f"the JPEG has more than {limits.MAX_JPEG_SCANS} scans")
            yield image
    except Image.DecompressionBombError:
        error_message = f"the {format_name} is too large: the limit is {max_pixels // 10**6} megapixels"
        raise ParseError(ErrorCode.TOO_LARGE, error_message) from None
    except _PILLOW_ERRORS:
        raise ParseError(ErrorCode.BAD_PICTURE, f"the {format_name} is truncated or damaged") from None


def encode_rendition(image: ImageFile.ImageFile, data: bytes) -> bytes:
    """Return the working rendition of `image`, which `open_image` opened from `data`.

    A small upright RGB JPEG is not re-encoded; only its metadata segments and its trailer are removed.
    """
    transposition = _TRANSPOSE_BY_ORIENTATION.get(read_exif(image).get(ExifTags.Base.Orientation, 1))  # type: ignore[call-overload]
    profile = image.info.get("icc_profile")
    is_upright_rgb_jpeg = image.format == "JPEG" and image.mode == "RGB" and transposition is None and not profile
    if is_upright_rgb_jpeg and max(image.size) <= MAX_LONG_SIDE:
        stripped_data = _strip_metadata(data)
        if stripped_data and len(stripped_data) <= _MAX_PASSTHROUGH_BYTES:
            image.draft(None, (1, 1))
            image.load()  # raises if the file is truncated
            return stripped_data
    scale = min(1, MAX_LONG_SIDE / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    drafted = image.draft(None, size)
    resized = _remove_transparency(image).resize(
        size, Image.Resampling.BICUBIC, drafted[1] if drafted else None, reducing_gap=2
    )
    resized = _convert_to_srgb(resized, profile)
    if transposition is not None:
        resized = resized.transpose(transposition)
    resized.info = {}
    rendition = BytesIO()
    resized.save(rendition, "JPEG", quality=_JPEG_QUALITY)
    return rendition.getvalue()


def read_exif(image: Image.Image) -> dict[int, object]:
    """Return the Exif orientation and capture time of `image` by tag. Damaged Exif is common, and is ignored."""
    tags: dict[int, object] = {}
    with suppress(*_PILLOW_ERRORS), warnings.catch_warnings(action="ignore"):
        exif = image.getexif()
        tags[ExifTags.Base.Orientation] = exif.get(ExifTags.Base.Orientation)
        tags[ExifTags.Base.DateTimeOriginal] = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    return tags


def _strip_metadata(jpeg: bytes) -> bytes | None:
    """Return `jpeg` without its metadata segments and trailer, or None if it is malformed or has no end marker."""
    segments, offset = [jpeg[:2]], 2
    while offset + 2 <= len(jpeg) and jpeg[offset] == 0xFF and 0xC0 <= jpeg[offset + 1] < 0xFF:
        marker = jpeg[offset + 1]
        if marker == _END_OF_IMAGE:
            return b"".join([*segments, jpeg[offset : offset + 2]])
        end = offset + 2 + int.from_bytes(jpeg[offset + 2 : offset + 4])
        if marker == _START_OF_SCAN:
            end = match.start() if (match := _MARKER_AFTER_SCAN.search(jpeg, end)) else len(jpeg)
        if marker not in _METADATA_MARKERS:
            segments.append(jpeg[offset:end])
        offset = end
    return None


def _remove_transparency(image: Image.Image) -> Image.Image:
    """Return `image` in mode RGB, L or CMYK, with transparent areas composited onto white."""
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip
        return image.point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        background = Image.new("RGB", image.size, "white")
        background.paste(layer, mask=layer)
        return background
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def _convert_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert `image` from the ICC `profile` to sRGB. A missing or damaged profile is treated as sRGB."""
    if profile:
        with suppress(ImageCms.PyCMSError, OSError):
            source = ImageCms.ImageCmsProfile(BytesIO(profile))
            if not ImageCms.getProfileDescription(source).startswith("sRGB"):
                image = (
                    ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
                )
    return image.convert("RGB")
