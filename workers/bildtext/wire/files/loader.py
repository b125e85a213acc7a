"""Loads a file of any wire format into its items and failures."""

import posixpath

from bildtext.schema.items import Article, Package, Photo
from bildtext.wire.digitalwires.reader import parse_digitalwires
from bildtext.wire.files.contents import FileContents
from bildtext.wire.files.file import File, detect_format
from bildtext.wire.files.image_attachment import attach_entry_images, attach_images
from bildtext.wire.files.image_resolver import ImageRef, ImageResolver
from bildtext.wire.files.zip_archive import Archive, ZipQuota, open_archive
from bildtext.wire.images.metadata import decode_image
from bildtext.wire.newsml.generated_items import TIE_GUID_PREFIX
from bildtext.wire.newsml.reader import parse_newsml
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.document import Document
from bildtext.wire.parsing.envelope import build_notices
from bildtext.wire.parsing.errors import ErrorCode, ParseError

_PARSERS = {"xml": parse_newsml, "json": parse_digitalwires}
_DOCUMENT_SUFFIXES = (".xml", ".json")
_MAX_NOTICE_FILES = 20
_MAX_NOTICE_BYTES = 250_000


def load_file(file: File, resolver: ImageResolver, quota: ZipQuota | None = None) -> FileContents:
    """Detect the format of `file`, parse it, and attach the images that `resolver` finds for its photos.

    `quota` is that of the enclosing zip, if there is one. Never raises for bad input: it is returned as failures.
    """
    contents = FileContents(file.name)
    try:
        data = file.read_bytes()
        match detect_format(data):
            case "image":
                contents.add_standalone_image(file, decode_image(data))
            case "zip":
                remaining_quota = quota or ZipQuota()
                _load_archive(
                    open_archive(data, file, remaining_quota), contents, remaining_quota, nested=quota is not None
                )
            case "unknown":
                error_message = "unknown format: not NewsML-G2, JSON, JPEG, PNG or zip" if data else "the file is empty"
                raise ParseError(ErrorCode.UNKNOWN_FORMAT, error_message)
            case file_format:
                return attach_images(_PARSERS[file_format](data), file, resolver)
    except ParseError as error:
        contents.failures.append(error.to_failure(file.name))
        if file.suffix in _DOCUMENT_SUFFIXES:
            contents.claim_image(resolver, ImageRef(file.path, match_document_name=True))
        if error.code is ErrorCode.TOO_LARGE:
            _add_notices(file, contents)
    return contents


def _load_archive(archive: Archive, contents: FileContents, quota: ZipQuota, *, nested: bool) -> None:
    """Load the members of `archive` into `contents`. If `nested`, zips among them are rejected.

    Raises ParseError if `archive` holds no wire file.
    """
    if archive.error:
        contents.failures.append(archive.error.to_failure(contents.name))
        for file in [file for file in archive.files if file.suffix in _DOCUMENT_SUFFIXES][:_MAX_NOTICE_FILES]:
            _add_notices(file, contents)
        return
    images: list[File] = []
    documents: list[File] = []
    for file in archive.files:
        if file.is_image():
            images.append(file)
        elif file.is_sidecar():
            contents.skipped_kinds.append("other file")
        else:
            documents.append(file)
    if not (images or documents):
        raise ParseError(ErrorCode.BAD_ZIP, "the zip holds no NewsML-G2, JSON, JPEG or PNG")
    resolver = ImageResolver(images, shared_directories=_get_directories(images) - _get_directories(documents))
    if (
        archive.manifest is not None
        and len(documents) == 1
        and _load_manifest_archive(archive, documents[0], resolver, contents)
    ):
        return
    zips = [file for file in documents if file.detect_format() == "zip"]
    contents_by_file = {file: load_file(file, resolver) for file in documents if file not in zips}
    _merge_archive_contents(
        contents_by_file, [image for image in images if image.path not in resolver.claimed_paths], resolver, contents
    )
    for file in zips:
        if nested:
            contents.failures.append(
                ParseError(ErrorCode.UNSAFE, "zips are nested more than two deep").to_failure(file.name)
            )
        else:
            contents.append_contents(load_file(file, resolver, quota))


