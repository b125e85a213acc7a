"""Finds a photo's file among the images of one directory or zip, by index lookups instead of a scan."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from bildtext.schema.items import Photo
from bildtext.wire.files.file import File
from bildtext.wire.images.metadata import DecodedImage, decode_image
from bildtext.wire.parsing.errors import ParseError

_EXTENSION = re.compile(r"\.(?:jpe?g|jpe|jfif|png|gif|tiff?|webp|xml|json)$")
_WORD = re.compile(r"[^\W_]+")
_RENDITION_WORD = re.compile(
    r"[vs]\d+|\d+x\d+|filed|(?:base|view)image|thumb(?:nail)?|preview|web|hi(?:gh)?res|original"
)


class ImageRef(NamedTuple):
    """The hints that a document gives about one photo's image file. The watcher stores the fields by position."""

    document_path: str
    hrefs: Sequence[str] = ()
    guid: str = ""
    version: int = 0
    match_document_name: bool = False
    """True if an image with the document's base name belongs to this photo."""


class ImageResolver:
    """Resolves image references to files, tracks which files are claimed, and caches decoded images."""

    def __init__(
        self,
        images: Iterable[File] = (),
        *,
        find_in_subdirectory: Callable[[str], File | None] = lambda path: None,
        shared_directories: Container[str] = (),
    ) -> None:
        """Resolve among `images`, which is iterated on the first lookup.

        `find_in_subdirectory` returns an image that is not in `images` by its relative path. The images in
        `shared_directories` are available to documents in every directory.
        """
        self.claimed_paths: set[str] = set()
        """The paths of the images that belong to an item, whether they were decoded or not."""
        self.decode_file = lru_cache(maxsize=32)(_decode_file)
        self._find_in_subdirectory = find_in_subdirectory
        self._shared_directories = shared_directories
        self._images = images

    @cached_property
    def _files_by_key(self) -> dict[str, dict[str, list[File]]]:
        """The images by name key and then by directory. Lazy, so that reading one article indexes no directory."""
        index: dict[str, dict[str, list[File]]] = {}
        for image in self._images:
            index.setdefault(_build_key(image.path), {}).setdefault(posixpath.dirname(image.path), []).append(image)
        return index

    @cached_property
    def _keys_by_word(self) -> dict[str, list[str]]:
        """The name keys by each word that they contain."""
        index: dict[str, list[str]] = {}
        for key in self._files_by_key:
            for word in set(key.split()):
                index.setdefault(word, []).append(key)
        return index

    def claim_image(self, image_ref: ImageRef) -> File | None:
        """Add every file that matches `image_ref` to `claimed_paths`, and return the best match or None.

        Matches by href come first, then by the document's name, then by guid. Among those, a decodable format is
        preferred, then the right version, then the largest file.
        """
        directory = posixpath.dirname(image_ref.document_path)
        candidate_lists = [
            [file for href in image_ref.hrefs for file in self._find_by_href(href, directory)],
            self._files_by_key.get(_build_key(image_ref.document_path), {}).get(directory, [])
            if image_ref.match_document_name
            else [],
            [file for key in self._find_keys_by_guid(image_ref.guid) for file in self._find_by_key(key, directory)],
        ]
        self.claimed_paths.update(file.path for files in candidate_lists for file in files)
        for files in filter(None, candidate_lists):
            return max(
                files,
                key=lambda file: (
                    file.is_decodable(),
                    _score_name(file, image_ref),
                    _get_size_or_zero(file),
                    file.path,
                ),
            )
        return None

    def _find_by_href(self, href: str, directory: str) -> list[File]:
        """Return the images that `href` refers to from a document in `directory`."""
        path = posixpath.normpath(posixpath.join(directory, unquote(href.partition("?")[0]).replace("\\", "/")))
        key = _build_key(path)
        files_by_directory = self._files_by_key.get(key, {})
        if files_at_path := files_by_directory.get(posixpath.dirname(path)):
            return [file for file in files_at_path if file.path == path] or files_at_path
        if file := self._find_in_subdirectory(path):
            return [file]
        if directory in files_by_directory or _has_serial_number(key):
            return self._find_by_key(key, directory)
        # A generic name such as "image.jpg" matches elsewhere only if it is unique and in a shared directory.
        return (
            [
                file
                for other_directory, files in files_by_directory.items()
                if other_directory in self._shared_directories
                for file in files
            ]
            if len(files_by_directory) == 1
            else []
        )

    def _find_by_key(self, key: str, directory: str) -> list[File]:
        """Return the images with the name `key` in `directory` or, if it has none, in all directories."""
        files_by_directory = self._files_by_key.get(key, {})
        return files_by_directory.get(directory) or [file for files in files_by_directory.values() for file in files]

    def _find_keys_by_guid(self, guid: str) -> list[str]:
        """Return the name keys that contain the serial number of `guid`, or `guid` followed by rendition words."""
        full_guid, last_segment = _normalize_name(guid), _normalize_name(guid.rpartition(":")[2])
        # A serial number is unique. A guid such as "photo-1" is also a prefix of another photo's "photo-1-b".
        has_serial = _has_serial_number(last_segment)
        search_words = last_segment if has_serial else full_guid
        keys = []
        for key in min((self._keys_by_word.get(word, []) for word in search_words.split()), key=len, default=[]):
            before, matched, after = f" {key} ".partition(f" {search_words} ")
            if matched and (
                has_serial
                or (all(map(_RENDITION_WORD.fullmatch, after.split())) and (" " in search_words or not before))
            ):
                keys.append(key)
        return keys or ([last_segment] if last_segment and not last_segment.isdigit() else [])


def _normalize_name(name: str) -> str:
    """Return the case-folded NFC words of `name`. File systems and agencies vary case, accents and a guid's colons."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", name).casefold()))


def _build_key(path: str) -> str:
    """Return the name key of `path`: its normalised base name without the extension."""
    name = _EXTENSION.sub("", unquote(posixpath.basename(path)).lower())
    return _normalize_name(name) or name


def _has_serial_number(words: str) -> bool:
    return sum(map(str.isdigit, words)) >= 8


def _score_name(file: File, image_ref: ImageRef) -> tuple[bool, bool]:
    """Return a sort key: whether the name of `file` has the version of `image_ref`, and whether it equals its guid."""
    key = _build_key(file.path)
    return f"v{image_ref.version}" in key.split(), key == _normalize_name(image_ref.guid)


def _get_size_or_zero(file: File) -> int:
    try:
        return file.get_size()
    except ParseError:
        return 0


def _decode_file(file: File) -> DecodedImage:
    try:
        return decode_image(file.read_bytes())
    except ParseError as error:
        return DecodedImage(Photo(guid=""), error)
