"""The commands that work on files, with no server."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any
lazy from shutil import rmtree
lazy from tempfile import TemporaryDirectory

import typer

from bildtext.commands.formats import FormatOption, OutputFormat, print_newsml, print_records
from bildtext.commands.terminal import ErrorReporter, create_progress_display, exit_on_interrupt, print_message
from bildtext.language.registry import LanguageCode
lazy from bildtext.context.analyser import analyse_articles
lazy from bildtext.language.spacy_models import disable_torch
lazy from bildtext.models.factory import build_in_process_captioner
lazy from bildtext.output.explanation import explain_captions
lazy from bildtext.output.jpeg import CaptionedImageWriter
lazy from bildtext.output.newsml import build_newsml_item
lazy from bildtext.pipeline.captioning import CaptionOptions, CaptionResult
lazy from bildtext.pipeline.offline import OfflinePipeline
lazy from bildtext.schema.analysis import Analysis
lazy from bildtext.schema.items import Article, Item, Photo
lazy from bildtext.schema.record import Entity, Source
lazy from bildtext.settings import load_settings
lazy from bildtext.wire.files.file import File
lazy from bildtext.wire.inspection import inspect_item
lazy from bildtext.wire.reader import read_paths

PathsArgument = Annotated[list[Path], typer.Argument(help="Files, directories or zip archives.", show_default=False)]
LanguageOption = Annotated[LanguageCode | None, typer.Option("--lang", help="The language of items that declare none.")]


def caption(
    paths: PathsArgument,
    output_format: FormatOption = OutputFormat.TEXT,
    language: LanguageOption = None,
    max_length: Annotated[int | None, typer.Option(help="Drop clauses until the caption fits.")] = None,
    explain: Annotated[Path | None, typer.Option(help="Also write a page that shows each fact's source.")] = None,
    write_jpeg: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write a copy of each photo with its caption in XMP and IPTC."),
    ] = None,
    model_repository: Annotated[
        Path | None, typer.Option(help="A model repository to use instead of the shipped one.")
    ] = None,
) -> None:
    """Caption photos from their articles, and print the final records."""
    report_error = ErrorReporter()
    with (
        exit_on_interrupt() as on_interrupt,
        _open_image_writer(write_jpeg, report_error, on_interrupt) as image_writer,
    ):
        settings = load_settings(language=language, max_caption_length=max_length, model_repository=model_repository)
        captioner = build_in_process_captioner(settings)
        pipeline = OfflinePipeline(
            captioner,
            CaptionOptions.from_settings(settings),
            keep_renditions=explain is not None,
            on_failure=report_error,
        )
        with create_progress_display() as progress:
            items = _read_items(paths, report_error, image_writer.store_original if image_writer else None)
            pipeline.add_items_concurrently(progress.track(items, description="Reading"))
        if not pipeline.photo_guids:
            print_message("bildtext: there is no photo in these files")
        results: Iterable[CaptionResult] = pipeline.generate_captions(datetime.now(UTC))
        if image_writer:
            results = image_writer.write_images(results)
        if explain:
            results = list(results)
            try:
                explain.write_text(explain_captions(results, pipeline.renditions, captioner), "utf-8")
            except OSError as error:
                report_error(f"cannot write {explain}: {error.strerror}")
        if output_format is OutputFormat.NEWSML:
            print_newsml(build_newsml_item(result.record, result.photo, result.redactor) for result in results)
        else:
            print_records((result.record for result in results), output_format)
        if image_writer:
            print_message(
                f"{write_jpeg} has copies of {image_writer.written_count} of the {len(pipeline.photo_guids)} photos."
            )
    report_error.exit_if_errors()


@contextmanager
def _open_image_writer(
    output_directory: Path | None, report_error: ErrorReporter, on_interrupt: ExitStack
) -> Iterator[CaptionedImageWriter | None]:
    """Yield a writer for `--write-jpeg`, or None without `output_directory`. Removes its temporary files on exit."""
    if output_directory is None:
        yield None
        return
    with TemporaryDirectory(prefix="bildtext-") as temp_directory:
        # The directory may hold embargoed photos. It is renamed first, so that the main thread cannot add another.
        on_interrupt.callback(lambda: rmtree(Path(temp_directory).rename(f"{temp_directory}-old"), ignore_errors=True))
        image_writer = CaptionedImageWriter(output_directory, Path(temp_directory), report_error)
        on_interrupt.callback(image_writer.stop_writing)
        yield image_writer


def inspect(
    paths: PathsArgument,
    analyse: Annotated[bool, typer.Option("--analyse", help="Add an article's entities and topics.")] = False,
    language: LanguageOption = None,
) -> None:
    """Print each parsed item as one JSON line."""
    if analyse:
        disable_torch()
    report_error, now = ErrorReporter(), datetime.now(UTC)
    for item in _read_items(paths, report_error):
        item_json = inspect_item(item, now)
        if analyse:
            item_json["entities"] = []
            if item.kind == "article" and item.is_public(now):
                item_json |= _analyse_article(item, language)
        print(json.dumps(item_json, ensure_ascii=False))
    report_error.exit_if_errors()


def _analyse_article(article: Article, default_language: LanguageCode | None) -> dict[str, Any]:
    """Run the text analysis on `article` and return its "entities" and "topics" as JSON-compatible lists."""
    language = article.language or load_settings(language=default_language).language
    [analysis] = analyse_articles([replace(article, language=language)])
    return {
        "entities": [asdict(entity) for entity in _build_entities(article, analysis)],
        "topics": [asdict(topic) for topic in analysis.topics],
    }


def _read_items(
    paths: Sequence[Path], report_error: ErrorReporter, on_original: Callable[[Photo, File], None] | None = None
) -> Iterator[Item]:
    """Yield the items parsed from `paths`, report each parse failure, and finally print how many were skipped.

    `on_original` receives each photo together with its original image file.
    """
    skipped_counts: Counter[str] = Counter()
    for parse_result in read_paths(paths, on_original):
        for failure in parse_result.failures:
            report_error(failure)
        skipped_counts.update(parse_result.skipped_kinds)
        yield from parse_result.items
    if skipped_counts:
        summary = ", ".join(f"{count} {kind}" for kind, count in skipped_counts.items())
        print_message(f"Skipped, because they need no caption: {summary}")


def _build_entities(article: Article, analysis: Analysis) -> list[Entity]:
    """Convert the entities of `analysis` to record entities that point into `article` and are not pictured."""
    return [
        Entity(
            text=entity.name.text,
            type=entity.type,
            pictured=False,
            source=Source(article.guid, entity.name.field, entity.name.start, entity.name.end),
        )
        for entity in analysis.entities
    ]
