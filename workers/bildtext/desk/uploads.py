"""Captions the files of one upload in memory, without Kafka or Redis. Nothing is stored."""

import io
import posixpath
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from bildtext.models.interface import Captioner
from bildtext.pipeline.captioning import CaptionOptions, CaptionResult
from bildtext.pipeline.offline import OfflinePipeline
from bildtext.schema.items import Article, Item, Package, Photo
from bildtext.wire.files.file import File
from bildtext.wire.newsml.generated_items import TIE_GUID_PREFIX, build_tie
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.envelope import add_content_hash, apply_marked_embargo
from bildtext.wire.parsing.errors import ErrorCode, ParseError, ParseFailure
from bildtext.wire.parsing.text import clean_text
from bildtext.wire.reader import ParseResult, read_message

MAX_BYTES = 60 * limits.MEGABYTE
MAX_FILES = 50
MAX_ITEMS = 50
MAX_TEXT_LENGTH = 100_000

_ARCHIVE_NAME = "upload"


@dataclass(frozen=True, slots=True)
class UploadResult:
    """The captions of an upload's photos, and the files that could not be parsed."""

    captions: Sequence[CaptionResult]
    failures: Sequence[ParseFailure]
    renditions: dict[str, bytes]
    """The photos' working renditions, by `picture_hash`."""


def caption_upload(
    files: Sequence[tuple[str, bytes]], text: str, captioner: Captioner, options: CaptionOptions
) -> UploadResult:
    """Parse `files`, given as (name, content), and the optional plain-text article `text`, and caption the photos.

    Blocks on the models. Raises `ParseError` if there are more than `MAX_ITEMS` photos and articles.
    """
    parse_results = _parse_files([File.from_bytes(data, _sanitize_file_name(name)) for name, data in files])
    if text.strip():
        parse_results.append(_parse_plain_text_article(text, "text"))
    items = [*result.items for result in parse_results]
    if sum(not isinstance(item, Package) for item in items) > MAX_ITEMS:
        raise ParseError(ErrorCode.TOO_LARGE, f"too many photos and articles: the limit is {MAX_ITEMS}")
    pipeline = OfflinePipeline(captioner, options, keep_renditions=True)
    pipeline.add_items([*items, *_build_link_packages(items)])
    failures = [*result.failures for result in parse_results]
    return UploadResult(list(pipeline.generate_captions(datetime.now(UTC))), failures, pipeline.renditions)


def _parse_files(files: Sequence[File]) -> list[ParseResult]:
    """Parse each zip and text file separately, and all others as one zip, so that photo items resolve their images."""
    parse_results, buffer, name_counts = [], io.BytesIO(), Counter[str]()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            data = file.read_prefix(file.get_size())
            if file.detect_format() == "zip":
                parse_results.append(read_message(data, file.name))
            elif file.suffix == ".txt" and file.is_sidecar():
                parse_results.append(_parse_text_file(data, file.name))
            elif file.is_sidecar():
                error_message = "unknown format: not NewsML-G2, JSON, plain text, JPEG, PNG or zip"
                parse_results.append(_build_failure_result(file.name, ErrorCode.UNKNOWN_FORMAT, error_message))
            else:
                name_counts[file.name] += 1
                occurrence = name_counts[file.name]
                archive.writestr(file.name if occurrence == 1 else f"{occurrence}/{file.name}", data)
    if name_counts:
        result = read_message(buffer.getvalue(), _ARCHIVE_NAME)
        failures = (
            replace(failure, name=failure.name.removeprefix(f"{_ARCHIVE_NAME}/")) for failure in result.failures
        )
        parse_results.append(replace(result, failures=tuple(failures)))
    return parse_results


def _sanitize_file_name(name: str) -> str:
    """Reduce a client-supplied path to a non-empty base name that is safe as a zip member's name."""
    return clean_text(posixpath.basename(name.replace("\\", "/"))[-200:]).replace(":", "_").lstrip(".~") or "file"


def _parse_text_file(data: bytes, name: str) -> ParseResult:
    """Parse `data` as a plain-text article in UTF-8. Another encoding gives a failure for `name`."""
    try:
        return _parse_plain_text_article(data.decode("utf-8-sig"), name)
    except UnicodeDecodeError:
        return _build_failure_result(name, ErrorCode.UNREADABLE, "the text is not in UTF-8")


def _parse_plain_text_article(text: str, name: str) -> ParseResult:
    """Build an article from `text`, or a failure for `name` if `text` is empty or too long.

    The first of several lines is the headline, unless it ends with a full stop. Blank lines separate paragraphs; if
    there are none, each line is a paragraph.
    """
    if len(text) > MAX_TEXT_LENGTH:
        error_message = f"the text is too long: the limit is {MAX_TEXT_LENGTH} characters"
        return _build_failure_result(name, ErrorCode.TOO_LARGE, error_message)
    cleaned_text = "\n".join(map(clean_text, text.splitlines())).strip()
    if not cleaned_text:
        return _build_failure_result(name, ErrorCode.UNKNOWN_FORMAT, "the file is empty")
    headline, _, body = cleaned_text.partition("\n")
    if not body or headline.endswith("."):
        headline, body = "", cleaned_text
    paragraphs = map(clean_text, body.split("\n\n" if "\n\n" in body.strip() else "\n"))
    article = Article(guid="", headline=headline, body="\n\n".join(filter(None, paragraphs)))
    return ParseResult((add_content_hash(apply_marked_embargo(article)),))


def _build_failure_result(name: str, code: ErrorCode, error_message: str) -> ParseResult:
    return ParseResult(failures=(ParseError(code, error_message).to_failure(name),))


def _build_link_packages(items: Sequence[Item]) -> list[Package]:
    """Return packages that link every photo in `items` to the only article.

    The list is empty, and matching decides, if there is not exactly one article or `items` has an agency's package.
    """
    article_guids = {item.guid for item in items if isinstance(item, Article) and not item.notice_only}
    has_agency_package = any(isinstance(item, Package) and not item.guid.startswith(TIE_GUID_PREFIX) for item in items)
    if len(article_guids) != 1 or has_agency_package:
        return []
    [article_guid] = article_guids
    return [build_tie(item.guid, article_guid) for item in items if isinstance(item, Photo) and not item.notice_only]
