"""Parses NewsML-G2 documents: finds the items, their kinds and their envelopes."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

from lxml import etree

from bildtext.schema.items import UNTIL_FURTHER_NOTICE, Article, Package, Photo, Status
from bildtext.wire.newsml.content import get_concept_code, get_item_class, parse_article, parse_photo
from bildtext.wire.newsml.package import add_member_classes, parse_ties
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.document import Document, Entry, ParsedItem
from bildtext.wire.parsing.embargo import parse_stated_embargo
from bildtext.wire.parsing.envelope import (
    RECORD_GUID_PREFIX,
    apply_marked_embargo,
    get_local_code,
    parse_status,
    parse_version,
    validate_identity,
)
from bildtext.wire.parsing.errors import ErrorCode, ParseError, check_item_count
from bildtext.wire.parsing.expiry import parse_expiry
from bildtext.wire.parsing.markup import (
    Element,
    get_local_name,
    get_text,
    parse_partial_xml,
    parse_xml,
    remove_elements,
    serialize_xml,
)
from bildtext.wire.parsing.text import clean_text, drop_duplicates
from bildtext.wire.parsing.timestamps import parse_period_end, parse_timestamp

NOTICE_SIGNAL = "bildtext:notice-only"
INSIDE_RELATION = "bildtext:inside"

_MAX_RIGHTS_PERIODS = 50
_SKIPPED_ITEM_KINDS = {
    "planningItem": "planning",
    "conceptItem": "concept",
    "knowledgeItem": "concept",
    "catalogItem": "catalog",
    **dict.fromkeys(("contentSet", "contentMeta", "groupSet"), "fragment"),
}
_SKIPPED_CLASSES = {"audio", "video", "graphic", "animated", "interactive", "composite"}
# Non-public elements, and those that bildtext added, which must not be read back as the agency's content.
# Each query selects attributes: libxml2 needs quadratic time for a union of queries or for the parent axis.
_EXCLUDED_ATTRIBUTE_QUERIES = [
    etree.XPath(query)
    for query in (
        "descendant::*/@pubconstraint",
        "descendant::*/@pubconstrainturi",
        "descendant::*/@class[contains(., 'np-nonpublic')]",
        "*/*/@rendition[contains(., 'nonpublic')]",
        "*/*/@role[contains(., 'contacts') or contains(., 'private')]",
        "descendant::*/@creator[starts-with(., 'bildtext:')]",
    )
]


def parse_newsml(data: bytes) -> Document:
    """Parse the NewsML-G2 item or newsMessage `data`, with one entry per text, picture or package item.

    Never raises for bad input: errors and the readable fields of rejected items are returned in the document.
    """
    document = Document(".xml")
    try:
        elements = _find_item_elements(parse_xml(data))
        check_item_count(len(elements))
    except ParseError as error:
        document.errors.append(error)
        if (root := parse_partial_xml(data)) is not None:
            # A missing end tag nests the items. Parse them last to first, and clear each so its parent omits it.
            for element in reversed(list(root.iter("{*}newsItem", "{*}packageItem"))[: limits.MAX_ITEMS]):
                document.rejected_items += _parse_item(element, in_place=True)
                element.clear()
            document.rejected_items.reverse()
        return document
    kind_by_guid = (
        {clean_text(element.get("guid")): _get_item_kind(element) for element in elements} if len(elements) > 1 else {}
    )
    for number, element in enumerate(elements, 1):
        try:
            validate_identity(clean_text(element.get("guid")), clean_text(element.get("version")))
        except ParseError as error:
            document.errors.append(ParseError(error.code, f"item {number}: {error}"))
            document.rejected_items += _parse_item(element)
            continue
        add_member_classes(element, kind_by_guid)
        if parsed_items := _parse_item(element, in_place=len(elements) == 1):
            document.entries.append(
                Entry(parsed_items, partial(serialize_xml, element) if len(elements) > 1 else lambda: data)
            )
        else:
            document.skipped_kinds.append(_get_item_kind(element).replace("package", "empty"))
            document.poster_hrefs += _get_hrefs(element)
    return document


def _find_item_elements(root: Element) -> list[Element]:
    """Return the items of the newsMessage `root`, or `root` if it is an item. Raises ParseError for other XML."""
    if get_local_name(root) == "newsMessage":
        return root.findall("{*}itemSet/*") or [root]
    if get_local_name(root) in ("newsItem", "packageItem", *_SKIPPED_ITEM_KINDS):
        return [root]
    raise ParseError(ErrorCode.UNKNOWN_FORMAT, "the XML is not NewsML-G2: its root is no newsMessage and no item")


def _get_item_kind(element: Element) -> str:
    """Return the kind of the item `element`, such as "text" or "package", from its tag, itemClass or content."""
    if element.get("guid", "").startswith(RECORD_GUID_PREFIX):
        return "bildtext record"
    name = get_local_name(element)
    if name != "newsItem":
        return "package" if name == "packageItem" else _SKIPPED_ITEM_KINDS.get(name, "empty")
    item_class = get_item_class(element.find("{*}itemMeta"))
    if item_class in ("text", "picture", *_SKIPPED_CLASSES):
        return item_class
    for content in element.iterfind("{*}contentSet/*"):
        if get_local_name(content) != "remoteContent":
            return "text"
    types = [content.get("contenttype", "") for content in element.iterfind("{*}contentSet/*")]
    return (
        "picture" if types and all(kind.startswith("image/") for kind in types) else "other" if item_class else "empty"
    )


def _parse_item(element: Element, *, in_place: bool = False) -> tuple[ParsedItem, ...]:
    """Parse the item `element`; return an empty tuple if its kind needs no caption.

    Non-public elements are removed from `element` itself if `in_place`, otherwise from a copy.
    """
    kind = _get_item_kind(element)
    envelope = _parse_envelope(element)
    if any(get_concept_code(signal) == NOTICE_SIGNAL for signal in element.iterfind("{*}itemMeta/{*}signal")):
        envelope["notice_only"] = True
    if kind == "package":
        ties = parse_ties(element)
        return (ParsedItem(Package(**envelope, ties=ties)),) if ties or envelope["guid"] else ()
    if kind in ("text", "picture"):
        public_element = element if in_place else deepcopy(element)
        remove_elements(
            attribute.getparent() for query in _EXCLUDED_ATTRIBUTE_QUERIES for attribute in query(public_element)
        )
        if kind == "text":
            return (
                ParsedItem(apply_marked_embargo(parse_article(public_element, envelope)), _get_hrefs(public_element)),
            )
        if not envelope.get("notice_only"):
            return (
                ParsedItem(apply_marked_embargo(parse_photo(public_element, envelope)), _get_hrefs(public_element)),
            )
        return (ParsedItem(_parse_photo_notice(element, envelope)),)
    if kind == "empty" and envelope["guid"] and envelope["status"] is not Status.USABLE:
        # A withdrawal without an item class must apply to an article and to a photo with this guid.
        return ParsedItem(Article(**envelope)), ParsedItem(replace(Photo(**envelope), notice_only=True))
    return ()


def _parse_photo_notice(element: Element, envelope: dict[str, Any]) -> Photo:
    """Parse a photo notice that `serialize_textless_item` wrote, with its link to the enclosing article, if any."""
    link = element.find(f"{{*}}itemMeta/{{*}}link[@rel='{INSIDE_RELATION}']")
    if link is None:
        return Photo(**envelope)
    own_fields = _parse_publication_fields(link)
    return Photo(
        **envelope,
        inside=link.get("residref"),
        inside_version=parse_version(link.get("version", "0")) or 0,
        own_status=own_fields["status"],
        own_embargo=own_fields["embargo"],
        own_expires=own_fields["expires"],
    )


def _parse_envelope(element: Element) -> dict[str, Any]:
    """Return the envelope fields of the item `element`, as constructor keyword arguments."""
    meta = element.find("{*}itemMeta")
    identity = {
        "guid": clean_text(element.get("guid")),
        "version": parse_version(clean_text(element.get("version"))) or 1,
    }
    return identity | _parse_publication_fields(element if meta is None else meta, _find_rights_ends(element))


def _find_rights_ends(element: Element) -> list[str]:
    """Return the `validto` of each `rightsInfo` of the item `element`, unless another one's `validfrom` renews it."""
    periods = [
        (clean_text(rights.get("validfrom")), clean_text(rights.get("validto")))
        for rights in islice(element.iterfind("{*}rightsInfo"), _MAX_RIGHTS_PERIODS)
    ]

    def is_renewed(valid_to: str) -> bool:
        end = parse_period_end(valid_to)
        return end is not None and any(
            start <= end + timedelta(seconds=1) and (parse_period_end(other_valid_to) or UNTIL_FURTHER_NOTICE) > end
            for valid_from, other_valid_to in periods
            if (start := parse_timestamp(valid_from))
        )

    return [valid_to for _, valid_to in periods if not is_renewed(valid_to)]


