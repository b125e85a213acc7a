"""The field values that the NewsML-G2, ninjs and JPEG outputs share."""

import hashlib
from datetime import UTC, datetime, timedelta

from bildtext.schema.items import Status
from bildtext.schema.record import Record
from bildtext.wire.parsing.envelope import RECORD_GUID_PREFIX
from bildtext.wire.parsing.text import clean_text

_EPOCH = datetime.fromtimestamp(0, UTC)


def compute_item_guid(record: Record) -> str:
    """Return the guid of the record's NewsML-G2 and ninjs item, which depends only on the record's key."""
    return RECORD_GUID_PREFIX + hashlib.sha256(record.key.encode()).hexdigest()[:32]


def compute_item_version(now: datetime) -> int:
    """Return the version of an item that is built at `now`: the Unix time in microseconds.

    Receivers take an update only with a higher version. The sources' versions miss editors' decisions and the end of an
    embargo, and a counter would be lost with Redis and unknown to a replay or to `bildtext caption`.
    """
    return (now - _EPOCH) // timedelta(microseconds=1)


def has_text(record: Record) -> bool:
    """Return True if the record's text may be output, that is, its status is "ready" or "review"."""
    return record.status in ("ready", "review")


def get_pub_status(record: Record) -> Status:
    """Return the record's IPTC publishing status.

    Only a "ready" record is usable. Canceled is final, so any other record that may become "ready" is withheld.
    """
    if record.status == "ready":
        return Status.USABLE
    return Status.CANCELED if "canceled" in record.reasons else Status.WITHHELD


def get_descriptions(record: Record) -> dict[str, str]:
    """Return the record's non-empty texts by role, or nothing if it is held or withdrawn.

    A caption that needs review has the role "caption-for-review", because systems publish the role "caption".
    """
    texts = {
        "caption" if record.status == "ready" else "caption-for-review": record.caption,
        "wire-caption": record.wire_caption,
        "alt-text": record.alt_text,
        "draft": record.draft,
        "scene": record.scene,
    }
    return {role: clean_text(text) for role, text in texts.items() if text and has_text(record)}


def format_decision_note(record: Record) -> str:
    """Return a note that names the editor, time and action of the record's review, or "" without one."""
    review = record.review
    return clean_text(f"Decided by {review.editor} at {review.time.isoformat()}: {review.action}") if review else ""


def format_review_note(record: Record) -> str:
    """Return a note that lists the reasons to check the caption if the status is "review", else ""."""
    return clean_text(f"Check the caption before use: {', '.join(record.reasons)}") if record.status == "review" else ""
