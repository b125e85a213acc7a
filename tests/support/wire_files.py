"""Builds small wire files in dpa's structure, for tests. Every text is invented."""

import io
import json
import random
import zipfile
from datetime import date
from xml.sax.saxutils import escape, quoteattr

from PIL import Image

CREATED = "2026-03-12T10:00:00+01:00"
_CATALOG = '<catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>'


def build_article_xml(
    guid,
    *,
    version=1,
    headline="Kiel eröffnet eine neue Fähre",
    body="Die Stadt Kiel hat eine neue Fähre in Betrieb genommen.",
    links=(),
    status="usable",
    embargo=None,
    created=CREATED,
    language="de",
    dateline="",
    teaser="",
    keywords=(),
    topics=(),
    desk="",
    picture_titles=(),
    item_meta="",
    content_meta="",
):
    """Return a newsMessage with one text item.

    Blank lines separate the paragraphs of `body`. `item_meta` and `content_meta` are XML to append to those elements.
    """
    if picture_titles:
        notes = ["Zu diesem Text finden Sie Bilder mit folgendem Titel im dpa Bildangebot:", *picture_titles]
        item_meta += "".join(_build_element("edNote", note, role="dpaednoterole:editorialnote") for note in notes)
    for link in links:
        item_meta += f'<link rel="irel:seeAlso" residref={quoteattr(link)}><itemClass qcode="ninat:picture"/></link>'
    content = (
        _build_subjects(keywords, topics, desk)
        + _build_element("headline", headline)
        + _build_element("dateline", dateline and f"{dateline} - ")
        + _build_element("creditline", "dpa")
        + _build_element("description", teaser, role="drol:teaser")
        + content_meta
    )
    paragraphs = [escape(paragraph) for paragraph in body.split("\n\n")]
    if dateline:
        paragraphs[0] = _build_element("span", f"{dateline} - ", **{"class": "dateline"}) + paragraphs[0]
    html = (
        '<inlineXML contenttype="application/xhtml+xml"><html xmlns="http://www.w3.org/1999/xhtml">'
        f"<head>{_build_element('title', headline)}</head><body><header>{_build_element('h1', headline)}</header>"
        f'<section class="main">{"".join(f"<p>{text}</p>" for text in paragraphs)}</section></body></html></inlineXML>'
    )
    meta = _build_item_meta("text", created, embargo, status, item_meta)
    return _build_message(
        guid, version, language, f"{meta}<contentMeta>{content}</contentMeta><contentSet>{html}</contentSet>"
    )


def build_photo_xml(
    guid,
    *,
    version=1,
    headline="Neue Fähre",
    caption="Eine Fähre liegt im Hafen.",
    long_caption="",
    persons=(),
    city="Kiel",
    area="",
    country="",
    taken="2026-03-12",
    credit="Jo Beispiel/dpa",
    usage_terms="",
    href="picture.jpg",
    status="usable",
    embargo=None,
    created=CREATED,
    language="de",
    keywords=(),
    topics=(),
    desk="",
    item_meta="",
    content_meta="",
):
    """Return a newsMessage with one picture item. With `href=None` the item names no image file."""
    href_attribute = f" href={quoteattr(href)}" if href else ""
    address = "".join(
        f"<{part}>{_build_element('name', name)}</{part}>"
        for part, name in (("locality", city), ("area", area), ("country", country))
        if name
    )
    content = (
        _build_element("contentCreated", _format_iso(taken))
        + ('<located literal="poi" type="cpnat:poi"/>' if address else "")
        + _build_subjects(keywords, topics, desk)
        + "".join(f'<subject type="cpnat:person">{_build_element("name", person)}</subject>' for person in persons)
        + _build_element("headline", headline)
        + _build_element("creditline", credit)
        + _build_element("description", caption, role="drol:caption")
        + _build_element("description", long_caption, role="dpadrol:caption-extended")
        + content_meta
    )
    return _build_message(
        guid,
        version,
        language,
        (f"<rightsInfo>{_build_element('usageTerms', usage_terms)}</rightsInfo>" if usage_terms else "")
        + _build_item_meta("picture", created, embargo, status, item_meta)
        + f"<contentMeta>{content}</contentMeta>"
        + (f'<assert literal="poi"><POIDetails><address>{address}</address></POIDetails></assert>' if address else "")
        + f'<contentSet><remoteContent contenttype="image/jpeg"{href_attribute}/></contentSet>',
    )


def build_package_xml(guid, article, photos, *, version=1, status="usable", created=CREATED):
    """Return a newsMessage with a packageItem that groups the guid `article` with the guids in `photos`."""
    references = "".join(
        f'<itemRef residref={quoteattr(member)}><itemClass qcode="ninat:{kind}"/></itemRef>'
        for member, kind in [(article, "text"), *((photo, "picture") for photo in photos)]
    )
    groups = f'<groupSet root="main"><group id="main" role="group:main">{references}</group></groupSet>'
    return _build_message(
        guid, version, "de", _build_item_meta("composite", created, None, status, "") + groups, "packageItem"
    )