def _load_manifest_archive(archive: Archive, file: File, resolver: ImageResolver, contents: FileContents) -> bool:
    """Load a zip that `ingest` built into `contents`, pairing the document `file` and the images by the manifest.

    Return False, without changing `contents`, if the members no longer match the manifest.
    """
    file_by_path = {member.path: member for member in archive.files}
    image_by_index = {index: file_by_path.get(path or "") for index, path in (archive.manifest or {}).items()}
    document = _parse_document(file)
    if not document or document.errors or len(document.entries) != 1:
        return False
    if {file, *filter(None, image_by_index.values())} != set(archive.files):
        return False
    entry = document.entries[0]
    attach_entry_images(
        entry,
        document.suffix,
        resolver,
        contents,
        lambda index, _: image_by_index[index],
        included_indices=image_by_index,
    )
    return True


def _merge_archive_contents(
    contents_by_file: dict[File, FileContents],
    unclaimed_images: list[File],
    resolver: ImageResolver,
    contents: FileContents,
) -> None:
    """Merge a zip's loaded documents and its `unclaimed_images` into `contents`, with the links that the zip implies.

    A single unclaimed image belongs to a single photo, and all photos are tied to a single article. Unclaimed images
    are rejected if a document was, because that document may embargo them.
    """
    photo_documents = [
        file
        for file, member_contents in contents_by_file.items()
        for item in member_contents.get_items()
        if isinstance(item, Photo)
    ]
    if (
        len(photo_documents) == 1 == len(unclaimed_images)
        and not resolver.claimed_paths
        and (document := _parse_document(photo_documents[0]))
    ):
        only_image = unclaimed_images.pop()
        contents_by_file[photo_documents[0]] = attach_images(
            document, photo_documents[0], resolver, lambda *_: only_image
        )
    for member_contents in contents_by_file.values():
        contents.append_contents(member_contents)
    has_rejected_document = any(
        failure.name == file.name
        for file, member_contents in contents_by_file.items()
        for failure in member_contents.failures
    )
    items = contents.get_items()
    articles = [item for item in items if isinstance(item, Article)]
    has_package = any(isinstance(item, Package) and not item.guid.startswith(TIE_GUID_PREFIX) for item in items)
    article = None
    if len({article.guid for article in articles}) == 1 and not has_rejected_document:
        article = max(articles, key=lambda article: article.version)
    if article and not has_package:
        photos = (item for item in items if isinstance(item, Photo) and not (item.inside or item.notice_only))
        contents.add_ties(photos, article)
    for image in unclaimed_images:
        if has_rejected_document:
            error = ParseError(ErrorCode.BAD_ITEM, "skipped, because a rejected file in the same zip may embargo it")
            contents.failures.append(error.to_failure(image.name))
        else:
            contents.add_standalone_image(image, resolver.decode_file(image), article)


def _get_directories(files: list[File]) -> set[str]:
    return {posixpath.dirname(file.path) for file in files}


def _parse_document(file: File, max_bytes: int = limits.MAX_JSON_BYTES + 1) -> Document | None:
    """Parse the first `max_bytes` of `file`. Return None if it is unreadable or neither XML nor JSON."""
    try:
        data = file.read_prefix(max_bytes)
    except ParseError:
        return None
    parse = _PARSERS.get(detect_format(data))
    return parse(data) if parse else None


def _add_notices(file: File, contents: FileContents) -> None:
    """Add to `contents` the withdrawals and embargoes in the first _MAX_NOTICE_BYTES of the rejected `file`."""
    if document := _parse_document(file, _MAX_NOTICE_BYTES):
        for parsed_item in (
            *document.rejected_items,
            *(parsed_item for entry in document.entries for parsed_item in entry.parsed_items),
        ):
            contents.add_textless_items(build_notices(parsed_item.item))
