"""Converts between an image file and a photo: the working rendition, and the XMP, IPTC IIM and Exif metadata."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from lxml import etree
from PIL import ExifTags, ImageFile, IptcImagePlugin

from bildtext.schema.items import Photo, Place, Status
from bildtext.wire.images.rendition import encode_rendition, open_image, read_exif
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.embargo import get_latest_time, parse_stated_embargo
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX, apply_marked_embargo, parse_status, parse_version
from bildtext.wire.parsing.errors import ErrorCode, ParseError
from bildtext.wire.parsing.expiry import add_date_taken, parse_expiry
from bildtext.wire.parsing.markup import XML_LANG, get_local_name, parse_partial_xml
from bildtext.wire.parsing.text import (
    clean_text,
    drop_duplicates,
    filter_usage_terms,
    get_first_nonempty,
    normalize_city_name,
    parse_primary_language,
)
from bildtext.wire.parsing.timestamps import parse_date, parse_timestamp

BILDTEXT_XMP_NAMESPACE = "urn:bildtext:xmp:"

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "prism": "http://prismstandard.org/namespaces/basic/2.0/",
    "pur": "http://prismstandard.org/namespaces/prismusagerights/2.1/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "bildtext": BILDTEXT_XMP_NAMESPACE,
}
_PREFIXES = {f"{{{uri}": prefix for prefix, uri in _NAMESPACES.items()}
_CONTAINER_TYPES = {"dc:description": "Alt", "dc:rights": "Alt", "dc:creator": "Seq"} | dict.fromkeys(
    ("dc:subject", "dc:language", "Iptc4xmpExt:PersonInImage", "xmpRights:UsageTerms", "bildtext:unreadableDates"),
    "Bag",
)
_IIM_DATASETS = {
    5: "dc:title",
    10: "photoshop:Urgency",
    15: "photoshop:Category",
    25: "dc:subject",
    30: "iim:ReleaseDate",
    35: "iim:ReleaseTime",
    37: "iim:ExpirationDate",
    38: "iim:ExpirationTime",
    40: "photoshop:Instructions",
    42: "iim:ActionAdvised",
    55: "photoshop:DateCreated",
    80: "dc:creator",
    90: "photoshop:City",
    95: "photoshop:State",
    101: "photoshop:Country",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    116: "dc:rights",
    120: "dc:description",
    135: "dc:language",
}
_IIM_NAMES = {(2, number): name for number, name in _IIM_DATASETS.items()} | {
    (1, 70): "iim:DateSent",
    (1, 80): "iim:TimeSent",
}
_IIM_OBJECT_KILL = "01"
# IPTC maps none of IIM's release and expiration datasets to XMP. PLUS and PRISM define the equivalent properties.
_XMP_EMBARGO_KEYS = ("pur:embargoDate", "prism:embargoDate")
_XMP_EXPIRY_KEYS = ("plus:LicenseEndDate", "pur:expirationDate", "prism:expirationDate", "bildtext:expires")
_XMP_MODIFIED_KEYS = ("Iptc4xmpExt:IptcLastEdited", "xmp:MetadataDate", "xmp:ModifyDate")
_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
_MAX_SEGMENT_BYTES = 0xFFFF

type Properties = dict[str, list[str]]
"""Metadata values by prefixed XMP property name, such as "dc:description"."""


@dataclass(frozen=True, slots=True)
class DecodedImage:
    """The result of decoding an image file."""

    photo: Photo
    """Built from the embedded metadata alone. It has a rendition unless `error` is set."""
    error: ParseError | None = None


def decode_image(data: bytes) -> DecodedImage:
    """Decode the JPEG or PNG `data` into a photo with its embedded metadata and working rendition.

    A ParseError is returned in the result, not raised, together with any metadata that was read before it.
    """
    photo = Photo(guid="")
    try:
        with open_image(data) as image:
            photo = parse_embedded_metadata(image)
            rendition = encode_rendition(image, data)
    except ParseError as error:
        return DecodedImage(photo, error)
    return DecodedImage(replace(photo, rendition=rendition, picture_hash=hashlib.sha256(rendition).hexdigest()[:32]))


def serialize_jpeg(photo: Photo) -> bytes:
    """Return the rendition of `photo` with its fields as XMP, so that `decode_image` returns the same photo again.

    Raises ParseError if the XMP exceeds the 64 KB of one JPEG segment.
    """
    properties: dict[str, Sequence[object]] = {
        "dc:identifier": [photo.guid],
        "dc:description": [photo.caption],
        "dc:language": [photo.language],
        "dc:subject": photo.keywords,
        "dc:creator": [photo.creator],
        "dc:rights": [photo.copyright],
        "photoshop:Headline": [photo.headline],
        "photoshop:Category": [photo.desk],
        "photoshop:Urgency": [photo.urgency],
        "photoshop:Credit": [photo.credit],
        "photoshop:City": [photo.place.city],
        "photoshop:State": [photo.place.area],
        "photoshop:Country": [photo.place.country],
        "photoshop:DateCreated": [photo.taken and photo.taken.isoformat()],
        "xmpRights:UsageTerms": photo.restrictions,
        "Iptc4xmpExt:PersonInImage": photo.persons,
        "Iptc4xmpExt:IptcLastEdited": [photo.version_created and photo.version_created.isoformat()],
        "bildtext:status": [photo.status],
        "bildtext:embargo": [photo.embargo and photo.embargo.isoformat()],
        "bildtext:inside": [photo.inside],
        "bildtext:insideVersion": [photo.inside_version],
        "bildtext:ownStatus": [photo.own_status],
        "bildtext:ownEmbargo": [photo.own_embargo and photo.own_embargo.isoformat()],
        "bildtext:expires": [photo.expires and photo.expires.isoformat()],
        "bildtext:ownExpires": [photo.own_expires and photo.own_expires.isoformat()],
        "bildtext:unreadableDates": photo.unreadable_dates,
        "bildtext:metadataModified": [photo.metadata_modified and photo.metadata_modified.isoformat()],
        "bildtext:fileModified": [photo.file_modified and photo.file_modified.isoformat()],
    }
    packet = etree.Element("{adobe:ns:meta/}xmpmeta", nsmap={"x": "adobe:ns:meta/", "rdf": _RDF, **_NAMESPACES})
    description = etree.SubElement(etree.SubElement(packet, f"{{{_RDF}}}RDF"), f"{{{_RDF}}}Description")
    for key, values in properties.items():
        if texts := [str(value) for value in values if value]:
            prefix, name = key.split(":")
            element = etree.SubElement(description, f"{{{_NAMESPACES[prefix]}}}{name}")
            if key not in _CONTAINER_TYPES:
                element.text = texts[0]
                continue
            container = etree.SubElement(element, f"{{{_RDF}}}{_CONTAINER_TYPES[key]}")
            for text in texts:
                etree.SubElement(
                    container, f"{{{_RDF}}}li", {XML_LANG: "x-default"} if _CONTAINER_TYPES[key] == "Alt" else {}
                ).text = text
    segment = _XMP_HEADER + etree.tostring(packet, encoding="UTF-8", xml_declaration=False)
    if len(segment) + 2 > _MAX_SEGMENT_BYTES:
        raise ParseError(ErrorCode.TOO_LARGE, "the picture's embedded text is too large: the limit is 64 KB")
    rendition = photo.rendition or b""
    insert_offset = 4 + int.from_bytes(rendition[4:6]) if rendition[3:4] == b"\xe0" else 2
    return b"".join(
        [rendition[:insert_offset], b"\xff\xe1", (len(segment) + 2).to_bytes(2), segment, rendition[insert_offset:]]
    )


def parse_embedded_metadata(image: ImageFile.ImageFile) -> Photo:
    """Return a photo without a rendition from the XMP, IPTC IIM and Exif of `image`. XMP takes precedence over IIM."""
    iim, xmp = _read_iim_properties(image), _read_xmp_properties(image)
    properties = iim | xmp  # IIM truncates long values
    if properties.get("bildtext:writtenCaption", "") == properties.get("dc:description"):
        # The file is from `--write-jpeg`: bildtext's generated caption must not be read as the agency's.
        properties["dc:description"] = iim["dc:description"] = properties.get("bildtext:agencyCaption", [])

    def get_values(*keys: str) -> list[str]:
        return [value for key in keys for value in properties.get(key, [])]

    def get_value(*keys: str) -> str:
        return get_first_nonempty(get_values(*keys))

    def get_iim_timestamp(date_key: str, time_key: str) -> str:
        return get_value(date_key) and "T".join(filter(None, (get_value(date_key), get_value(time_key))))

    identifiers = [*get_values("dc:identifier", "Iptc4xmpExt:RegItemId", "dc:title"), *iim.get("dc:title", [])]
    guids = (
        identifier
        for identifier in identifiers
        if identifier.startswith(("urn:newsml:", "tag:", GENERATED_GUID_PREFIX)) and " " not in identifier
    )
    sent_at = parse_timestamp(get_value("Iptc4xmpExt:IptcLastEdited"))
    instructions = [*xmp.get("photoshop:Instructions", []), *iim.get("photoshop:Instructions", [])]
    release_times = [get_iim_timestamp("iim:ReleaseDate", "iim:ReleaseTime"), *get_values(*_XMP_EMBARGO_KEYS)]
    expiry_fields = [(key, value) for key in _XMP_EXPIRY_KEYS for value in get_values(key)]
    expiry_fields.append(("iim:ExpirationDate", get_iim_timestamp("iim:ExpirationDate", "iim:ExpirationTime")))
    modified_times = [*get_values(*_XMP_MODIFIED_KEYS), get_iim_timestamp("iim:DateSent", "iim:TimeSent")]
    is_killed = get_value("iim:ActionAdvised").zfill(2) == _IIM_OBJECT_KILL
    place = Place(
        normalize_city_name(get_value("photoshop:City")), get_value("photoshop:State"), get_value("photoshop:Country")
    )
    if place == Place():
        place = Place(
            get_value("Iptc4xmpExt:City"), get_value("Iptc4xmpExt:ProvinceState"), get_value("Iptc4xmpExt:CountryName")
        )
    photo = Photo(
        guid=get_first_nonempty(guid for guid in guids if len(guid) <= limits.MAX_GUID_LENGTH),
        version_created=sent_at,
        metadata_modified=get_latest_time(*map(parse_timestamp, modified_times)),
        status=Status.CANCELED if is_killed else parse_status(get_value("bildtext:status")),
        **parse_expiry(expiry_fields),
        embargo=get_latest_time(
            *(parse_stated_embargo(release_time, (), sent_at) for release_time in release_times),
            parse_stated_embargo(None, (("", note) for note in instructions), sent_at),
            parse_stated_embargo(get_value("bildtext:embargo"), (), sent_at),
        ),
        inside=get_value("bildtext:inside") or None,
        inside_version=parse_version(get_value("bildtext:insideVersion") or "0") or 0,
        own_status=parse_status(get_value("bildtext:ownStatus")),
        own_embargo=parse_stated_embargo(get_value("bildtext:ownEmbargo"), (), sent_at),
        own_expires=parse_timestamp(get_value("bildtext:ownExpires")),
        language=parse_primary_language(get_value("dc:language")),
        headline=get_value("photoshop:Headline"),
        caption=get_value("dc:description"),
        persons=drop_duplicates(get_values("Iptc4xmpExt:PersonInImage")),
        keywords=drop_duplicates(clean_text(word) for words in get_values("dc:subject") for word in words.split(";")),
        desk=get_value("photoshop:Category").lower(),
        urgency=get_value("photoshop:Urgency"),
        place=place,
        taken=parse_date(str(read_exif(image).get(ExifTags.Base.DateTimeOriginal))),
        credit=get_value("photoshop:Credit", "dc:creator"),
        creator=get_value("dc:creator"),
        copyright=get_value("dc:rights"),
        restrictions=drop_duplicates([*get_values("xmpRights:UsageTerms"), *filter_usage_terms(instructions)]),
    )
    if date_created := get_value("photoshop:DateCreated"):
        photo = add_date_taken(replace(photo, taken=None), "DateCreated", date_created)
    if get_value("bildtext:status"):  # written by `serialize_jpeg`, so the embargo is already resolved
        return replace(
            photo,
            unreadable_dates=tuple(get_values("bildtext:unreadableDates")),
            metadata_modified=parse_timestamp(get_value("bildtext:metadataModified")),
            file_modified=parse_timestamp(get_value("bildtext:fileModified")),
        )
    # An editor's tool may write the embargo into only one of the two captions.
    with_both_captions = apply_marked_embargo(
        replace(photo, long_caption=get_first_nonempty(iim.get("dc:description", [])))
    )
    return replace(photo, embargo=with_both_captions.embargo)


def read_iim_datasets(image: ImageFile.ImageFile) -> dict[tuple[int, int], list[bytes]]:
    """Return the non-empty raw IPTC IIM values of `image` by record and dataset number; {} if the block is damaged."""
    with suppress(OSError, SyntaxError, IndexError):
        datasets = (IptcImagePlugin.getiptcinfo(image) or {}).items()
        return {
            key: list(filter(None, value if isinstance(value, list) else [value])) for key, value in datasets if value
        }
    return {}


def _read_iim_properties(image: ImageFile.ImageFile) -> Properties:
    return {
        _IIM_NAMES[key]: list(filter(None, map(_decode_iim_value, values)))
        for key, values in read_iim_datasets(image).items()
        if key in _IIM_NAMES
    }


def _decode_iim_value(value: bytes) -> str:
    """Decode `value` as UTF-8 or else as Windows-1252. Agencies send both, mostly without declaring which."""
    try:
        return clean_text(value.decode())
    except UnicodeDecodeError:
        return clean_text(value.decode("cp1252", "replace"))


def _read_xmp_properties(image: ImageFile.ImageFile) -> Properties:
    """Return the cleaned XMP values of `image` in the known namespaces. Of language alternatives, only the default."""
    properties: Properties = {}
    packet = parse_partial_xml(image.info["xmp"]) if isinstance(image.info.get("xmp"), bytes) else None
    for element in () if packet is None else packet.iter():
        items = sorted(element.iterfind("*/{*}li"), key=lambda item: item.get(XML_LANG) != "x-default")
        if len(element) and get_local_name(element[0]) == "Alt":
            items = items[:1]
        named_values = [(str(element.tag), item.text) for item in items or [element]]
        for name, value in (*named_values, *element.items()):
            uri, _, local_name = name.partition("}")
            if uri in _PREFIXES and (text := clean_text(value)):
                properties.setdefault(f"{_PREFIXES[uri]}:{local_name}", []).append(text)
    return properties
