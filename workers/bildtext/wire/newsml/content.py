"""Parses the content of a NewsML-G2 newsItem whose non-public elements have been removed."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from bildtext.schema.items import Article, Photo, Place, Topic
from bildtext.wire.parsing.body import Body, parse_markup_body, parse_plain_body
from bildtext.wire.parsing.envelope import get_local_code, parse_picture_titles
from bildtext.wire.parsing.expiry import add_date_taken
from bildtext.wire.parsing.markup import XML_LANG, Element, get_local_name, get_raw_text, get_text, remove_elements
from bildtext.wire.parsing.text import (
    clean_text,
    drop_duplicates,
    filter_usage_terms,
    get_first_nonempty,
    normalize_city_name,
    parse_primary_language,
)

_MEDIA_TOPIC = re.compile(r"(?:medtop:|https?://cv\.iptc\.org/newscodes/mediatopic/)(\d{8})")
_PHOTO_RELATIONS = ("", "seealso", "associatedwith", "dependson")
_REUTERS_DESK = "cptType:5"  # Reuters gives the editing desk's location, not the photo's, under this type
_COUNTRY, _AREA, _CITY = "country", "area", "city"
_PLACE_KINDS = {
    "country": _COUNTRY,
    "geoprop:5": _COUNTRY,
    "statprov": _AREA,
    "geoprop:7": _AREA,
    "geoprop:8": _CITY,
}


def get_concept_code(element: Element) -> str:
    """Return the `qcode`, `uri` or `literal` attribute of `element`, whichever is set first; "" if none is."""
    return (element.get("qcode") or element.get("uri") or element.get("literal") or "").strip()


def get_item_class(parent: Element | None) -> str:
    """Return the local code of the `itemClass` child of `parent`, such as "picture"; "" if there is none."""
    item_class = None if parent is None else parent.find("{*}itemClass")
    return "" if item_class is None else get_local_code(get_concept_code(item_class))


def parse_article(item: Element, envelope: dict[str, Any]) -> Article:
    """Build an article from the text newsItem `item` and its `envelope` fields. An advisory keeps only its language."""
    meta = _ContentMeta(item)
    dateline = get_first_nonempty(map(get_text, meta.get_elements("dateline")))
    body = _parse_body(item, "" if dateline[:4].isdigit() else dateline)  # Reuters puts a timestamp there
    if body.is_advisory:
        return Article(**envelope, language=meta.language)
    common_fields = meta.get_common_fields()
    common_fields["headline"] = common_fields["headline"] or get_text(item.find("{*}contentSet//{*}hl1"))
    notes = (note for note in item.iterfind("{*}itemMeta/{*}edNote") if _get_role(note) in ("", "editorialnote"))
    return Article(
        **envelope,
        **common_fields,
        credit=meta.find_text("creditline"),
        teaser=meta.find_text("description", "teaser", "summary") or body.teaser,
        dateline=body.dateline,
        body=body.text,
        links=drop_duplicates([*_find_linked_photos(item), *body.photo_guids]),
        picture_titles=parse_picture_titles(map(get_raw_text, notes)),
    )


def parse_photo(item: Element, envelope: dict[str, Any]) -> Photo:
    """Build a photo without a rendition from the picture newsItem `item` and its `envelope` fields.

    Modifies `item`: encoded inline data and unused namespace declarations are removed.
    """
    meta = _ContentMeta(item)
    creator = get_first_nonempty(map(meta.get_concept_name, meta.get_elements("creator"))) or meta.find_text("by")
    holder = get_first_nonempty(map(meta.get_concept_name, item.iterfind("{*}rightsInfo/{*}copyrightHolder")))
    remove_elements(item.iterfind("{*}contentSet/{*}inlineData[@encoding]"))
    etree.cleanup_namespaces(item)
    photo = Photo(
        **envelope,
        **meta.get_common_fields(),
        caption=meta.find_text("description", "caption") or meta.find_text("description", ""),
        long_caption=meta.find_text("description", "caption-extended"),
        place=_parse_place(item, meta),
        credit=meta.find_text("creditline") or creator or holder,
        creator=creator,
        copyright=get_first_nonempty(
            map(get_text, meta.filter_by_language(item.iterfind("{*}rightsInfo/{*}copyrightNotice")))
        ),
        restrictions=_parse_restrictions(item, meta),
        newsml=etree.tostring(item, encoding="unicode", with_tail=False),
    )
    return add_date_taken(photo, "contentCreated", meta.find_text("contentCreated"))


class _ContentMeta:
    """An item's contentMeta, whose lookups prefer the item's language."""

    def __init__(self, item: Element) -> None:
        self._children: dict[str, list[Element]] = {}
        for child in item.iterfind("{*}contentMeta/*"):
            self._children.setdefault(get_local_name(child), []).append(child)
        tags = [*(language.get("tag", "") for language in self.get_elements("language")), item.get(XML_LANG, "")]
        self.language = next(filter(None, (parse_primary_language(tag.strip()) for tag in tags)), None)

    def get_elements(self, name: str) -> list[Element]:
        """Return the children of contentMeta with the local name `name`."""
        return self._children.get(name, [])

    def filter_by_language(self, elements: Iterable[Element]) -> list[Element]:
        """Return the `elements` that are in the item's language or declare none; all of them if none qualifies."""
        elements = list(elements)
        if len(elements) < 2:
            return elements
        matching = [
            element
            for element in elements
            if parse_primary_language(element.get(XML_LANG, "")) in (None, self.language)
        ]
        return matching or elements

    def find_text(self, name: str, *roles: str) -> str:
        """Return the first non-empty text of a child `name` with one of `roles`, or with any role if none is given."""
        elements = (element for element in self.get_elements(name) if not roles or _get_role(element) in roles)
        return get_first_nonempty(map(get_text, self.filter_by_language(elements)))

    def get_concept_name(self, concept: Element | None) -> str:
        """Return the name of `concept`, preferring a full name to a short or mnemonic one; "" if it has none."""
        if concept is None:
            return ""
        names = self.filter_by_language(concept.iterchildren("{*}name"))
        return get_first_nonempty(
            map(get_text, sorted(names, key=lambda name: _get_role(name) in ("mnemonic", "short")))
        )

    def get_common_fields(self) -> dict[str, Any]:
        """Return the fields that articles and photos share, as constructor keyword arguments."""
        subjects: dict[str, list[Element]] = {}
        for subject in self.get_elements("subject"):
            subjects.setdefault(_get_type(subject), []).append(subject)
        labels = [subject for kind in ("dpasubject", "organisation", "event") for subject in subjects.get(kind, [])]
        desks = (get_concept_code(subject) for subject in self.get_elements("subject"))
        return {
            "language": self.language,
            "headline": self.find_text("headline", "", "title", "main") or self.find_text("headline"),
            "persons": drop_duplicates(map(self.get_concept_name, subjects.get("person", []))),
            "keywords": drop_duplicates(
                [*map(get_text, self.get_elements("keyword")), *map(self.get_concept_name, labels)]
            ),
            "topics": self._parse_topics(),
            "desk": get_first_nonempty(
                clean_text(code.removeprefix("dpacat:")) for code in desks if code.startswith("dpacat:")
            ),
        }

    def _parse_topics(self) -> tuple[Topic, ...]:
        topics: dict[str, Topic] = {}
        for subject in self.get_elements("subject"):
            for concept in (subject, *subject.iterchildren("{*}sameAs"), *subject.iterchildren("{*}broader")):
                if code := _MEDIA_TOPIC.fullmatch(get_concept_code(concept)):
                    topics.setdefault(code[1], Topic(f"medtop:{code[1]}", self.get_concept_name(concept)))
        return tuple(topics.values())


