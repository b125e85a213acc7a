"""Writes a copy of each photo's original file, with its caption, alt text and persons in XMP and IPTC IIM."""

import hashlib
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, chain, groupby
from pathlib import Path
from threading import Lock
from typing import get_args

from PIL import ImageFile

from bildtext.errors import BadInputError, BildtextError, find_storage_error
from bildtext.output import exiftool
from bildtext.output.fields import has_text
from bildtext.output.image_tags import (
    Tags,
    build_allow_list_arguments,
    list_texts,
    may_have_position,
    remove_unknown_png_chunks,
)
from bildtext.pipeline.captioning import CaptionResult
from bildtext.pipeline.redaction import NameRedactor
from bildtext.schema.items import Photo
from bildtext.schema.match import MatchKind
from bildtext.schema.record import Record
from bildtext.wire.files.file import File
from bildtext.wire.images.metadata import parse_embedded_metadata, read_iim_datasets
from bildtext.wire.images.rendition import open_image
from bildtext.wire.parsing.text import clean_text, drop_duplicates

_REVIEW_MARKERS = {"de": "[UNGEPRÜFT] ", "en": "[UNCHECKED] "}
_MAX_IIM_CAPTION_BYTES = 2000
_MAX_STEM_BYTES = 200
_BATCH_SIZE = 200
"""The number of photos per ExifTool process, which is slow to start."""


@dataclass(frozen=True, slots=True)
class _OriginalImage:
    """A temporary copy of a photo's original file, and the file name for its output."""

    output_name: str
    temp_path: Path


class CaptionedImageWriter:
    """Writes copies of photos' original files, with their captions embedded, to an output directory.

    Call `store_original` while reading, because a zip archive is closed long before its photos are captioned. Then pass
    the results through `write_images`. An error in one file goes to `report_error` and does not stop the others,
    but a full disk raises.
    """

    def __init__(self, output_directory: Path, temp_directory: Path, report_error: Callable[[str], None]) -> None:
        """Create `output_directory` and locate ExifTool. Raises `BildtextError` if the directory cannot be created."""
        self._output_directory = output_directory
        self._temp_directory = temp_directory
        self._report_error = report_error
        self._originals: dict[tuple[str, str], _OriginalImage] = {}
        self._guids_by_name: defaultdict[str, set[str]] = defaultdict(set)
        self._write_lock = Lock()
        self.written_count = 0
        try:
            output_directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BildtextError(f"cannot write to {output_directory}: {error.strerror}") from None
        exiftool.find_command()  # fail, or download it, before any photo is processed

    def store_original(self, photo: Photo, file: File) -> None:
        """Copy `file`, the original image of `photo`, to the temporary directory, once per guid and content hash."""
        if (key := (photo.guid, photo.content_hash)) in self._originals:
            return
        try:
            data = file.read_bytes()
            suffix = ".png" if data.startswith(b"\x89PNG") else ".jpg"
            with self._write_lock:
                (temp_path := self._temp_directory / f"{len(self._originals)}{suffix}").write_bytes(data)
        except (OSError, BadInputError) as error:
            if find_storage_error(error):
                raise BildtextError(f"cannot write to the temporary directory (TMPDIR): {error}") from None
            self._report_error(f"{file.name}: cannot store the original in the temporary directory: {error}")
        else:
            self._originals[key] = _OriginalImage(name := _sanitize_file_name(file.path, suffix), temp_path)
            self._guids_by_name[name.casefold()].add(photo.guid)

    def write_images(self, results: Iterable[CaptionResult]) -> Iterator[CaptionResult]:
        """Yield `results` unchanged, and write one image per photo with its best caption as they are consumed.

        The results of one photo must be adjacent. A photo without a publishable caption is not written.
        """
        groups = (list(group) for _, group in groupby(results, lambda result: result.record.photo.guid))
        for batch in batched(groups, _BATCH_SIZE, strict=False):
            best_results = [
                min(candidates, key=_compute_sort_key)
                for group in batch
                if (candidates := list(filter(_has_caption, group)))
            ]
            self._write_batch(best_results)
            yield from chain.from_iterable(batch)

    def stop_writing(self) -> None:
        """Block until no file is half written, and block all later writes, so that the process can exit."""
        self._write_lock.acquire()

    def _write_batch(self, results: Iterable[CaptionResult]) -> None:
        """Embed each record in its photo's stored original with ExifTool, and copy it to the output directory."""
        pending = {
            original.temp_path.name: (original, result, result.photo)
            for result in results
            if result.photo and (original := self._originals.get((result.photo.guid, result.photo.content_hash)))
        }
        read_options = {name: _get_charset_options(original.temp_path) for name, (original, _, _) in pending.items()}
        tags_by_file = exiftool.read_tags(self._temp_directory, read_options)
        arguments_by_file, output_paths = {}, {}
        for name, (original, result, photo) in pending.items():
            tags = tags_by_file.get(name)
            redactor = result.redactor.learn_surnames([*list_texts(tags), original.output_name])
            arguments = _build_exiftool_arguments(result.record, photo, original.temp_path, tags, redactor)
            arguments_by_file[name] = [*read_options[name], *arguments]
            output_paths[name] = self._choose_output_path(original, photo, redactor)
        failures = exiftool.rewrite_tags(self._temp_directory, arguments_by_file) if arguments_by_file else {}
        if failures:  # ExifTool does not say why it cannot write, and a full disk would fail every other photo too
            (self._temp_directory / "probe").write_bytes((self._temp_directory / min(failures)).read_bytes())
        for name, (original, result, _) in pending.items():
            data = original.temp_path.read_bytes()
            if result.redactor.short_names:
                data = remove_unknown_png_chunks(data)
            with self._write_lock:
                error_message = (
                    failures.get(name)
                    or _check_iim_caption(data, result.record)
                    or _create_file(output_paths[name], data)
                )
            if error_message:
                self._report_error(f"{output_paths[name]}: not written: {error_message}")
            else:
                self.written_count += 1

    def _choose_output_path(self, original: _OriginalImage, photo: Photo, redactor: NameRedactor) -> Path:
        """Return the copy's path. A hash of the guid replaces an identifying file name and extends a shared one."""
        path = self._output_directory / original.output_name
        guid_hash = hashlib.sha256(photo.guid.encode()).hexdigest()[:12]
        if redactor.may_identify(path.stem):
            return path.with_stem(f"photo-{guid_hash}")
        is_shared = len(self._guids_by_name[original.output_name.casefold()]) > 1
        return path.with_stem(f"{path.stem}-{guid_hash}") if is_shared else path


