"""Converts an item to the JSON object that `bildtext inspect` prints."""

from dataclasses import asdict, fields, is_dataclass
from datetime import date, datetime
from typing import Any

from bildtext.schema.items import Item
from bildtext.wire.parsing.envelope import get_envelope_fields

_DEFAULT_FIELDS: dict[str, Any] = {
    "language": None,
    "headline": "",
    "body": "",
    "caption": "",
    "persons": [],
    "links": [],
}
"""Fields that are printed for every kind of item, with their value for a kind that lacks them."""


def inspect_item(item: Item, now: datetime) -> dict[str, Any]:
    """Return the fields of `item` as JSON values; only its envelope fields if it is not public at `now`."""
    if not item.is_public(now):
        item = type(item)(**get_envelope_fields(item), content_hash=item.content_hash, notice_only=item.notice_only)
    values = {field.name: _to_json_value(getattr(item, field.name)) for field in fields(item) if field.repr}
    item_fields = {"guid": item.guid, "version": item.version, "kind": item.kind} | values
    return item_fields | {
        name: _to_json_value(value) for name, value in _DEFAULT_FIELDS.items() if name not in item_fields
    }


def _to_json_value(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, tuple | list):
        return [_to_json_value(element) for element in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
