"""Builds the part of a record's NewsML-G2 item that holds the agency's metadata."""

from dataclasses import replace

from lxml import etree

from bildtext.output.newsml_repair import repair_item
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.items import Photo
from bildtext.wire.parsing.markup import NAR_NAMESPACE, XML_LANG, Element, add_element, get_text, remove_elements

_ITEM_META_NAMES = ("provider", "firstCreated", "edNote", "expires")
_RENDITION_ATTRIBUTES = ("href", "residref", "rendition", "contenttype", "width", "height", "size")


def build_agency_item(photo: Photo, redactor: NameRedactor) -> Element:
    """Return the agency's newsItem, repaired, or one built from the fields of `photo` if it came in another format.

    If `redactor` has a short name, the full name could be anywhere in the agency's item. The item is then built from
    the redacted fields as well, and only the rights, notes, expiry and renditions are added.
    """
    original = etree.fromstring(photo.newsml) if photo.newsml else None
    if original is None or original.tag != f"{{{NAR_NAMESPACE}}}newsItem":
        return _build_item_from_fields(_redact_photo(photo, redactor))
    repair_item(original)
    if not redactor.short_names:
        return original
    item = _build_item_from_fields(_redact_photo(photo, redactor))
    item.extend(
        element for element in original.findall("{*}catalogRef") if not redactor.is_named_in(element.get("href", ""))
    )
    if rights := original.findall("{*}rightsInfo"):
        remove_elements(item.iterchildren("{*}rightsInfo"))
        item.extend(_redact_element(element, redactor) for element in rights)
    item_meta = add_element(item, "itemMeta")
    for name in _ITEM_META_NAMES:
        for element in original.findall(f"{{*}}itemMeta/{{*}}{name}"):
            if not redactor.is_named_in(get_text(_redact_element(element, redactor))):
                item_meta.append(element)
    for content in original.iterfind("{*}contentSet/{*}remoteContent"):
        attributes = {
            name: value
            for name in _RENDITION_ATTRIBUTES
            if (value := content.get(name)) and not redactor.may_identify(value)
        }
        add_element(get_or_add_child(item, "contentSet"), "remoteContent", None, **attributes)
    return item


def get_or_add_child(parent: Element, name: str) -> Element:
    """Return the first NewsML child of `parent` called `name`, appending an empty one if there is none."""
    child = parent.find(f"{{{NAR_NAMESPACE}}}{name}")
    return add_element(parent, name) if child is None else child


def _redact_photo(photo: Photo, redactor: NameRedactor) -> Photo:
    """Return `photo` without a protected surname in any field that `_build_item_from_fields` reads."""
    redact = redactor.redact_text

    def redact_or_drop(text: str) -> str:
        return "" if redactor.is_named_in(redacted_text := redact(text)) else redacted_text

    return replace(
        photo,
        headline="" if redactor.may_identify(headline := redact(photo.headline)) else headline,
        caption=redact_or_drop(photo.caption),
        long_caption=redact_or_drop(photo.long_caption),
        credit=redact(photo.credit),
        creator=redact(photo.creator),
        copyright=redact(photo.copyright),
        restrictions=tuple(map(redact, photo.restrictions)),
        persons=tuple(person for person in photo.persons if not redactor.may_identify(person)),
        keywords=tuple(keyword for keyword in photo.keywords if not redactor.may_identify(keyword)),
        topics=tuple(topic for topic in photo.topics if not redactor.is_named_in(topic.name)),
    )


def _redact_element(root: Element, redactor: NameRedactor) -> Element:
    """Shorten the protected surnames in the texts under `root`, delete the attributes with one, and return `root`."""
    for element in root.iter():
        element.text, element.tail = (text and redactor.redact_text(text) for text in (element.text, element.tail))
        for name, value in element.items():
            if redactor.is_named_in(value):
                del element.attrib[name]
    return root


def _build_item_from_fields(photo: Photo) -> Element:
    """Return a newsItem with the fields of `photo`."""
    item = etree.Element(
        f"{{{NAR_NAMESPACE}}}newsItem", {XML_LANG: photo.language} if photo.language else {}, {None: NAR_NAMESPACE}
    )
    rights = [("copyrightNotice", photo.copyright), *(("usageTerms", terms) for terms in photo.restrictions)]
    for name, text in rights:
        if text:
            add_element(get_or_add_child(item, "rightsInfo"), name, text)
    content_meta = add_element(item, "contentMeta")
    if photo.taken:
        add_element(content_meta, "contentCreated", photo.taken.isoformat())
    address = {"locality": photo.place.city, "area": photo.place.area, "country": photo.place.country}
    if any(address.values()):
        add_element(content_meta, "located", type="cpnat:poi", literal="place")
        address_element = add_element(
            add_element(add_element(item, "assert", literal="place"), "POIDetails"), "address"
        )
        for element_name, name in address.items():
            if name:
                add_element(add_element(address_element, element_name), "name", name)
    if photo.creator:
        add_element(add_element(content_meta, "creator"), "name", photo.creator)
    for person in photo.persons:
        add_element(add_element(content_meta, "subject", type="cpnat:person"), "name", person)
    for topic in photo.topics:
        add_element(add_element(content_meta, "subject", qcode=topic.qcode), "name", topic.name)
    texts = [
        ("headline", photo.headline),
        ("creditline", photo.credit),
        *(("keyword", keyword) for keyword in photo.keywords),
    ]
    for name, text in texts:
        if text:
            add_element(content_meta, name, text)
    if photo.caption:
        add_element(content_meta, "description", photo.caption, role="drol:caption")
    if photo.long_caption:
        add_element(content_meta, "description", photo.long_caption, role="bildtext:caption-extended")
    return item