def merge_messages(*documents):
    """Return one newsMessage with the items of all the newsMessages in `documents`."""
    items = b"".join(document.partition(b"<itemSet>")[2].partition(b"</itemSet>")[0] for document in documents)
    return documents[0].partition(b"<itemSet>")[0] + b"<itemSet>" + items + b"</itemSet></newsMessage>"


def build_json_entry(urn, *, associations=(), **fields):
    """Return a digitalwires article entry as a dict. `fields` override the defaults."""
    return {
        "urn": urn,
        "version": 1,
        "version_created": CREATED,
        "pubstatus": "usable",
        "embargoed": None,
        "language": "de",
        "headline": "Kiel eröffnet eine neue Fähre",
        "article_html": '<section class="main"><p>Die Stadt Kiel hat eine neue Fähre.</p></section>',
        "associations": list(associations),
        **fields,
    }


def build_association(urn, url=None, **fields):
    """Return a digitalwires image association as a dict, with one rendition at `url`."""
    return {
        "type": "image",
        "urn": urn,
        "version": 1,
        "version_created": CREATED,
        "headline": "Neue Fähre",
        "caption": "Eine Fähre liegt im Hafen.",
        "creditline": "Jo Beispiel/dpa",
        "renditions": [{"mimetype": "image/jpeg", "url": url or f"https://pictures.example/{urn}-v1-s2048.jpeg?s=1"}],
        **fields,
    }


def encode_json(content):
    return json.dumps(content, ensure_ascii=False).encode()


def build_jpeg(seed=0, size=(96, 64), **options):
    """Return a JPEG of coloured patches that `seed` determines. `options` are passed to Pillow's `save`."""
    patches = Image.frombytes("RGB", (6, 4), random.Random(seed).randbytes(72))
    data = io.BytesIO()
    patches.resize(size, Image.Resampling.BILINEAR).save(data, **{"format": "JPEG", **options})
    return data.getvalue()


def embed_iptc(jpeg, datasets, encoding="utf-8"):
    """Return `jpeg` with the IIM `datasets` of record 2 embedded, such as {120: "a caption"}."""
    encoded = {number: value.encode(encoding) for number, value in datasets.items()}
    iim = b"".join(bytes([0x1C, 2, number]) + len(value).to_bytes(2) + value for number, value in encoded.items())
    segment = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + len(iim).to_bytes(4) + iim + b"\0" * (len(iim) % 2)
    return jpeg[:2] + b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment + jpeg[2:]


def build_xmp(properties):
    """Return an XMP packet with the simple `properties`, such as {"xmp:MetadataDate": "2026-03-12T10:00:00Z"}."""
    namespaces = {
        "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "dc": "http://purl.org/dc/elements/1.1/",
        "xmp": "http://ns.adobe.com/xap/1.0/",
        "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
        "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
        "pur": "http://prismstandard.org/namespaces/prismusagerights/2.1/",
    }
    declarations = "".join(f' xmlns:{prefix}="{uri}"' for prefix, uri in namespaces.items())
    elements = "".join(_build_element(name, text) for name, text in properties.items())
    return f"<rdf:RDF{declarations}><rdf:Description>{elements}</rdf:Description></rdf:RDF>".encode()


def build_zip(files):
    """Return a deflated zip of `files`, which maps member names to contents."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def build_photo_zip(guid, *, image=None, seed=0, **fields):
    """Return a zip of `build_photo_xml(guid, **fields)` and `image`, which defaults to `build_jpeg(seed)`."""
    return build_zip(
        {"item.xml": build_photo_xml(guid, **fields), "picture.jpg": build_jpeg(seed) if image is None else image}
    )


def _format_iso(value):
    return value.isoformat() if isinstance(value, date) else value


def _build_element(name, text, **attributes):
    """Return an XML element with `text` escaped, or "" if `text` is empty."""
    attribute_text = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    return f"<{name}{attribute_text}>{escape(text)}</{name}>" if text else ""


def _build_subjects(keywords, topics, desk):
    return (
        "".join(_build_element("keyword", keyword) for keyword in keywords)
        + "".join(f'<subject qcode="{qcode}"/>' for qcode in topics)
        + (f'<subject type="dpatype:category" qcode="dpacat:{desk}"/>' if desk else "")
    )


def _build_item_meta(kind, created, embargo, status, extra_xml):
    return (
        f'<itemMeta><itemClass qcode="ninat:{kind}"/><provider qcode="nprov:dpa"/>'
        + _build_element("versionCreated", _format_iso(created))
        + ("" if embargo is None else f"<embargoed>{_format_iso(embargo)}</embargoed>")
        + (f'<pubStatus qcode="stat:{status}"/>' if status else "")
        + f"{extra_xml}</itemMeta>"
    )


def _build_message(guid, version, language, content, name="newsItem"):
    attributes = (f" guid={quoteattr(guid)}" if guid else "") + (f' xml:lang="{language}"' if language else "")
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">'
        f"<header><sent>{CREATED}</sent></header><itemSet>"
        f'<{name}{attributes} version="{version}" standard="NewsML-G2" standardversion="2.23" conformance="power">'
        f"{_CATALOG}{content}</{name}></itemSet></newsMessage>"
    ).encode()
