"""Selects the metadata that the copy of an image keeps if the original has a GPS position or a protected name."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bildtext.output.exiftool import format_assignment
from bildtext.pipeline.redaction import NameRedactor

type Tags = Mapping[str, Any]
"""JSON values by ExifTool's "group:name"."""


def _qualify_names(names_by_group: Mapping[str, str]) -> frozenset[str]:
    return frozenset(f"{group}:{name}" for group, names in names_by_group.items() for name in names.split())


_TECHNICAL_TAGS = _qualify_names(
    {
        "IFD0": "Orientation XResolution YResolution ResolutionUnit Make Model",
        "ExifIFD": "ColorSpace Gamma DateTimeOriginal CreateDate OffsetTimeOriginal ExposureTime FNumber ISO"
        " FocalLength LensModel",
        "InteropIFD": "InteropIndex",  # names Adobe RGB in a file without a colour profile
        "XMP-tiff": "Orientation",
        "PNG": "Gamma SRGBRendering",
    }
)
_RIGHTS_TAGS = _qualify_names(
    {
        "IFD0": "Artist Copyright",
        "IPTC": "By-line By-lineTitle Credit Source CopyrightNotice SpecialInstructions",
        "XMP-dc": "Creator Rights",
        "XMP-photoshop": "AuthorsPosition Credit Source Instructions",
        "XMP-xmpRights": "Marked Owner UsageTerms WebStatement",
        "XMP-iptcCore": "CreatorContactInfo",
        "XMP-plus": "CopyrightOwner ImageCreator ImageSupplier Licensor DataMining ModelReleaseStatus"
        " PropertyReleaseStatus LicenseStartDate LicenseEndDate ImageCreatorImageID ImageSupplierImageID"
        " ModelReleaseID PropertyReleaseID",
        "XMP-iptcExt": "ArtworkOrObject EmbdEncRightsExpr LinkedEncRightsExpr",
    }
)
_DESCRIPTIVE_TAGS = _qualify_names(
    {
        "IPTC": "ObjectName Headline Category Urgency DateCreated TimeCreated ExpirationDate ExpirationTime City"
        " Province-State Country-PrimaryLocationCode Country-PrimaryLocationName LanguageIdentifier"
        " OriginalTransmissionReference",
        "XMP-dc": "Title Identifier Language",
        "XMP-photoshop": "Headline Category Urgency DateCreated City State Country TransmissionReference",
        "XMP-iptcCore": "CountryCode SubjectCode Scene",
        "XMP-iptcExt": "DigitalImageGUID DigitalSourceType IPTCLastEdited RegistryID",
    }
)
_KEYWORD_TAGS = _qualify_names({"IPTC": "Keywords SupplementalCategories", "XMP-dc": "Subject"})
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNK_TYPES = b"IHDR PLTE IDAT IEND tRNS iCCP sRGB gAMA cHRM cICP sBIT pHYs eXIf tEXt zTXt iTXt".split()
"""Pixels, colours, and the metadata that ExifTool rewrites."""
_POSITION = re.compile("GPS|Latitude|Longitude", re.IGNORECASE)


def may_have_position(tags: Tags, data: bytes) -> bool:
    """Return True if `tags` or their nested fields name a position, or the file `data` has a second Exif block."""
    return data.count(b"Exif\0\0") > 1 or any(map(_POSITION.search, _list_field_names(tags)))


def list_texts(value: Any) -> list[str]:
    """Return every scalar in the JSON `value` as a string."""
    if isinstance(value, Mapping):
        value = list(value.values())
    return [*list_texts(element) for element in value] if isinstance(value, list) else [str(value)]


def build_allow_list_arguments(tags: Tags, redactor: NameRedactor) -> Iterator[str]:
    """Yield the ExifTool arguments that delete all metadata and restore the colour profile and the allowed `tags`.

    A protected surname is shortened. A keyword that may have one is dropped, as is a structure or a descriptive tag
    in which it cannot be shortened.
    """
    copied_names, assignments = ["ICC_Profile"], []
    for name, value in tags.items():
        texts = list_texts(value)
        if name in _KEYWORD_TAGS:
            kept_texts = [text for text in texts if not redactor.may_identify(text)]
        elif name in _RIGHTS_TAGS:
            kept_texts = list(map(redactor.redact_text, texts))
        elif name in _DESCRIPTIVE_TAGS:
            kept_texts = [text for text in map(redactor.redact_text, texts) if not redactor.may_identify(text)]
        elif name in _TECHNICAL_TAGS:
            kept_texts = [text for text in texts if not redactor.is_named_in(text)]
        else:
            continue
        if any(_list_field_names(value)):
            copied_names += [name] * (not any(map(redactor.is_named_in, texts)))
        elif kept_texts == texts and name not in _RIGHTS_TAGS:
            copied_names.append(name)
        else:  # copying would bring a language alternative's translations along
            assignments += [format_assignment(name, text) for text in kept_texts]
    yield from ("-all=", "-tagsFromFile", "@", *(f"-{name}" for name in copied_names), *assignments)


def remove_unknown_png_chunks(data: bytes) -> bytes:
    """Return the PNG `data` without the chunks that ExifTool would copy unread. Other formats are returned as is."""
    if not data.startswith(_PNG_SIGNATURE):
        return data
    parts, offset = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while offset < len(data):
        chunk = data[offset : offset + int.from_bytes(data[offset : offset + 4]) + 12]  # length, type, content, CRC
        parts += [chunk] * (chunk[4:8] in _PNG_CHUNK_TYPES)
        offset += len(chunk)
    return b"".join(parts)


def _list_field_names(value: Any) -> list[str]:
    """Return the keys of all mappings in the JSON `value`."""
    if isinstance(value, Mapping):
        return [*value, *_list_field_names(list(value.values()))]
    return [*_list_field_names(element) for element in value] if isinstance(value, list) else []