def _has_caption(result: CaptionResult) -> bool:
    """Return True if the result's record is public and has a caption."""
    return has_text(result.record) and bool(result.record.caption)


def _compute_sort_key(result: CaptionResult) -> tuple[bool, int, float, str]:
    """Return a key that sorts a photo's best result first.

    "ready" precedes "review". Then the most reliable kind of match and the highest score come first, and a result
    without an article comes last.
    """
    record, match_kinds = result.record, ("editor", *get_args(MatchKind))
    if article := record.article:
        return record.status != "ready", match_kinds.index(article.match), -article.score, article.guid
    return record.status != "ready", len(match_kinds), 0, ""


def _sanitize_file_name(path: str, suffix: str) -> str:
    """Return a safe file name for the untrusted `path`, with an extension that fits `suffix` (".png" or ".jpg")."""
    name = unicodedata.normalize("NFC", posixpath.basename(path))
    stem, extension = posixpath.splitext(re.sub(r"[^\w.,()+ -]", "_", name).lstrip(". -"))
    if extension.lower() not in ((".png",) if suffix == ".png" else (".jpg", ".jpeg")):
        stem, extension = stem + extension, suffix
    return (_truncate_utf8(stem, _MAX_STEM_BYTES) or "photo") + extension


def _truncate_utf8(text: str, max_bytes: int) -> str:
    """Return the longest prefix of `text` whose UTF-8 encoding fits in `max_bytes`."""
    return text.encode()[:max_bytes].decode(errors="ignore")


def _create_file(output_path: Path, data: bytes) -> str | None:
    """Create `output_path` with `data`. Return None on success or if an identical file exists, else an error message.

    Mode "x" never overwrites a file or writes through a symbolic link. Raises `OSError` if the disk is full.
    """
    try:
        file = output_path.open("xb")
    except FileExistsError:
        is_identical = (
            output_path.is_file() and output_path.stat().st_size == len(data) and output_path.read_bytes() == data
        )
        return None if is_identical else "another file has this name"
    except OSError as error:
        if find_storage_error(error):
            raise
        return error.strerror
    try:
        with file:
            file.write(data)
    except OSError as error:
        output_path.unlink()
        raise OSError(error.errno, error.strerror, str(output_path)) from None
    return None


def _add_review_marker(record: Record, text: str | None) -> str:
    """Return `text`, cleaned and prefixed with a review marker unless `record.status` is "ready".

    The marker is part of the text because no status field is displayed by every program that displays the caption.
    """
    marker = "" if record.status == "ready" else _REVIEW_MARKERS.get(record.language or "", _REVIEW_MARKERS["en"])
    return marker + clean_text(text)


def _build_iim_caption(record: Record) -> str:
    """Return the caption with its review marker, truncated to the size limit of IPTC IIM."""
    return _truncate_utf8(_add_review_marker(record, record.caption), _MAX_IIM_CAPTION_BYTES)


