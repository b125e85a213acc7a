"""Splits digitalwires JSON into entries, and reads their fields with type checks."""

import json
import re
from typing import Any

lazy from pydantic_core import from_json

from bildtext.wire.parsing import limits
from bildtext.wire.parsing.errors import ErrorCode, ParseError, check_item_count, check_size
from bildtext.wire.parsing.text import clean_text, drop_duplicates

_MAX_PARTIAL_BYTES = limits.MEGABYTE
_MAX_DEPTH = 50
# Group 1 is kept: an escaped backslash, which may precede a literal "ud800", or an escaped surrogate pair.
_LONE_SURROGATE = re.compile(
    r"(\\\\|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))|\\u(?i:d[89a-f][0-9a-f]{2})|[\ud800-\udfff]"
)


def parse_entries(data: bytes, max_bytes: int = limits.MAX_JSON_BYTES) -> list[object]:
    """Parse the JSON `data`, which is one entry, a list or `{"entries": [...]}`, into a list of unvalidated entries.

    Lone surrogates are removed from all strings. Raises ParseError if `data` is malformed, longer than `max_bytes`,
    nested too deeply or has too many entries.
    """
    check_size(len(data), max_bytes, "the JSON")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        content = json.loads(_remove_lone_surrogates(text), strict=False)
        entries = _unwrap_entries(content)
        check_item_count(len(entries))
        _check_depth(content)
        return entries
    except json.JSONDecodeError as error:
        raise ParseError(
            ErrorCode.BAD_JSON, f"malformed JSON at line {error.lineno}: {error.msg.removesuffix(' at')}"
        ) from None
    except UnicodeDecodeError:
        raise ParseError(ErrorCode.BAD_JSON, "the JSON is not encoded in UTF-8") from None
    except RecursionError, ValueError:
        raise ParseError(
            ErrorCode.BAD_JSON, "the JSON is nested too deeply or holds a number with too many digits"
        ) from None


def serialize_entry(entry: object) -> bytes:
    """Return `entry` as compact UTF-8 JSON, without the receipt that wireQ adds to each delivery."""
    if isinstance(entry, dict):
        entry = {key: value for key, value in entry.items() if key != "_wireq_receipt"}
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode()


class JsonObject:
    """Typed access to the fields of a JSON object. A missing or null field gives an empty value.

    A field of the wrong type raises ParseError or, if `lenient`, is treated as missing.
    """

    def __init__(self, values: dict[str, Any], *, lenient: bool = False) -> None:
        self.values = values
        self._lenient = lenient

    def get_raw_text(self, key: str) -> str:
        """Return the string or number at `key` as a string, without cleaning it."""
        return str(self._get_typed_value(key, (str, int, float), "text"))

    def get_text(self, key: str) -> str:
        """Return the string or number at `key` as one cleaned line."""
        return clean_text(self.get_raw_text(key))

    def get_object(self, key: str) -> JsonObject:
        return JsonObject(self._get_typed_value(key, dict, "an object") or {}, lenient=self._lenient)

    def get_objects(self, key: str) -> list[JsonObject]:
        """Return the objects in the list at `key`. Elements of other types are skipped."""
        values = self._get_typed_value(key, list, "a list")
        return [JsonObject(value, lenient=self._lenient) for value in values if isinstance(value, dict)]

    def _get_typed_value(self, key: str, expected_types: type | tuple[type, ...], type_description: str) -> Any:
        value = self.values.get(key)
        if isinstance(value, expected_types):
            return value
        if value is None or self._lenient:
            return ""
        raise ParseError(ErrorCode.BAD_ITEM, f"the field {key} is not {type_description}")

    def get_public_objects(self, key: str) -> list[JsonObject]:
        """Return the objects in the list at `key` whose `is_publishable` is true or absent."""
        return [child for child in self.get_objects(key) if child.values.get("is_publishable") in (None, True, "true")]

    def get_categories(self, kind: str) -> list[JsonObject]:
        """Return the publishable categories of the type "dnltype:`kind`"."""
        return [
            category
            for category in self.get_public_objects("categories")
            if category.get_raw_text("type") == f"dnltype:{kind}"
        ]

    def get_category_names(self, *kinds: str) -> tuple[str, ...]:
        """Return the distinct names of the publishable categories of `kinds`."""
        return drop_duplicates(category.get_text("name") for kind in kinds for category in self.get_categories(kind))


def _remove_lone_surrogates(json_text: str) -> str:
    """Return `json_text` without unpaired surrogates, escaped or literal. JSON allows them, but UTF-8 does not."""
    return _LONE_SURROGATE.sub(r"\1", json_text)


def _check_depth(content: object) -> None:
    """Raise RecursionError if `content` is nested beyond _MAX_DEPTH: serialising it could overflow the stack."""
    level = [content]
    for _ in range(_MAX_DEPTH):
        containers = (
            node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list)
        )
        level = [*values for values in containers]
    if level:
        raise RecursionError


def _unwrap_entries(content: object) -> list[object]:
    if isinstance(content, dict) and isinstance(content.get("entries"), list):
        content = content["entries"]
    return content if isinstance(content, list) else [content]


def parse_partial_entries(data: bytes) -> list[object]:
    """Return the possibly incomplete entries in the first megabyte of truncated JSON `data`; [] if it is invalid."""
    text = data[:_MAX_PARTIAL_BYTES].decode("utf-8-sig", "ignore")
    try:
        return _unwrap_entries(from_json(_remove_lone_surrogates(text), allow_partial=True))
    except ValueError:
        return []
