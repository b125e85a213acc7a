"""Parses an item's expiry, and reports its date fields that cannot be parsed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from bildtext.schema.items import Photo
from bildtext.wire.parsing.text import drop_duplicates
from bildtext.wire.parsing.timestamps import is_unreadable_date, parse_date, parse_period_end

_NO_EXPIRY = re.compile(r"$|0000|9999")


def parse_expiry(fields: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Return `expires` and `unreadable_dates` as constructor keyword arguments, from (field name, text) pairs.

    The earliest time applies. An empty text and the years 0000 and 9999 mean that there is no expiry.
    """
    ends = [(name, parse_period_end(text)) for name, text in fields if not _NO_EXPIRY.match(text)]
    return {
        "expires": get_earliest_time(*(end for _, end in ends)),
        "unreadable_dates": drop_duplicates(name for name, end in ends if end is None),
    }


def add_date_taken(photo: Photo, field_name: str, text: str) -> Photo:
    """Return `photo` with the date in `text` as `taken` or, if it is unreadable, `field_name` in `unreadable_dates`."""
    if is_unreadable_date(text):
        return replace(photo, unreadable_dates=drop_duplicates([*photo.unreadable_dates, field_name]))
    return replace(photo, taken=parse_date(text))


def get_earliest_time(*times: datetime | None) -> datetime | None:
    """Return the earliest of `times`, ignoring None; None if there is no other value."""
    return min(filter(None, times), default=None)
