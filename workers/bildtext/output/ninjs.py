"""Converts a record to IPTC's ninjs 3.1."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from bildtext.output.fields import (
    compute_item_guid,
    compute_item_version,
    format_decision_note,
    format_review_note,
    get_descriptions,
    get_pub_status,
    has_text,
)
from bildtext.schema.record import Record
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX
from bildtext.wire.parsing.text import clean_text

_STANDARD = {"name": "ninjs", "version": "3.1", "schema": "http://www.iptc.org/std/ninjs/ninjs-schema_3.1.json"}
_URI = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*:(?!//)(?:[A-Za-z0-9._~!$&'()*+,;=:@/-]|%[0-9A-Fa-f]{2})+|https?://[A-Za-z0-9./_-]+"
)
_MEDIA_TOPICS = "http://cv.iptc.org/newscodes/mediatopic/"
_CONCEPTS = {"PER": "people", "LOC": "places", "ORG": "organisations", "EVENT": "events"}


def build_ninjs_item(record: Record, now: datetime | None = None) -> dict[str, Any]:
    """Return `record` as a JSON-compatible ninjs item. The item of a held or withdrawn record has no caption text.

    `now` (default: the current time) determines the item's version.
    """
    now = now or datetime.now(UTC)
    status_note = format_review_note(record) if has_text(record) else ", ".join(record.reasons)
    item: dict[str, Any] = {
        "uri": compute_item_guid(record),
        "type": "picture",
        "version": str(compute_item_version(now)),
        "versionCreated": now.isoformat(),
        "standard": dict(_STANDARD),
        "profile": f"bildtext:{record.status}",
        "pubStatus": get_pub_status(record).value,
        "altIds": [{"role": "bildtext:record", "value": record.key}],
        "edNote": "\n".join(filter(None, (status_note, format_decision_note(record)))),
    }
    if article := record.article:
        association = {
            "name": "article",
            "rel": article.match,
            "uri": _to_uri(article.guid),
            "version": str(article.version),
        }
        item["associations"] = [association | {"type": "text"}]
    picture = {"name": "picture", "rel": "derivedFrom", "uri": _to_uri(record.photo.guid), "type": "picture"}
    item.setdefault("associations", []).append(picture | {"version": str(record.photo.version)})
    if has_text(record):
        item |= _build_content(record)
    if record.review:
        item.setdefault("infoSources", []).append({"role": "editor", "name": clean_text(record.review.editor)})
    return {name: value for name, value in item.items() if value}


def _build_content(record: Record) -> dict[str, Any]:
    """Return the ninjs properties that only a public record has: texts, rights, topics and entities."""
    content: dict[str, Any] = {
        "language": record.language,
        "by": record.credit,
        "usageTerms": "\n".join(record.restrictions),
        "descriptions": [{"role": role, "value": text} for role, text in get_descriptions(record).items()],
        "infoSources": [{"role": "descriptionGenerator", "name": "bildtext", "literal": record.model or "bildtext"}],
        "subjects": [
            {
                "uri": _to_uri(topic.qcode.replace("medtop:", _MEDIA_TOPICS)),
                "name": topic.name,
                "creator": "bildtext",
                "confidence": round(100 * topic.confidence),
            }
            for topic in record.topics
        ],
    }
    for entity in record.entities:
        if entity.type in _CONCEPTS:
            concept = {"name": entity.text, "rel": "pictured" if entity.pictured else "mentioned"}
            if concept not in (concepts := content.setdefault(_CONCEPTS[entity.type], [])):
                concepts.append(concept)
    return content


def _to_uri(guid: str) -> str:
    """Return `guid` if it is a valid URI, else a bildtext URI that percent-encodes it. A guid may be any text."""
    return guid if _URI.fullmatch(guid) else f"{GENERATED_GUID_PREFIX}guid:{quote(guid, safe='')}"
