"""Parses the date and time formats that agencies use, and holds the German month and weekday names."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from bildtext.language.caption_rules import get_month_names, get_weekday_names

GERMAN_TIMEZONE = ZoneInfo("Europe/Berlin")
GERMAN_MONTHS = get_month_names("de")
"""From "Januar" to "Dezember"."""
GERMAN_WEEKDAYS = get_weekday_names("de")
"""From "Montag" to "Sonntag"."""

_DATE = re.compile(r"(?P<year>\d{4})[-:/]?(?P<month>\d\d)[-:/]?(?P<day>\d\d)")
_GERMAN_DATE = re.compile(r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})")
_TRUNCATED_DATE = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2]))?|\d{4}[-:]?\d\d[-:]?00(?:[T ].*)?")
_DATE_WITH_OFFSET = re.compile(r"(\d{4}-\d\d-\d\d)(Z|[+-]\d\d:\d\d)")
_VALID_YEARS = range(1000, 9999)  # leaves room for arithmetic on either side


def parse_timestamp(text: str) -> datetime | None:
    """Parse ISO 8601 `text` into an aware datetime, or return None. Without an offset, German time is assumed."""
    if match := _DATE_WITH_OFFSET.fullmatch(text):  # fromisoformat would read the offset as a time of day
        text = f"{match[1]}T00:00{match[2]}"
    try:
        timestamp = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    # XML cannot express an offset with seconds.
    if timestamp.year not in _VALID_YEARS or (timestamp.tzinfo and timestamp.strftime("%z")[5:]):
        return None
    return timestamp if timestamp.tzinfo else add_utc_offset(timestamp, GERMAN_TIMEZONE)


def parse_period_end(text: str) -> datetime | None:
    """Parse ISO 8601 `text` as the end of a period, or return None. A date without a time includes that whole day."""
    end = parse_timestamp(text)
    if end is None or re.search(r"[Tt ]\d", text):
        return end
    if _DATE_WITH_OFFSET.fullmatch(text):
        return end + timedelta(days=1)
    # The day on which the clocks change has 23 or 25 hours.
    return add_utc_offset(end.replace(tzinfo=None) + timedelta(days=1), GERMAN_TIMEZONE)


def add_utc_offset(local_time: datetime, zone: tzinfo) -> datetime:
    """Return the naive `local_time` with the fixed UTC offset that `zone` has at that time.

    An hour that a clock change repeats or skips resolves to the later instant, so that no embargo ends early.
    """
    latest_time = max((local_time.replace(tzinfo=zone, fold=fold) for fold in (0, 1)), key=datetime.timestamp)
    offset = latest_time.strftime("%z")[:5]
    return local_time.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo or UTC)


def parse_date(text: str) -> date | None:
    """Return the local date that `text` starts with, in ISO 8601, IIM, Exif or DD.MM.YYYY format; otherwise None."""
    match = _GERMAN_DATE.match(text) or _DATE.match(text)
    if not match or int(match["year"]) not in _VALID_YEARS:
        return None
    try:
        return date(int(match["year"]), int(match["month"]), int(match["day"]))
    except ValueError:
        return None


def is_unreadable_date(text: str) -> bool:
    """Return True if `text` is set and is neither a date nor, as IPTC permits, only a year or a month."""
    return bool(text) and parse_date(text) is None and not _TRUNCATED_DATE.fullmatch(text)
