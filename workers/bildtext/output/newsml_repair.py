"""Repairs the schema violations in agencies' NewsML-G2 picture items, and keeps everything that the schema allows."""

import re

from lxml import etree

from bildtext.wire.parsing.markup import NAR_NAMESPACE, XML_LANG, Element, get_local_name, get_text, remove_elements
from bildtext.wire.parsing.timestamps import parse_date, parse_timestamp

# The schema's order of children. Names joined by "|" may interleave, "?" allows at most one occurrence, and "*"
# matches any other namespace.
_CHILD_ORDERS = {
    "newsItem": "catalogRef|catalog hopHistory? pubHistory? rightsInfo itemMeta? contentMeta? partMeta assert"
    " inlineRef derivedFrom|derivedFromValue contentSet?",
    "rightsInfo": "accountable? copyrightHolder?"
    " copyrightNotice|usageTerms|link|rightsInfoExtProperty|rightsExpressionXML|rightsExpressionData dataMining? *",
    "itemMeta": "itemClass? provider? versionCreated? firstCreated? embargoed? pubStatus? role? fileName? generator"
    " profile? service title edNote memberOf instanceOf signal altRep deliverableOf hash expires origRep"
    " incomingFeedId metadataCreator? link itemMetaExtProperty *",
    "contentMeta": "icon urgency? contentCreated? contentModified? digitalSourceType?"
    " located|infoSource|creator|contributor|audience|exclAudience|altId|rating|userInteraction"
    " language|genre|keyword|subject|slugline|headline|dateline|by|creditline|description contentMetaExtProperty *",
}
_CHILD_RANKS = {
    parent: {name: rank for rank, group in enumerate(order.split()) for name in group.rstrip("?").split("|")}
    for parent, order in _CHILD_ORDERS.items()
}
_UNIQUE_CHILDREN = {parent: set(re.findall(r"(\w+)\?", order)) for parent, order in _CHILD_ORDERS.items()}

_QCODE = re.compile(r"[^\s:]+:\S+")
_NUMBER = re.compile(r"\d{1,9}")
_ATTRIBUTE_PATTERNS = {
    **dict.fromkeys(("qcode", "type", "rel", "rendition", "creator", "how", "why", "colourspace"), _QCODE),
    **dict.fromkeys(("rank", "width", "height", "size", "orientation"), _NUMBER),
    XML_LANG: re.compile(r"[A-Za-z]{1,8}(?:-[A-Za-z0-9]{1,8})*"),
    "valuedatatype": re.compile(r"xs:\w+"),
    "role": re.compile(r"[^\s:]+:\S+(?: [^\s:]+:\S+)*"),
}
_DATE_OR_TIMESTAMP = re.compile(r"\d{4}(?:-\d\d(?:-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?)?)?)?(?:Z|[+-]\d\d:\d\d)?")
_ID_REFERENCES = ("id", "idrefs", "contentrefs")


def repair_item(item: Element) -> None:
    """Make a newsItem schema-valid in place: normalize or remove invalid values, and sort and deduplicate children."""
    for element in item.iter(f"{{{NAR_NAMESPACE}}}*"):
        for name, value in element.items():
            if name in _ATTRIBUTE_PATTERNS and not _ATTRIBUTE_PATTERNS[name].fullmatch(value):
                del element.attrib[name]
    if item.find(".//*[@valuedatatype]") is not None:  # serializers drop a prefix that only a value uses
        etree.cleanup_namespaces(item, {"xs": "http://www.w3.org/2001/XMLSchema"}, keep_ns_prefixes=["xs"])
    remove_elements(element for element in item.iterfind("*/*") if not _repair_value(element))
    for parent in (item, *item):
        if get_local_name(parent) in _CHILD_RANKS:
            _sort_children(parent)


def rename_ids(item: Element, suffix: str) -> None:
    """Append `suffix` to every id and id reference in `item`, in place.

    An id must be unique in a whole newsMessage, which may contain one photo's item twice.
    """
    for element in item.iter(f"{{{NAR_NAMESPACE}}}*"):
        for name in _ID_REFERENCES:
            if value := element.get(name):
                element.set(name, " ".join(element_id + suffix for element_id in value.split()))


def _repair_value(element: Element) -> bool:
    """Normalize a language or time element in place. Return False if it, or an urgency, is invalid and must go."""
    if not str(element.tag).startswith(f"{{{NAR_NAMESPACE}}}"):
        return True
    name = get_local_name(element)
    if name == "urgency":
        return re.fullmatch("[1-9]", get_text(element)) is not None
    if name == "language":
        element.set("tag", element.get("tag", "").replace("_", "-"))
        return _ATTRIBUTE_PATTERNS[XML_LANG].fullmatch(element.get("tag", "")) is not None
    if name not in ("versionCreated", "firstCreated", "embargoed", "contentCreated", "contentModified"):
        return True
    text = get_text(element)
    timestamp, date = parse_timestamp(text), parse_date(text)
    allows_date = name.startswith("content")
    if _DATE_OR_TIMESTAMP.fullmatch(text) and (
        (timestamp and "T" in text) or (allows_date and (timestamp or len(text) == 4))
    ):
        element.text = text
    elif timestamp or (allows_date and date):
        element.text = timestamp.isoformat() if timestamp else str(date)
    else:
        return name == "embargoed" and not text
    return True


def _sort_children(parent: Element) -> None:
    """Sort the children of `parent` into the schema's order, dropping disallowed or repeated ones and loose text."""
    ranks, unique_names = _CHILD_RANKS[get_local_name(parent)], _UNIQUE_CHILDREN[get_local_name(parent)]
    ranked_children: list[tuple[int, Element]] = []
    seen_names = set()
    for child in parent:
        tag = str(child.tag)
        name = get_local_name(child) if tag.startswith(f"{{{NAR_NAMESPACE}}}") else "*" if tag.startswith("{") else ""
        if name in ranks and not (name in unique_names and name in seen_names):
            ranked_children.append((ranks[name], child))
            seen_names.add(name)
        child.tail = None
    parent.text = None
    parent[:] = [child for _, child in sorted(ranked_children, key=lambda pair: pair[0])]
