"""Extracts an article's text from XHTML, NITF or plain text."""

import re
from dataclasses import dataclass

from bildtext.wire.parsing.markup import Element, get_local_name, get_text, parse_html
from bildtext.wire.parsing.text import clean_text, drop_duplicates

_BLOCK_TAGS = {"p", "div", "section", "article", "blockquote", "bq", "block", "pre", "table", "figure", "hr"}
_BLOCK_TAGS |= {"ul", "ol", "li", "dl", "dt", "dd", "h1", "h2", "h3", "h4", "h5", "h6", "hl2"}
_SKIPPED_TAGS = {"head", "header", "footer", "nav", "aside", "script", "style", "iframe", "figcaption"}
_SKIPPED_TAGS |= {"body.head", "body.end", "media", "tagline"}  # NITF
_SKIPPED_CLASSES = frozenset({"np-nonpublic", "notepad", "infobox", "linkbox", "byline", "embargoed"})
_NOT_FOR_PUBLICATION = re.compile(
    r"\(?(?:Diese|Die folgenden) Informationen sind nicht zur Veröffentlichung bestimmt"
    r"|\(?(?:This|The following) information is not (?:intended )?for publication"
)
_CONTACT_LINE = re.compile(r"Ihre? Ansprechpartner(?:in)?:|E-Mail: ?\S+$")
_HTML_TAG = re.compile(r"<(?:p|br|div|pre)\b")
_DASHES = " -–—"


@dataclass(frozen=True, slots=True)
class Body:
    """The public text of an article, and the metadata marked up inside it."""

    text: str = ""
    teaser: str = ""
    dateline: str = ""
    photo_guids: tuple[str, ...] = ()
    """The guids of the photos embedded in the text."""
    is_advisory: bool = False
    """True if the text declares itself a message to editors that is not for publication. All other fields are empty."""


def parse_markup_body(root: Element, dateline: str = "") -> Body:
    """Extract the body from the XHTML or NITF under `root`.

    `dateline` is the one from the item's metadata. It is removed from the start of the text if it is repeated there.
    """
    sections = (section for section in root.iter("{*}section") if "main" in section.get("class", "").split())
    container = next(sections, None)
    if container is None:
        container = next(root.iter("{*}body"), None)
    if container is None:
        return _build_body([], "", dateline, ())
    collector = _ParagraphCollector()
    collector.visit_children(container)
    collector.end_paragraph()
    teaser = collector.fields.get("teaser") or get_text(container.find("{*}body.head/{*}abstract"))
    photo_guids = drop_duplicates(clean_text(image.get("ref")) for image in container.iter("{*}dnl-image"))
    return _build_body(collector.paragraphs, teaser, collector.fields.get("dateline") or dateline, photo_guids)


def parse_plain_body(text: str, dateline: str = "") -> Body:
    """Extract the body from `text`, whose paragraphs are separated by blank lines or marked up as HTML."""
    if _HTML_TAG.search(text):  # ANSA declares HTML as plain text
        return parse_markup_body(parse_html(text), dateline)
    return _build_body([clean_text(paragraph) for paragraph in re.split(r"\n[^\S\n]*\n", text)], "", dateline, ())


def _build_body(paragraphs: list[str], teaser: str, dateline: str, photo_guids: tuple[str, ...]) -> Body:
    """Join `paragraphs`, and remove a leading `dateline` and everything from a not-for-publication disclaimer on."""
    text = "\n\n".join(filter(None, paragraphs))
    dateline = dateline.rstrip(_DASHES)
    if dateline and text.startswith(tuple(f"{dateline} {dash} " for dash in _DASHES)):
        text = text[len(dateline) + 3 :]
    if disclaimer := _NOT_FOR_PUBLICATION.search(text):
        public_text = text[: disclaimer.start()].rstrip("* \n")
        if not public_text or "Diese" in disclaimer[0] or "This" in disclaimer[0]:
            return Body(is_advisory=True)
        text = public_text
    return Body(text, teaser, dateline, photo_guids)


class _ParagraphCollector:
    """Collects the paragraphs of an element tree, with its teaser and dateline apart in `fields`.

    Within a paragraph, `br` elements and table rows start a new line.
    """

    def __init__(self) -> None:
        self.paragraphs: list[str] = []
        self.fields: dict[str, str] = {}
        self._lines: list[list[str]] = [[]]

    def visit_children(self, element: Element, *, in_cell: bool = False) -> None:
        """Collect the text of `element` and its descendants. If `in_cell`, blocks and line breaks become spaces."""
        self._lines[-1].append(element.text or "")
        for child in element:
            self._visit_element(child, in_cell)
            self._lines[-1].append(child.tail or "")

    def end_paragraph(self) -> None:
        """Append the buffered lines to `paragraphs` as one paragraph, without lines that give contact details."""
        lines = (clean_text("".join(line)) for line in self._lines)
        self.paragraphs.append("\n".join(line for line in lines if line and not _CONTACT_LINE.match(line)))
        self._lines = [[]]

    def _visit_element(self, element: Element, in_cell: bool) -> None:
        name = get_local_name(element)
        classes = element.get("class", "").lower().split()
        if name in _SKIPPED_TAGS or name.startswith("dnl-") or not _SKIPPED_CLASSES.isdisjoint(classes):
            return
        if "teaser" in classes:
            self.fields.setdefault("teaser", get_text(element))
        elif name == "dateline" or "dateline" in classes:
            self.fields.setdefault("dateline", get_text(element))
        elif name in ("td", "th") or (in_cell and (name in _BLOCK_TAGS or name == "br")):
            self._lines[-1].append(" ")
            self.visit_children(element, in_cell=True)
        elif name in _BLOCK_TAGS:
            self.end_paragraph()
            self.visit_children(element)
            self.end_paragraph()
        else:
            if name in ("br", "tr"):
                self._lines.append([])
            self.visit_children(element, in_cell=in_cell)
