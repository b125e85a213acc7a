"""Runs ExifTool, which changes the tags that it is given and copies the rest of a file, pixels included."""

import json
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bildtext.downloads import find_program
from bildtext.wire.images.metadata import BILDTEXT_XMP_NAMESPACE

_MIN_VERSION = (12, 40)
"""The first version that writes IPTC's alt text."""
# Agencies send IIM that is too long or out of order. Without -m, ExifTool truncates or skips it.
_OPTIONS = ("-m", "-escapeHTML", "-overwrite_original")
_READ_OPTIONS = ("-config", "", "-json", "-G1", "-struct", "-a", "-u", "-ee", "-m", "--System:all", "--Composite:all")
_CONFIG = f"""
%Image::ExifTool::UserDefined = ('Image::ExifTool::XMP::Main' => {{
    bildtext => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::bildtext' }} }} }});
%Image::ExifTool::UserDefined::bildtext = (
    GROUPS => {{ 0 => 'XMP', 1 => 'XMP-bildtext', 2 => 'Image' }},
    NAMESPACE => {{ bildtext => '{BILDTEXT_XMP_NAMESPACE}' }},
    WRITABLE => 'string',
    map {{ $_ => {{}} }} qw(record captionStatus captionReasons writtenCaption agencyCaption model));
1;
"""


@cache
def find_command() -> list[str | Path]:
    """Return the arguments that start ExifTool: the one on PATH if it is recent enough, else conda-forge's.

    Blocks during the first download, and raises `BildtextError` if that fails.
    """
    path = find_program("exiftool", "exiftool", "13", min_version=_MIN_VERSION, version_flag="-ver")
    if (system_path := shutil.which("exiftool")) and path == Path(system_path):
        return [path]
    return [path.with_name("perl"), path]  # conda-forge's script needs the Perl of its own environment


def format_assignment(tag: str, value: str) -> str:
    """Return the ExifTool argument that sets `tag` to `value`.

    Every character except ASCII letters and digits becomes an HTML entity, so that no value can end its line in the
    argument file or be parsed as an option.
    """
    return f"-{tag}=" + re.sub("[^A-Za-z0-9]", lambda match: f"&#{ord(match[0])};", value)


def read_tags(directory: Path, options_by_file: Mapping[str, tuple[str, ...]]) -> dict[str, dict[str, Any]]:
    """Return the tags of files in `directory` by "group:name", including unknown tags and those of embedded images.

    Blocks on one ExifTool process for each distinct tuple of options. An unreadable file is missing from the result.
    """
    tags_by_file = {}
    for options in set(options_by_file.values()):
        names = [name for name in options_by_file if options_by_file[name] == options]
        process = subprocess.run(
            [*find_command(), *_READ_OPTIONS, *options, *names], cwd=directory, capture_output=True, check=False
        )
        # Numbers stay strings, so that a keyword such as "1.10" is written back unchanged.
        for tags in json.loads(process.stdout.decode(errors="replace") or "[]", parse_int=str, parse_float=str):
            tags_by_file[tags.pop("SourceFile")] = tags
    return tags_by_file


def rewrite_tags(directory: Path, arguments_by_file: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Modify files in `directory` in place with one ExifTool process. Return an error message per failed file name.

    Blocks until ExifTool exits. The file names are not escaped, so they must be plain words.
    """
    (directory / "exiftool.config").write_text(_CONFIG)
    lines = [
        line
        for name, arguments in arguments_by_file.items()
        for line in (*_OPTIONS, *arguments, name, "-echo4", f"={name} ${{status}}", "-execute")
    ]
    process = subprocess.run(
        [*find_command(), "-config", "exiftool.config", "-@", "-"],
        input="\n".join(lines[:-1]).encode(),
        cwd=directory,
        capture_output=True,
        check=False,
    )
    failures = dict.fromkeys(arguments_by_file, f"ExifTool exited with status {process.returncode}")
    for line in process.stderr.decode(errors="replace").splitlines():
        message, _, name = line.rpartition(" - ")
        if line.startswith("=") and line.endswith(" 0"):
            failures.pop(line[1:-2], None)
        elif name in failures and message.startswith("Error: "):
            failures[name] = f"ExifTool says: {message.removeprefix('Error: ')}"
    return failures
