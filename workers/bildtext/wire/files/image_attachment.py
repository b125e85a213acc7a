"""Attaches image files to the photos of a parsed document."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial

from bildtext.schema.items import Article, Item, Photo, Place, Status, get_strictest_status
from bildtext.wire.files.contents import FileContents, ItemGroup
from bildtext.wire.files.file import File
from bildtext.wire.files.image_resolver import ImageRef, ImageResolver
from bildtext.wire.images.metadata import serialize_jpeg
from bildtext.wire.parsing.document import Document, Entry, ParsedItem
from bildtext.wire.parsing.embargo import get_latest_time
from bildtext.wire.parsing.envelope import add_content_hash, build_notices
from bildtext.wire.parsing.expiry import get_earliest_time
from bildtext.wire.parsing.text import drop_duplicates

type ImageFinder = Callable[[int, ParsedItem], File | None]
"""Takes a photo's index in its entry and the photo, and returns its image file or None."""


def attach_images(
    document: Document, file: File, resolver: ImageResolver, find_image: ImageFinder | None = None
) -> FileContents:
    """Return the contents of `document`, which was parsed from `file`, with images attached and content hashes set.

    Images are looked up in `resolver`, or by `find_image` if it is given. The images of rejected and skipped items are
    claimed without being decoded, and each rejected item adds its notice.
    """
    contents = FileContents(file.name)
    photos = [
        parsed_item
        for entry in document.entries
        for parsed_item in entry.parsed_items
        if isinstance(parsed_item.item, Photo)
    ]
    # An href that several photos list belongs to the photo whose guid it contains.
    guid_by_href = {
        href: parsed_item.item.guid
        for parsed_item in photos
        for href in parsed_item.hrefs
        if f"/{parsed_item.item.guid}-" in href
    }

    def find_by_name(_: int, parsed_item: ParsedItem) -> File | None:
        guid = parsed_item.item.guid
        hrefs = [href for href in parsed_item.hrefs if guid_by_href.get(href, guid) == guid]
        return contents.claim_image(
            resolver, ImageRef(file.path, hrefs, guid, parsed_item.item.version, match_document_name=len(photos) == 1)
        )

    for entry in document.entries:
        attach_entry_images(entry, document.suffix, resolver, contents, find_image or find_by_name)
    for first_item in (entry.parsed_items[0] for entry in document.entries):
        if isinstance(first_item.item, Article):  # ANSA lists an article's photo among its renditions
            for href in first_item.hrefs:
                if (
                    image_file := contents.claim_image(resolver, ImageRef(file.path, [href]))
                ) and image_file.path not in contents.used_image_paths:
                    contents.add_standalone_image(
                        image_file, resolver.decode_file(image_file), add_content_hash(first_item.item)
                    )
    contents.failures += [error.to_failure(file.name) for error in document.errors]
    contents.skipped_kinds += document.skipped_kinds
    # The image of a rejected item may be embargoed, so it must not become a standalone photo.
    if document.poster_hrefs or document.errors:
        contents.claim_image(resolver, ImageRef(file.path, document.poster_hrefs, match_document_name=True))
    for parsed_item in document.rejected_items:
        contents.claim_image(resolver, ImageRef(file.path, parsed_item.hrefs, parsed_item.item.guid))
        contents.add_textless_items(build_notices(parsed_item.item))
    return contents


def attach_entry_images(
    entry: Entry,
    suffix: str,
    resolver: ImageResolver,
    contents: FileContents,
    find_image: ImageFinder,
    included_indices: Container[int] | None = None,
) -> None:
    """Add the items of `entry` to `contents` as one group, each photo with the image that `find_image` returns.

    A photo whose image cannot be decoded is replaced by a failure and its notice. If `included_indices` is given, the
    entry's other items are omitted. `suffix` is the extension of the entry's format.
    """
    items: dict[int, Item] = {}
    image_serializers, original_files = {}, {}
    for index, parsed_item in enumerate(entry.parsed_items):
        item = parsed_item.item
        if included_indices is not None and index not in included_indices:
            continue
        if isinstance(item, Photo) and not item.notice_only and (file := find_image(index, parsed_item)):
            image = resolver.decode_file(file)
            contents.used_image_paths.add(file.path)
            if image.error:
                contents.failures.append(image.error.to_failure(file.name))
                contents.add_textless_items(build_notices(item))
                continue
            item, image_serializers[index] = _merge_embedded_photo(item, image.photo)
            original_files[index] = file
        items[index] = add_content_hash(item)
    if items:
        is_complete = len(items) == len(entry.parsed_items)
        contents.groups.append(
            ItemGroup(items, entry.serialize, suffix, image_serializers, is_complete, original_files)
        )


def _merge_embedded_photo(photo: Photo, embedded: Photo) -> tuple[Photo, Callable[[], bytes]]:
    """Return `photo` with the rendition of `embedded`, and a serialiser for a small JPEG that reproduces the merge.

    A kill in the image file always applies, and so does its expiry unless the item states its own. A photo that is
    embedded in an article also takes over the file's other metadata.
    """
    photo = replace(photo, rendition=embedded.rendition, picture_hash=embedded.picture_hash)
    # `bildtext:status` may hold a status that the file inherited, so only a kill is taken over.
    file_status = Status.CANCELED if embedded.status is Status.CANCELED else Status.USABLE
    photo = replace(photo, status=get_strictest_status(photo.status, file_status))
    if not photo.inside:
        photo = replace(photo, expires=photo.expires or embedded.expires)
        if file_status is Status.USABLE and not embedded.expires:
            return photo, lambda: embedded.rendition or b""
        restrictions = Photo(guid="", status=file_status, expires=embedded.expires, rendition=embedded.rendition)
        return photo, partial(serialize_jpeg, restrictions)
    # An association has only a short caption; the archive mark and the date are only in its JPEG.
    # The JPEG's caption is used only if it contains the short one, since corrections do not update the file.
    captions_agree = photo.caption in embedded.caption
    photo = replace(
        photo,
        long_caption=embedded.caption if captions_agree else "",
        persons=embedded.persons if captions_agree else (),
        keywords=embedded.keywords,
        taken=embedded.taken,
        place=embedded.place if captions_agree else Place(),
        credit=photo.credit or embedded.credit,
        creator=embedded.creator,
        copyright=embedded.copyright,
        restrictions=drop_duplicates([*photo.restrictions, *embedded.restrictions]),
        embargo=get_latest_time(photo.embargo, embedded.embargo),
        own_embargo=get_latest_time(photo.own_embargo, embedded.embargo),
        own_status=get_strictest_status(photo.own_status, file_status),
        expires=get_earliest_time(photo.expires, photo.own_expires or embedded.expires),
        own_expires=photo.own_expires or embedded.expires,
        unreadable_dates=drop_duplicates([*photo.unreadable_dates, *embedded.unreadable_dates]),
    )
    return photo, partial(serialize_jpeg, embedded)