def _parse_publication_fields(meta: Element, rights_ends: Iterable[str] = ()) -> dict[str, Any]:
    """Return `version_created`, status, embargo and expiry from the children of `meta` and from `rights_ends`."""
    expiry_fields = [("expires", get_text(expires)) for expires in meta.iterchildren("{*}expires")]
    sent_at = parse_timestamp(get_text(meta.find("{*}versionCreated")))
    status = meta.find("{*}pubStatus")
    embargoed = meta.find("{*}embargoed")
    # The notepad repeats the other notes and adds link titles, which may contain an embargo keyword.
    notes = (note for note in meta.iterchildren("{*}edNote") if "notepad" not in note.get("role", ""))
    return {
        "version_created": sent_at,
        "status": parse_status("" if status is None else get_concept_code(status) or get_text(status)),
        "embargo": parse_stated_embargo(
            None if embargoed is None else get_text(embargoed),
            ((get_local_code(note.get("role") or note.get("roleuri", "")), get_text(note)) for note in notes),
            sent_at,
        ),
        **parse_expiry([*expiry_fields, *(("validto", valid_to) for valid_to in rights_ends)]),
    }


def _get_hrefs(element: Element) -> tuple[str, ...]:
    """Return the URLs, file names and identifiers under which the item `element` lists its remote content."""
    hrefs = []
    for content in element.iterfind("{*}contentSet/{*}remoteContent"):
        hrefs += [content.get("href", ""), *map(get_text, content.iterfind("{*}altId[@type='idType:fileBIN']"))]
        if not content.get("href") or "binary" in content.get("residref", ""):  # else it may name another photo
            hrefs.append(content.get("residref", ""))
    return drop_duplicates(hrefs)
