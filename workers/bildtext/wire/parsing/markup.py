"""Safe XML and HTML parsing, and the element helpers that readers and writers share."""

from collections.abc import Iterable

from lxml import etree

from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError, check_size
from bildtext.wire.parsing.text import clean_text

Element = etree._Element

NAR_NAMESPACE = "http://iptc.org/std/nar/2006-10-01/"
"""The XML namespace of NewsML-G2 (IPTC's News Architecture)."""
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def parse_xml(data: bytes) -> Element:
    """Parse `data` strictly and return the root element.

    Raises ParseError if `data` is malformed, exceeds MAX_XML_BYTES or uses DTD entities.
    """
    check_size(len(data), limits.MAX_XML_BYTES, "the XML")
    parser = _build_parser(recover=False)
    try:
        root = etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if b"<!ENTITY" in data:
            raise _build_entity_error() from None
        # libxml2's messages quote the text around the error; the name of its error code does not.
        error_name = next((entry.type_name for entry in parser.error_log.filter_from_errors()), "syntax error")
        error_name = error_name.removeprefix("ERR_").replace("_", " ").lower()
        raise ParseError(ErrorCode.BAD_XML, f"malformed XML at line {error.lineno}: {error_name}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and (declarations.entities() or next(root.iter(etree.Entity), None) is not None):
        raise _build_entity_error()
    return root


def parse_partial_xml(data: bytes) -> Element | None:
    """Parse as much of malformed or oversized `data` as possible. Return the root element, or None if there is none.

    Entity references and surrogates are removed.
    """
    data = data[: data.rfind(b">", 0, limits.MAX_XML_BYTES) + 1]  # a truncated value would look complete
    parser = _build_parser(recover=True)
    try:
        root: Element | None = etree.fromstring(data.lstrip(), parser)
        if root is not None:
            etree.strip_elements(root, etree.Entity, with_tail=False)
            if parser.error_log:
                # Recovery stores a reference such as &#xD800; as invalid UTF-8, on which lxml's accessors raise.
                valid_xml = etree.tostring(root, encoding="UTF-8").decode(errors="ignore")
                root = etree.fromstring(valid_xml.encode(), parser)
    except etree.XMLSyntaxError:
        return None
    return root


def parse_html(html: str) -> Element:
    """Parse the HTML fragment `html` leniently and return the `html` element that wraps it."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    return etree.fromstring(f"<html><body>{html}".replace("\0", "").encode(), parser)


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return str(element.tag).rpartition("}")[2]


def get_text(element: Element | None) -> str:
    """Return the text of `element` and its descendants as one cleaned line; "" if `element` is None."""
    if element is None:
        return ""
    return clean_text(get_raw_text(element) if len(element) else element.text)


def get_raw_text(element: Element) -> str:
    """Return the uncleaned text of `element` and its descendants, with a line break before each `br`, `li` and `p`."""
    pieces = [element.text or ""]
    for child in element:
        pieces += ["\n" if get_local_name(child) in ("br", "li", "p") else "", get_raw_text(child), child.tail or ""]
    return "".join(pieces)


def remove_elements(elements: Iterable[Element]) -> None:
    """Remove `elements` from their trees in place, and keep the tail text that follows each."""
    roots = set()
    for element in list(elements):
        if element.getparent() is not None:
            element.tag = "bildtext-removed"
            roots.add(element.getroottree().getroot())
    for root in roots:
        etree.strip_elements(root, "bildtext-removed", with_tail=False)


def add_element(parent: Element, name: str, text: str | None = None, /, **attributes: str) -> Element:
    """Append a NewsML-G2 element with the local name `name` to `parent` and return it."""
    child = etree.SubElement(parent, f"{{{NAR_NAMESPACE}}}{name}", attributes)
    child.text = text
    return child


def serialize_xml(root: Element) -> bytes:
    """Return `root` as a UTF-8 document with an XML declaration."""
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, with_tail=False)


def _build_parser(*, recover: bool) -> etree.XMLParser:
    return etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, recover=recover
    )


def _build_entity_error() -> ParseError:
    return ParseError(ErrorCode.UNSAFE, "the XML uses entities from a DTD, which are never resolved")