def _get_role(element: Element) -> str:
    return get_local_code(element.get("role") or element.get("roleuri", ""))


def _get_type(element: Element) -> str:
    return get_local_code(element.get("type") or element.get("typeuri", ""))


def _parse_body(item: Element, dateline: str) -> Body:
    """Return the body from the first non-empty inlineXML of `item`, or else from its plain-text inlineData."""
    for inline in item.iterfind("{*}contentSet/{*}inlineXML"):
        body = parse_markup_body(inline, dateline) if len(inline) else parse_plain_body(inline.text or "", dateline)
        if body.text or body.is_advisory or body.photo_guids:
            return body
    for inline in item.iterfind("{*}contentSet/{*}inlineData"):
        rendition = inline.get("rendition", "")
        if not inline.get("encoding") and (not rendition.startswith("dpa7901") or rendition.endswith(":text")):
            return parse_plain_body(inline.text or "", dateline)
    return parse_plain_body("", dateline)


def _find_linked_photos(item: Element) -> Iterable[str]:
    """Yield the guids of the photos that `item` links in its itemMeta."""
    for link in item.iterfind("{*}itemMeta/{*}link"):
        is_photo = get_item_class(link) == "picture" or link.get("contenttype", "").startswith("image/")
        if is_photo and get_local_code(link.get("rel") or link.get("reluri", "")) in _PHOTO_RELATIONS:
            yield clean_text(link.get("residref") or link.get("guidref"))