def _check_iim_caption(data: bytes, record: Record) -> str | None:
    """Return an error message if the image `data` still has an IIM caption other than the record's, else None.

    ExifTool only warns when it skips damaged IIM, which would leave the old caption beside the new one.
    """
    with open_image(data) as image:
        is_stale = any(
            iim_caption != _build_iim_caption(record).encode()
            for iim_caption in read_iim_datasets(image).get((2, 120), ())
        )
    return "its IPTC data is damaged" if is_stale else None


def _build_exiftool_arguments(
    record: Record, photo: Photo, image_path: Path, original_tags: Tags | None, redactor: NameRedactor
) -> Iterator[str]:
    """Yield the ExifTool arguments that embed `record` in the image at `image_path`: XMP, and IIM for a JPEG.

    The image keeps only the allowed tags if it may have a position or a protected name, and none if `original_tags` is
    None because it could not be read.
    """
    data = image_path.read_bytes()
    with open_image(data) as image:
        embedded, is_jpeg, needs_recoding = (
            parse_embedded_metadata(image),
            image.format == "JPEG",
            _has_latin1_iim(image),
        )
    is_filtered = original_tags is None or bool(redactor.short_names) or may_have_position(original_tags, data)
    if is_filtered:
        yield from build_allow_list_arguments(original_tags or {}, redactor)
    elif is_jpeg and needs_recoding:
        yield from ("-tagsFromFile", "@", "-IPTC:all")
    caption = _add_review_marker(record, record.caption)
    persons = [person for person in _collect_persons(record, photo, embedded) if not redactor.may_identify(person)]
    tags = [
        ("XMP-dc:Description", caption),
        *(("XMP-iptcExt:PersonInImage", person) for person in persons or [""]),
        ("XMP-bildtext:Record", clean_text(record.key)),
        ("XMP-bildtext:CaptionStatus", record.status),
        ("XMP-bildtext:CaptionReasons", ", ".join(record.reasons)),
        ("XMP-bildtext:WrittenCaption", caption),
        ("XMP-bildtext:AgencyCaption", redactor.redact_text(photo.long_caption or photo.caption)),
        ("XMP-bildtext:Model", record.model or ""),
    ]
    if record.alt_text:
        tags.append(("XMP-iptcCore:AltTextAccessibility", _add_review_marker(record, record.alt_text)))
    # The credit and the usage terms may have appeared only in the caption that is replaced.
    if record.credit and not embedded.credit:
        tags.append(("XMP-photoshop:Credit", redactor.redact_text(clean_text(record.credit))))
    if not set(record.restrictions) <= set(embedded.restrictions):
        terms = drop_duplicates(map(clean_text, (*embedded.restrictions, *record.restrictions)))
        tags.append(("XMP-xmpRights:UsageTerms-x-default", redactor.redact_text("; ".join(terms))))
    if is_jpeg:
        tags += [("IPTC:CodedCharacterSet", "UTF8"), ("Photoshop:IPTCDigest", "new")]
        tags.append(("IPTC:Caption-Abstract", _build_iim_caption(record)))
    yield from (exiftool.format_assignment(tag, value) for tag, value in tags)


def _collect_persons(record: Record, photo: Photo, embedded: Photo) -> Iterable[str]:
    """Return the names for PersonInImage: those embedded in the file, then those that `record` lists as pictured.

    An embedded name is dropped if the newer item `photo` has corrected it, because agencies do not update the file.
    """

    def is_corrected(name: str) -> bool:
        is_still_named = name in photo.persons or name in photo.caption or name in photo.long_caption
        return not is_still_named and (bool(photo.persons) or name in embedded.caption)

    pictured = (clean_text(entity.text) for entity in record.entities if entity.type == "PER" and entity.pictured)
    return drop_duplicates([*(name for name in embedded.persons if not is_corrected(name)), *pictured])


def _get_charset_options(image_path: Path) -> tuple[str, ...]:
    """Return the ExifTool options that decode the IIM of the image, which rarely declares its encoding."""
    with open_image(image_path.read_bytes()) as image:
        return () if _has_latin1_iim(image) else ("-charset", "iptc=UTF8")


def _has_latin1_iim(image: ImageFile.ImageFile) -> bool:
    """Return True if any IIM text in `image` is not valid UTF-8.

    IIM has one encoding for all texts, so Latin-1 texts must be recoded before a UTF-8 caption is added.
    """
    try:
        for (record_number, dataset_number), values in read_iim_datasets(image).items():
            if record_number == 2 and 0 < dataset_number < 200:  # the other datasets are binary
                b" ".join(values).decode()
    except UnicodeDecodeError:
        return True
    return False
