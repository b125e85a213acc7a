"""Builds and serialises the NewsML-G2 items that bildtext itself sends: notices and ties.

A notice carries only the withdrawal, embargo or expiry of a rejected item. A tie is a package that links one photo to
one article.
"""

import hashlib

from lxml import etree

from bildtext.schema.items import Item, Package, Photo
from bildtext.wire.newsml.reader import INSIDE_RELATION, NOTICE_SIGNAL
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX, add_content_hash, remove_inherited_restrictions
from bildtext.wire.parsing.markup import NAR_NAMESPACE, Element, add_element, serialize_xml

TIE_GUID_PREFIX = f"{GENERATED_GUID_PREFIX}tie:"

_ITEM_CLASSES = {"article": "ninat:text", "photo": "ninat:picture", "package": "ninat:composite"}


def build_tie(photo_guid: str, article_guid: str) -> Package:
    """Return a package that links `photo_guid` to `article_guid`. Its guid is derived from the two."""
    digest = hashlib.sha256(f"{photo_guid}\n{article_guid}".encode()).hexdigest()[:32]
    return add_content_hash(Package(guid=TIE_GUID_PREFIX + digest, ties=((photo_guid, article_guid),)))


def serialize_textless_item(item: Item) -> bytes:
    """Serialise the notice or tie `item` as NewsML-G2 that parses to the same item again."""
    name = "packageItem" if isinstance(item, Package) else "newsItem"
    root = etree.Element(
        f"{{{NAR_NAMESPACE}}}{name}", {"guid": item.guid, "version": str(item.version)}, {None: NAR_NAMESPACE}
    )
    meta = add_element(root, "itemMeta")
    add_element(meta, "itemClass", qcode=_ITEM_CLASSES[item.kind])
    if item.version_created:
        add_element(meta, "versionCreated", item.version_created.isoformat())
    _add_restrictions(meta, item)
    if item.notice_only:
        add_element(meta, "signal", qcode=NOTICE_SIGNAL)
    if isinstance(item, Photo) and item.inside:
        link = add_element(meta, "link", rel=INSIDE_RELATION, residref=item.inside, version=str(item.inside_version))
        _add_restrictions(link, remove_inherited_restrictions(item))
    if isinstance(item, Package):
        groups = add_element(root, "groupSet")
        for photo_guid, article_guid in item.ties:
            group = add_element(groups, "group")
            add_element(
                add_element(group, "itemRef", residref=article_guid), "itemClass", qcode=_ITEM_CLASSES["article"]
            )
            add_element(add_element(group, "itemRef", residref=photo_guid), "itemClass", qcode=_ITEM_CLASSES["photo"])
    return serialize_xml(root)


def _add_restrictions(parent: Element, item: Item) -> None:
    if item.embargo:
        add_element(parent, "embargoed", item.embargo.isoformat())
    add_element(parent, "pubStatus", qcode=f"stat:{item.status}")
    if item.expires:
        add_element(parent, "expires", item.expires.isoformat())