def _parse_place(item: Element, meta: _ContentMeta) -> Place:
    """Return where the photo `item` was taken, from its first usable `located` element or location subject."""
    addresses = {
        get_concept_code(element): element.find("{*}POIDetails/{*}address") for element in item.iterfind("{*}assert")
    }
    # Without `located`, IPTC's mapping of embedded metadata and Reuters give the place as a subject.
    subjects = (
        element
        for element in meta.get_elements("subject")
        if _get_type(element) == "poi" or _get_place_kind(element) == _CITY
    )
    located = (element for element in meta.get_elements("located") if element.get("type") != _REUTERS_DESK)
    for place in (*located, *subjects):
        address = place.find("{*}POIDetails/{*}address")
        if address is None:
            address = addresses.get(get_concept_code(place))
        if address is not None:
            return Place(
                *(meta.get_concept_name(address.find(f"{{*}}{part}")) for part in ("locality", "area", "country"))
            )
        name = meta.get_concept_name(place) or (clean_text(place.get("literal")) if _get_type(place) == _CITY else "")
        if name and _get_type(place) != "poi":
            parts = {
                _get_place_kind(broader): meta.get_concept_name(broader) for broader in place.iterchildren("{*}broader")
            }
            parts[_get_place_kind(place) or _CITY] = name
            return Place(normalize_city_name(parts.get(_CITY, "")), parts.get(_AREA, ""), parts.get(_COUNTRY, ""))
    return Place()


def _get_place_kind(place: Element) -> str:
    """Return "city", "area" or "country" according to the type or facets of `place`; "" if they do not say."""
    hints = (_get_type(place), *(get_concept_code(facet).lower() for facet in place.iterchildren("{*}facet")))
    return get_first_nonempty(_PLACE_KINDS.get(hint, "") for hint in hints)


def _parse_restrictions(item: Element, meta: _ContentMeta) -> tuple[str, ...]:
    """Return the usage restrictions of `item`: its usageTerms, restricting editorial notes and dpa's minimum fee."""
    terms = [get_text(element) for element in meta.filter_by_language(item.iterfind("{*}rightsInfo/{*}usageTerms"))]
    terms += filter_usage_terms(get_text(note) for note in item.iterfind("{*}itemMeta/{*}edNote") if not len(note))
    if item.find("{*}rightsInfo/{*}rightsInfoExtProperty[@rel='dparel:hasMinimumFee'][@value='true']") is not None:
        terms.append("Mindesthonorar" if meta.language == "de" else "Minimum fee")
    return drop_duplicates(term for term in terms if term != "None")  # dpa's converter writes "None" for null
