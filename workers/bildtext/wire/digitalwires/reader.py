"""Parses dpa's digitalwires JSON: one entry, or a batch of them."""

from dataclasses import replace
from functools import partial
from typing import Any

from bildtext.schema.items import Article, Photo, Place, Status, Topic
from bildtext.wire.digitalwires.fields import JsonObject, parse_entries, parse_partial_entries, serialize_entry
from bildtext.wire.images.rendition import MAX_LONG_SIDE
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.body import parse_markup_body
from bildtext.wire.parsing.document import Document, Entry, ParsedItem
from bildtext.wire.parsing.embargo import get_latest_time, parse_stated_embargo
from bildtext.wire.parsing.envelope import (
    add_content_hash,
    apply_marked_embargo,
    get_local_code,
    inherit_article_restrictions,
    parse_picture_titles,
    parse_status,
    parse_version,
    validate_identity,
)
from bildtext.wire.parsing.errors import ErrorCode, ParseError
from bildtext.wire.parsing.expiry import add_date_taken, parse_expiry
from bildtext.wire.parsing.markup import parse_html
from bildtext.wire.parsing.text import (
    clean_text,
    drop_duplicates,
    filter_usage_terms,
    get_first_nonempty,
    parse_primary_language,
)
from bildtext.wire.parsing.timestamps import parse_timestamp


def parse_digitalwires(data: bytes) -> Document:
    """Parse the digitalwires JSON `data` into a document of articles and photos.

    Never raises for bad input: errors and the readable fields of rejected items are returned in the document.
    """
    document = Document(".json")
    try:
        entries = parse_entries(data)
    except ParseError as error:
        document.errors.append(error)
        document.rejected_items += [
            *_parse_rejected_entry(entry) for entry in parse_partial_entries(data)[: limits.MAX_ITEMS]
        ]
        return document
    for number, entry in enumerate(entries, 1):
        try:
            _add_entry(entry, document)
        except ParseError as error:
            document.errors.append(ParseError(error.code, f"entry {number}: {error}"))
            document.rejected_items += _parse_rejected_entry(entry)
    return document


def _parse_rejected_entry(entry: object) -> tuple[ParsedItem, ...]:
    """Return the items of a rejected `entry`, treating fields of the wrong type as missing."""
    return _parse_items(JsonObject(entry, lenient=True)) if isinstance(entry, dict) else ()


def _add_entry(values: object, document: Document) -> None:
    """Parse the entry `values` and add its items and skipped associations to `document`. Raises ParseError."""
    if not isinstance(values, dict) or not values.keys() & {"urn", "article_html"}:
        raise ParseError(ErrorCode.UNKNOWN_FORMAT, "the JSON is not digitalwires: it has no urn and no article_html")
    entry = JsonObject(values)
    associations = entry.get_objects("associations")
    if len(associations) > limits.MAX_ASSOCIATIONS:
        raise ParseError(ErrorCode.TOO_LARGE, f"it has more than {limits.MAX_ASSOCIATIONS} associations")
    for json_object in (entry, *associations):
        validate_identity(json_object.get_text("urn"), json_object.get_text("version"))
    if parsed_items := _parse_items(entry):
        document.entries.append(Entry(parsed_items, partial(serialize_entry, values)))
    for association in associations:
        if (kind := _get_type(association)) != "image":
            document.skipped_kinds.append(kind if kind in ("audio", "video", "graphic") else "other")
            document.poster_hrefs += _get_rendition_urls(association)


def _parse_items(entry: JsonObject) -> tuple[ParsedItem, ...]:
    """Return the items of `entry`: one photo, or an article and then its photos. Empty for other media types."""
    envelope = _parse_envelope(entry)
    associations = entry.get_objects("associations")[: limits.MAX_ASSOCIATIONS]
    if not entry.get_raw_text("article_html"):
        # A photo, audio or video item is an entry without text that lists itself as an association.
        self_association = next(
            (association for association in associations if association.get_text("urn") == envelope["guid"]), None
        )
        if self_association and _get_type(self_association) != "image":
            return ()
        if self_association or (not associations and _get_description(entry, "caption")):
            return (_parse_photo(entry, self_association or JsonObject({}), envelope),)
    images = [
        association
        for association in entry.get_public_objects("associations")[: limits.MAX_ASSOCIATIONS]
        if _get_type(association) == "image"
    ]
    article = _parse_article(entry, envelope, [image.get_text("urn") for image in images])
    if not article.guid:
        article = add_content_hash(article)
    photos = [_parse_association(image, article, entry.get_text("usageterms")) for image in images]
    article = replace(
        article, links=drop_duplicates([*(parsed_item.item.guid for parsed_item in photos), *article.links])
    )
    if (
        not (entry.get_raw_text("article_html") or associations or article.dateline)
        and article.status is not Status.USABLE
    ):
        # A withdrawal without content must apply to an article and to a photo with this guid.
        photos = [ParsedItem(Photo(**envelope, notice_only=True))]
    return ParsedItem(article), *photos


def _parse_envelope(entry: JsonObject) -> dict[str, Any]:
    """Return the envelope fields of an entry or association, as constructor keyword arguments."""
    sent_at = parse_timestamp(entry.get_text("version_created"))
    notes = ((note.get_raw_text("role"), note.get_text("ednote")) for note in entry.get_objects("ednotes"))
    embargoed = entry.values.get("embargoed")
    return {
        "guid": entry.get_text("urn"),
        "version": parse_version(entry.get_text("version")) or 1,
        "version_created": sent_at,
        "status": parse_status(
            str(entry.values.get("pubstatus") or "")
            or get_first_nonempty(category.get_raw_text("qcode") for category in entry.get_categories("pubstatus"))
        ),
        "embargo": parse_stated_embargo(
            None if embargoed in (None, False) else clean_text(str(embargoed)), notes, sent_at
        ),
        **parse_expiry([("expires", clean_text(str(entry.values.get("expires") or "")))]),
    }


