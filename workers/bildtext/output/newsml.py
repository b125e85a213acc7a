"""Converts a record to a NewsML-G2 newsItem with a guid of its own: the agency's metadata and marked additions."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from lxml import etree

from bildtext.output.agency_item import build_agency_item, get_or_add_child
from bildtext.output.fields import (
    compute_item_guid,
    compute_item_version,
    format_review_note,
    get_descriptions,
    get_pub_status,
    has_text,
)
from bildtext.output.newsml_repair import rename_ids, repair_item
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.items import UNTIL_FURTHER_NOTICE, Photo
from bildtext.schema.record import Record
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX
from bildtext.wire.parsing.markup import NAR_NAMESPACE, XML_LANG, Element, add_element, remove_elements, serialize_xml
from bildtext.wire.parsing.text import clean_text

_IPTC_CATALOG_URL = "http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_41.xml"
_PROVIDER = re.compile(r"(?:urn:newsml:|tag:)([\w.-]+)")
_CREATOR = {"creator": "bildtext:captioner"}
_BY_TOOL = _CREATOR | {"how": "howextr:tool"}
_BY_ASSISTED_TOOL = _CREATOR | {"how": "howextr:assisted"}
_BY_PERSON = _CREATOR | {"how": "howextr:person"}
_CONCEPTS = {"PER": "cpnat:person", "LOC": "cpnat:geoArea", "ORG": "cpnat:organisation", "EVENT": "cpnat:event"}


def build_newsml_item(
    record: Record, photo: Photo | None, redactor: NameRedactor, now: datetime | None = None
) -> bytes:
    """Return `record` as a serialized newsItem that is valid against NewsML-G2 2.35.

    The item extends the agency's metadata in `photo`, less the names that `redactor` protects. For a held or withdrawn
    record it has no text. `now` (default: the current time) determines the item's version.
    """
    now = now or datetime.now(UTC)
    item = (
        build_agency_item(photo, redactor)
        if photo and has_text(record)
        else etree.Element(f"{{{NAR_NAMESPACE}}}newsItem", nsmap={None: NAR_NAMESPACE})
    )
    item.attrib.update({"guid": compute_item_guid(record), "version": str(compute_item_version(now))})
    item.attrib.update({"standard": "NewsML-G2", "standardversion": "2.35", "conformance": "power"})
    # An item may reference two releases of IPTC's catalog, and the agency's may lack the aliases used here.
    if not any(reference.get("href") == _IPTC_CATALOG_URL for reference in item.iterfind("{*}catalogRef")):
        add_element(item, "catalogRef", href=_IPTC_CATALOG_URL)
    add_element(add_element(item, "catalog", None, **_CREATOR), "scheme", alias="bildtext", uri=GENERATED_GUID_PREFIX)
    _add_item_meta(get_or_add_child(item, "itemMeta"), record, photo, now)
    content_meta = get_or_add_child(item, "contentMeta")
    add_element(content_meta, "altId", clean_text(record.key), type="bildtext:record", **_CREATOR)
    if has_text(record):
        _add_content(content_meta, record)
        _add_rights(item, record)
    get_or_add_child(item, "contentSet")  # Superdesk rejects an item without one, even a withdrawal
    repair_item(item)
    for parent in (item, *item.iterchildren("{*}rightsInfo", "{*}itemMeta", "{*}contentMeta")):
        parent.text = "\n"  # one property per line; at deeper levels, whitespace may be significant
        for child in parent:
            child.tail = "\n"
    return serialize_xml(item)


def build_news_message(items: Iterable[bytes], sent_at: datetime | None = None) -> bytes:
    """Return a serialized newsMessage that contains `items` from `build_newsml_item`, with unique element ids."""
    message = etree.Element(f"{{{NAR_NAMESPACE}}}newsMessage", nsmap={None: NAR_NAMESPACE})
    add_element(
        add_element(message, "header"), "sent", (sent_at or datetime.now(UTC).replace(microsecond=0)).isoformat()
    )
    item_set = add_element(message, "itemSet")
    used_ids: set[str | None] = set()
    for item_number, data in enumerate(items, 1):
        item = etree.fromstring(data)
        item_ids = {element.get("id") for element in item.iterfind(".//*[@id]")}
        if item_ids & used_ids:
            rename_ids(item, f"-item{item_number}")
        used_ids |= item_ids
        item.tail = "\n"
        item_set.append(item)
    return serialize_xml(message)


def _add_item_meta(item_meta: Element, record: Record, photo: Photo | None, now: datetime) -> None:
    """Add the record's status, reasons, review decision and links to `item_meta`.

    Of a property that may occur only once, `repair_item` later keeps the first, so the agency's value takes precedence.
    """
    remove_elements(item_meta.iterchildren("{*}versionCreated", "{*}pubStatus"))
    add_element(item_meta, "itemClass", qcode="ninat:picture")
    provider = _PROVIDER.match(record.photo.guid)
    add_element(item_meta, "provider", literal=provider[1] if provider else "unknown")
    add_element(item_meta, "versionCreated", now.isoformat())
    if record.status == "held" and photo and photo.embargo and now < photo.embargo < UNTIL_FURTHER_NOTICE:
        add_element(item_meta, "embargoed", photo.embargo.isoformat())
    add_element(item_meta, "pubStatus", qcode=f"stat:{get_pub_status(record)}")
    add_element(
        item_meta,
        "generator",
        "bildtext",
        **_CREATOR,
        **({"versioninfo": clean_text(record.model)} if record.model else {}),
    )
    if note := format_review_note(record):
        add_element(item_meta, "edNote", note, role="bildtext:review", **_CREATOR).set(XML_LANG, "en")
    add_element(item_meta, "signal", qcode=f"bildtext:{record.status}", **_CREATOR)
    for reason in record.reasons:
        add_element(item_meta, "itemMetaExtProperty", rel="bildtext:reason", value=clean_text(reason), **_CREATOR)
    if review := record.review:
        decision = {"decision": review.action, "editor": review.editor, "decided": review.time.isoformat()}
        for name, value in decision.items():
            add_element(item_meta, "itemMetaExtProperty", rel=f"bildtext:{name}", value=clean_text(value), **_CREATOR)
    if article := record.article:
        attribution = _BY_PERSON if article.match == "editor" else _BY_TOOL
        link = add_element(
            item_meta, "link", rel="irel:associatedWith", residref=clean_text(article.guid), **attribution
        )
        link.set("version", str(max(1, article.version)))
        add_element(link, "itemClass", qcode="ninat:text")
        add_element(item_meta, "itemMetaExtProperty", rel="bildtext:match", value=article.match, **_CREATOR)
    link = add_element(item_meta, "link", rel="irel:derivedFrom", residref=clean_text(record.photo.guid), **_CREATOR)
    link.set("version", str(max(1, record.photo.version)))
    add_element(link, "itemClass", qcode="ninat:picture")


def _add_content(content_meta: Element, record: Record) -> None:
    """Add the record's texts to `content_meta`, and its credit, entities and topics unless already present."""
    language_attribute = {XML_LANG: record.language} if record.language else {}
    is_edited = record.review is not None and record.review.action in ("edit", "take-suggestion")
    agency_descriptions = content_meta.findall("{*}description")
    for role, text in get_descriptions(record).items():
        role_qcode = "drol:caption" if role == "caption" else f"bildtext:{role}"
        attribution = _BY_ASSISTED_TOOL if is_edited and role not in ("draft", "scene") else _BY_TOOL
        add_element(content_meta, "description", text, role=role_qcode, **attribution, **language_attribute)
    content_meta.extend(agency_descriptions)  # moved to the end: a receiver takes the first description as the caption
    if record.credit and content_meta.find("{*}creditline") is None:
        add_element(content_meta, "creditline", clean_text(record.credit), **_CREATOR)
    subject_names = {clean_text(name.text) for name in content_meta.iterfind("{*}subject/{*}name")}
    for entity in record.entities:
        # In a picture item, a person subject means that the person is pictured.
        if entity.type in _CONCEPTS and (entity.pictured or entity.type != "PER") and entity.text not in subject_names:
            subject_names.add(entity.text)
            why = "why:direct" if entity.source.guid == record.photo.guid else "why:inferred"
            add_element(
                add_element(content_meta, "subject", type=_CONCEPTS[entity.type], why=why, **_BY_TOOL),
                "name",
                clean_text(entity.text),
            )
    subject_qcodes = {concept.get("qcode") for concept in content_meta.iterfind("{*}subject")}
    for topic in record.topics:
        if topic.qcode not in subject_qcodes:
            attribution = _BY_TOOL | {"why": "why:inferred", "confidence": str(round(100 * topic.confidence))}
            subject = add_element(
                content_meta, "subject", type="cpnat:abstract", qcode=clean_text(topic.qcode), **attribution
            )
            if topic.name:
                add_element(subject, "name", clean_text(topic.name))


def _add_rights(item: Element, record: Record) -> None:
    """Add each of the record's restrictions that `item` does not yet state as `usageTerms`."""
    existing_terms = {clean_text(terms.text) for terms in item.iterfind("{*}rightsInfo/{*}usageTerms")}
    for terms in map(clean_text, record.restrictions):
        if terms not in existing_terms:
            add_element(get_or_add_child(item, "rightsInfo"), "usageTerms", terms, **_CREATOR)
