"""The contents of one loaded file, with images attached. Both the reader and `ingest` start from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from bildtext.schema.items import Article, Item, Photo
from bildtext.wire.files.file import File
from bildtext.wire.files.image_resolver import ImageRef, ImageResolver
from bildtext.wire.images.metadata import DecodedImage, serialize_jpeg
from bildtext.wire.newsml.generated_items import build_tie, serialize_textless_item
from bildtext.wire.parsing.envelope import add_content_hash, build_notices, inherit_article_restrictions
from bildtext.wire.parsing.errors import ParseFailure


@dataclass(frozen=True, slots=True)
class ItemGroup:
    """The items of one entry or image file, with the serialisers that `ingest` needs to build their message."""

    items: dict[int, Item]
    """The items by their index in the entry's `parsed_items`."""
    serialize: Callable[[], bytes]
    """Returns the entry or image as a standalone file, whose extension is `suffix`."""
    suffix: str
    image_serializers: dict[int, Callable[[], bytes]] = field(default_factory=dict)
    """By item index: returns the small JPEG that is sent with that photo."""
    is_complete: bool = True
    """False if the serialised entry also holds items that are not in `items`, such as rejected ones."""
    original_files: dict[int, File] = field(default_factory=dict)
    """By item index: the file that the photo's image was decoded from."""


@dataclass(slots=True)
class FileContents:
    """Accumulates the items, failures and image lookups of the file `name`."""

    name: str
    groups: list[ItemGroup] = field(default_factory=list)
    failures: list[ParseFailure] = field(default_factory=list)
    skipped_kinds: list[str] = field(default_factory=list)
    used_image_paths: set[str] = field(default_factory=set)
    """The paths of the image files that were decoded for this file."""
    image_refs: list[ImageRef] = field(default_factory=list)
    """Every image reference that was looked up, whether it resolved or not."""

    def claim_image(self, resolver: ImageResolver, image_ref: ImageRef) -> File | None:
        """Record `image_ref`, claim its files in `resolver` and return the best one, or None."""
        self.image_refs.append(image_ref)
        return resolver.claim_image(image_ref)

    def get_items(self) -> list[Item]:
        """Return the items of all groups, in order."""
        return [*group.items.values() for group in self.groups]

    def add_textless_items(self, items: Iterable[Item]) -> None:
        """Add each notice or tie in `items` as a group of its own."""
        self.groups += [ItemGroup({0: item}, partial(serialize_textless_item, item), ".xml") for item in items]

    def add_standalone_image(self, file: File, image: DecodedImage, article: Article | None = None) -> None:
        """Add the photo of an `image` that no item describes, decoded from `file`.

        With `article`, the photo inherits that article's restrictions and is tied to it. If decoding failed, add
        the failure and the photo's notice instead.
        """
        self.used_image_paths.add(file.path)
        file_modified = image.photo.file_modified or file.get_modified_time()
        photo = replace(image.photo, file_modified=file_modified, received=datetime.now(UTC))
        if image.error:
            self.failures.append(image.error.to_failure(file.name))
            self.add_textless_items(build_notices(image.photo))
            return
        photo = add_content_hash(photo)
        if article:
            photo = add_content_hash(inherit_article_restrictions(photo, article))
            self.add_ties([photo], article)
        self.groups.append(ItemGroup({0: photo}, partial(serialize_jpeg, photo), ".jpg", original_files={0: file}))

    def add_ties(self, photos: Iterable[Photo], article: Article) -> None:
        """Add a tie to `article` for each of `photos` that the article does not already link."""
        linked_guids = set(article.links)
        guids = dict.fromkeys(photo.guid for photo in photos if photo.guid not in linked_guids)
        self.add_textless_items(build_tie(guid, article.guid) for guid in guids)

    def append_contents(self, other: FileContents) -> None:
        """Append the groups, failures and skipped kinds of `other`."""
        self.groups += other.groups
        self.failures += other.failures
        self.skipped_kinds += other.skipped_kinds
