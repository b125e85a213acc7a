"""Format-independent operations on items: identity, status, inherited restrictions, content hashes and notices."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import fields, replace
from datetime import UTC, datetime, time
from functools import lru_cache
from typing import Any

from bildtext.schema.items import Article, Envelope, Item, Photo, Status, get_strictest_status
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.embargo import get_latest_time, parse_marked_embargo
from bildtext.wire.parsing.errors import ErrorCode, ParseError
from bildtext.wire.parsing.expiry import get_earliest_time
from bildtext.wire.parsing.text import PICTURE_TITLES_INTRO, clean_text, drop_duplicates
from bildtext.wire.parsing.timestamps import GERMAN_TIMEZONE

GENERATED_GUID_PREFIX = "urn:bildtext:"
"""The prefix of the guids that bildtext generates."""
RECORD_GUID_PREFIX = f"{GENERATED_GUID_PREFIX}record:"
"""The prefix of the guids of bildtext's own NewsML-G2 and ninjs output, which is never read as input."""

_STATUSES = {"": Status.USABLE, "usable": Status.USABLE, "canceled": Status.CANCELED, "cancelled": Status.CANCELED}
_FILE_TIME_FIELDS = ("metadata_modified", "file_modified", "received")
_UNHASHED_FIELDS = {"content_hash", "rendition", "newsml", "urgency", *_FILE_TIME_FIELDS}
_VERSION = re.compile(r"(\+?[0-9]{1,18})(?:\.0)?")
_IMAGE_COUNT = re.compile(r" ?\(\d+ Bild(?:er)?\)$")


@lru_cache(maxsize=256)
def get_local_code(code: str) -> str:
    """Return the lower-case last segment of a QCode or concept URI, such as "usable" for "stat:usable"."""
    return code.strip().replace("/", ":").rpartition(":")[2].lower()


def parse_status(code: str) -> Status:
    """Return the status for a `pubStatus` QCode or URI: usable if `code` is empty, withheld if it is unknown."""
    return _STATUSES.get(get_local_code(code), Status.WITHHELD)


def parse_version(text: str) -> int | None:
    """Return the version number in `text`: 1 if `text` is empty, None if it is not a non-negative integer."""
    match = _VERSION.fullmatch(text or "1")
    return int(match[1]) if match else None


def validate_identity(guid: str, version: str) -> None:
    """Raise ParseError if `guid` is longer than MAX_GUID_LENGTH or `version` is not a valid version number."""
    if len(guid) > limits.MAX_GUID_LENGTH:
        raise ParseError(ErrorCode.TOO_LARGE, f"the guid is longer than {limits.MAX_GUID_LENGTH} characters")
    if parse_version(version) is None:
        raise ParseError(ErrorCode.BAD_ITEM, "the version is not a whole number")


def get_envelope_fields(item: Envelope) -> dict[str, Any]:
    """Return the guid, version, times and restrictions of `item`, as constructor keyword arguments."""
    names = ("guid", "version", "version_created", "status", "embargo", "expires", *_FILE_TIME_FIELDS)
    return {name: getattr(item, name) for name in names}


def parse_picture_titles(notes: Iterable[str]) -> tuple[str, ...]:
    """Return the photo headlines that dpa lists in the editorial `notes` after "Zu diesem Text finden Sie Bilder".

    They are the remaining lines of that note or, if it has none, the following notes.
    """
    notes = iter(notes)
    for note in notes:
        if intro := PICTURE_TITLES_INTRO.search(note):
            lines = note[intro.end() :].strip().splitlines() or notes
            return drop_duplicates(_IMAGE_COUNT.sub("", clean_text(line)).removeprefix("- ") for line in lines)
    return ()


def inherit_article_restrictions(photo: Photo, article: Envelope) -> Photo:
    """Return `photo` marked as embedded in `article`, with the stricter status, embargo and expiry of the two.

    It also gets the later `version_created`. Its previous restrictions are kept in `own_status`, `own_embargo` and
    `own_expires`.
    """
    return replace(
        photo,
        inside=article.guid,
        inside_version=article.version,
        own_status=photo.status,
        own_embargo=photo.embargo,
        own_expires=photo.expires,
        expires=get_earliest_time(photo.expires, article.expires),
        status=get_strictest_status(photo.status, article.status),
        embargo=get_latest_time(photo.embargo, article.embargo),
        version_created=get_latest_time(photo.version_created, article.version_created),
    )


def remove_inherited_restrictions(photo: Photo) -> Photo:
    """Return `photo` with the restrictions that it had before it inherited those of its enclosing article."""
    if not photo.inside:
        return photo
    return replace(photo, status=photo.own_status, embargo=photo.own_embargo, expires=photo.own_expires)


def apply_marked_embargo[ItemT: Item](item: ItemT) -> ItemT:
    """Return `item` with its embargo extended to the end marked in its headline, captions or opening text, if any."""
    sent_at = item.version_created
    if isinstance(item, Photo):
        texts = [item.headline, item.caption, item.long_caption]
        if not sent_at and item.taken and "ARCHIV" not in " ".join(texts):
            sent_at = datetime.combine(item.taken, time(), GERMAN_TIMEZONE)
    elif isinstance(item, Article):
        texts = [item.headline, item.teaser, item.body[:200]]
    else:
        return item
    end = parse_marked_embargo(texts, sent_at)
    return replace(item, embargo=get_latest_time(item.embargo, end)) if end else item


def build_picture_guid(picture_hash: str) -> str:
    """Return the guid of a photo that has none of its own and whose image has `picture_hash`."""
    return GENERATED_GUID_PREFIX + picture_hash


def add_content_hash[ItemT: Item](item: ItemT) -> ItemT:
    """Return `item` with `content_hash` set.

    An item without a guid also gets one: from its image, so that corrected metadata keeps it, or else from its content.
    """
    if not item.guid and isinstance(item, Photo) and item.picture_hash:
        item = replace(item, guid=build_picture_guid(item.picture_hash))
    elif not item.guid:
        item = replace(item, guid=GENERATED_GUID_PREFIX + _compute_content_hash(item))
    return replace(item, content_hash=_compute_content_hash(item))


def build_notices(item: Item) -> tuple[Item, ...]:
    """Return a copy of the rejected `item` that holds only its withdrawal, embargo or expiry, as a tuple of one.

    Return an empty tuple if `item` has none of them, or has no valid guid.
    """
    is_restricted = item.status is not Status.USABLE or item.embargo or item.expires
    if not 0 < len(item.guid) <= limits.MAX_GUID_LENGTH or not is_restricted:
        return ()
    notice = type(item)(**get_envelope_fields(item), notice_only=True)
    if isinstance(notice, Photo) and isinstance(item, Photo):
        names = ("inside", "inside_version", "own_status", "own_embargo", "own_expires")
        notice = replace(notice, **{name: getattr(item, name) for name in names})
    return (add_content_hash(notice),)


def _compute_content_hash(item: Item) -> str:
    # Default values are omitted, so that a field added by a later release changes no hash.
    content = {
        field.name: value
        for field in fields(item)
        if field.name not in _UNHASHED_FIELDS and (value := getattr(item, field.name)) != field.default
    }
    return hashlib.sha256(
        json.dumps([item.kind, content], default=_to_json_value, sort_keys=True).encode()
    ).hexdigest()[:32]


def _to_json_value(value: Any) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return [getattr(value, name) for name in value.__slots__] if hasattr(value, "__slots__") else str(value)
