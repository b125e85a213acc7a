"""Prints records on stdout in each output format."""

import json
import sys
import textwrap
from collections.abc import Iterable
from enum import StrEnum
from shutil import get_terminal_size
from typing import Annotated

import typer

lazy from bildtext.output.newsml import build_news_message
lazy from bildtext.output.ninjs import build_ninjs_item
lazy from bildtext.schema.record import Record


class OutputFormat(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    JSONL = "jsonl"
    NEWSML = "newsml"
    NINJS = "ninjs"


FormatOption = Annotated[
    OutputFormat, typer.Option("--format", help="newsml is one newsMessage; ninjs is one item per line.")
]


def print_records(records: Iterable[Record], output_format: OutputFormat) -> None:
    """Print and flush each record as a JSON line, a ninjs line or text. Use `print_newsml` for NewsML-G2."""
    for record in records:
        if output_format is OutputFormat.JSONL:
            print(record.to_json().decode(), flush=True)
        elif output_format is OutputFormat.NINJS:
            print(json.dumps(build_ninjs_item(record), ensure_ascii=False), flush=True)
        else:
            print(format_record(record), flush=True)


def print_newsml(items: Iterable[bytes], *, separate_documents: bool = False) -> None:
    """Print serialized newsItems as one newsMessage, after reading all of `items`.

    With `separate_documents`, each item is printed as its own document as soon as it arrives.
    """
    for document in items if separate_documents else [build_news_message(items)]:
        sys.stdout.buffer.write(document + b"\n")
        sys.stdout.buffer.flush()


def format_record(record: Record) -> str:
    """Return a record's status line and its non-empty fields as text, wrapped if stdout is a terminal."""
    article = record.article
    rows = {
        "article": article and f"{article.guid}, version {article.version}, by {article.match}",
        "caption": record.wire_caption,
        "draft": record.draft,
        "alt text": record.alt_text,
        "terms": "; ".join(record.restrictions),
        "perhaps": ", ".join(f"{suggestion.person} ({suggestion.confidence:.0%})" for suggestion in record.suggestions),
    }
    width = min(get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    reasons = f" ({', '.join(record.reasons)})" if record.reasons else ""
    lines = [f"{record.photo.guid}, version {record.photo.version}: {record.status}{reasons}"]
    lines += [
        textwrap.fill(text, width, initial_indent=f"  {label:<9}", subsequent_indent=" " * 11, break_on_hyphens=False)
        for label, text in rows.items()
        if text
    ]
    return "\n".join([*lines, ""])