def _parse_common_fields(entry: JsonObject) -> dict[str, Any]:
    """Return the fields that articles and photos share, as constructor keyword arguments."""
    subjects = (*entry.get_categories("dpasubject"), *entry.get_categories("subject"))
    topics = {
        subject.get_text("qcode"): subject.get_text("name")
        for subject in subjects
        if subject.get_text("qcode").startswith("medtop:")
    }
    return {
        "language": parse_primary_language(entry.get_text("language")),
        "persons": entry.get_category_names("person"),
        "keywords": entry.get_category_names("keyword", "dpasubject", "organisation", "event"),
        "topics": tuple(Topic(*topic) for topic in topics.items()),
        "desk": get_first_nonempty(get_local_code(desk.get_text("qcode")) for desk in entry.get_categories("desk")),
    }


def _parse_article(entry: JsonObject, envelope: dict[str, Any], links: list[str]) -> Article:
    """Build the article of `entry`. `links` are the guids of its image associations."""
    body = parse_markup_body(parse_html(entry.get_raw_text("article_html")), entry.get_text("dateline"))
    if body.is_advisory:
        return Article(**envelope, language=parse_primary_language(entry.get_text("language")))
    notes = (
        note
        for note in entry.get_public_objects("ednotes")
        if get_local_code(note.get_raw_text("role")) in ("", "editorialnote")
    )
    article = Article(
        **envelope,
        **_parse_common_fields(entry),
        headline=entry.get_text("headline"),
        credit=entry.get_text("creditline"),
        teaser=entry.get_text("teaser") or body.teaser,
        dateline=body.dateline,
        body=body.text,
        links=drop_duplicates([*links, *body.photo_guids]),
        picture_titles=parse_picture_titles(note.get_raw_text("ednote") for note in notes),
    )
    return apply_marked_embargo(article)


def _parse_photo(entry: JsonObject, image: JsonObject, envelope: dict[str, Any]) -> ParsedItem:
    """Build the photo of a standalone picture `entry`. `image` is the association in which it lists itself."""
    creator = get_first_nonempty(entry.get_category_names("creator"))
    notes = (note.get_text("ednote") for note in entry.get_public_objects("ednotes"))
    photo = Photo(
        **envelope,
        **_parse_common_fields(entry),
        headline=entry.get_text("headline") or image.get_text("headline"),
        caption=_get_description(entry, "caption") or image.get_text("caption"),
        long_caption=_get_description(entry, "caption-extended"),
        place=_parse_place(entry),
        credit=entry.get_text("creditline") or image.get_text("creditline") or creator,
        creator=creator,
        copyright=entry.get_text("copyrightnotice"),
        restrictions=drop_duplicates(
            [entry.get_text("usageterms"), image.get_text("usageterms"), *filter_usage_terms(notes)]
        ),
    )
    photo = add_date_taken(photo, "content_created", entry.get_text("content_created"))
    return ParsedItem(apply_marked_embargo(photo), _get_rendition_urls(image))


def _parse_association(image: JsonObject, article: Article, entry_usage_terms: str) -> ParsedItem:
    """Build the photo for the association `image` of `article`, which inherits its restrictions and usage terms."""
    photo = Photo(
        **_parse_envelope(image),
        language=article.language,
        headline=image.get_text("headline"),
        caption=image.get_text("caption"),
        credit=image.get_text("creditline"),
        restrictions=drop_duplicates([image.get_text("usageterms")]),
    )
    if not photo.guid:  # the article needs a guid to link before the image is loaded
        photo = replace(
            photo,
            guid=add_content_hash(
                replace(photo, long_caption=get_first_nonempty(_get_rendition_urls(image)).partition("?")[0])
            ).guid,
        )
    # The later time also supplies the year of an embargo mark in the caption.
    photo = replace(photo, version_created=get_latest_time(photo.version_created, article.version_created))
    # Added after the guid is generated, which must not depend on the entry.
    photo = replace(photo, restrictions=drop_duplicates([*photo.restrictions, entry_usage_terms]))
    return ParsedItem(inherit_article_restrictions(apply_marked_embargo(photo), article), _get_rendition_urls(image))


def _get_description(entry: JsonObject, role: str) -> str:
    """Return the first publishable description of `entry` with `role`, or "" if there is none."""
    return get_first_nonempty(
        description.get_text("description")
        for description in entry.get_public_objects("descriptions")
        if get_local_code(description.get_raw_text("role")) == role
    )


def _parse_place(entry: JsonObject) -> Place:
    for place in (*entry.get_categories("locationcreated"), *entry.get_categories("located")):
        address = place.get_object("geojson").get_object("properties")
        parts = [address.get_text(key) for key in ("locality", "administrative_area_level_1", "country")]
        return Place(*parts) if any(parts) else Place(place.get_text("name"))
    return Place()


def _get_rendition_urls(image: JsonObject) -> tuple[str, ...]:
    """Return the rendition URLs of `image`: those of at least MAX_LONG_SIDE first, and the closest in size first."""

    def get_sort_key(rendition: JsonObject) -> tuple[bool, int]:
        size = rendition.values.get("size")
        size = size if isinstance(size, int) else 0
        return size < MAX_LONG_SIDE, abs(size - MAX_LONG_SIDE)

    return drop_duplicates(
        rendition.get_raw_text("url") for rendition in sorted(image.get_objects("renditions"), key=get_sort_key)
    )


def _get_type(association: JsonObject) -> str:
    return association.get_text("type").lower()
