"""The items that all wire formats are parsed into. Items hold public text only.

Field names are serialised to Kafka and enter the content hash, so they cannot be renamed.
"""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Literal

UNTIL_FURTHER_NOTICE = datetime(9999, 1, 1, tzinfo=UTC)
"""The embargo end of an item whose embargo has no readable end. Only a later version of the item lifts it."""


class Status(StrEnum):
    """An item's publication status (NewsML-G2 `pubStatus`), ordered from least to most restrictive."""

    USABLE = "usable"
    WITHHELD = "withheld"
    CANCELED = "canceled"


def get_strictest_status(*statuses: Status) -> Status:
    """Return the most restrictive of `statuses`: canceled before withheld before usable."""
    return max(statuses, key=list(Status).index)


@dataclass(frozen=True, slots=True)
class Topic:
    """An IPTC Media Topic, identified by a `qcode` such as "medtop:04000000"."""

    qcode: str
    name: str = ""
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Place:
    """Where a photo was taken. `area` is the state or province; unknown parts are empty."""

    city: str = ""
    area: str = ""
    country: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Envelope:
    """The fields that identify one version of an item and decide whether it may be published."""

    guid: str
    version: int = 1
    version_created: datetime | None = None
    status: Status = Status.USABLE
    embargo: datetime | None = None
    expires: datetime | None = None
    """The time from which the item must no longer be used."""
    unreadable_dates: tuple[str, ...] = ()
    """The source's names of the date fields that are set but could not be parsed, such as "content_created"."""
    content_hash: str = ""
    """A hash of the parsed fields and the image, independent of the file's encoding and packaging."""
    notice_only: bool = False
    """True if the item's content was rejected, so that only its withdrawal, embargo or expiry applies."""
    # An image file has no version number, so these three times order the files of one photo. They are not hashed.
    metadata_modified: datetime | None = field(default=None, repr=False)
    """The latest modification time that the image file's embedded metadata states."""
    file_modified: datetime | None = field(default=None, repr=False, compare=False)
    """The modification time on disk of the image file, or of the zip that contained it."""
    received: datetime | None = field(default=None, repr=False, compare=False)
    """The time at which the image file was first received. None unless the item was built from an image file alone."""

    def is_embargoed(self, now: datetime) -> bool:
        """Return True if the item has an embargo that ends after `now`."""
        return self.embargo is not None and now < self.embargo

    def is_expired(self, now: datetime) -> bool:
        """Return True if the item has an expiry at or before `now`."""
        return self.expires is not None and self.expires <= now

    def is_public(self, now: datetime) -> bool:
        """Return True if the item may be published at `now`: it is usable, not embargoed and not expired."""
        return self.status is Status.USABLE and not self.is_embargoed(now) and not self.is_expired(now)


@dataclass(frozen=True, slots=True, kw_only=True)
class NewsItem(Envelope):
    """The content metadata that articles and photos share."""

    language: str | None = None
    """The primary subtag, such as "de"; None where the item states none."""
    headline: str = ""
    persons: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    topics: tuple[Topic, ...] = ()
    """The IPTC Media Topics that the agency assigned."""
    desk: str = ""
    """The agency's category code, such as dpa's "pl" or "sp"."""
    credit: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Article(NewsItem):
    """A text item."""

    kind: Literal["article"] = "article"
    teaser: str = ""
    dateline: str = ""
    body: str = ""
    """Paragraphs, separated by a blank line."""
    links: tuple[str, ...] = ()
    """Guids of the photos that the article links or embeds."""
    picture_titles: tuple[str, ...] = ()
    """The photo headlines listed in the article's editorial note."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Photo(NewsItem):
    """A picture item: the agency's metadata and, if its image file was found, the working rendition."""

    kind: Literal["photo"] = "photo"
    caption: str = ""
    long_caption: str = ""
    place: Place = Place()
    taken: date | None = None
    """The local date on which the photo was taken."""
    restrictions: tuple[str, ...] = ()
    creator: str = ""
    copyright: str = ""
    urgency: str = field(default="", repr=False)
    """The urgency in the image file's metadata, from "1" (most urgent) to "8". It is not hashed."""
    inside: str | None = None
    """The guid of the article that this version was embedded in; None if it arrived as a standalone item."""
    inside_version: int = 0
    """The version of the `inside` article."""
    own_status: Status = Status.USABLE
    """For a photo with `inside`: its status before it inherited the article's."""
    own_embargo: datetime | None = None
    """For a photo with `inside`: its embargo before it inherited the article's."""
    own_expires: datetime | None = None
    """For a photo with `inside`: its expiry before it inherited the article's."""
    picture_hash: str | None = None
    """The hash of `rendition`; None if the item arrived without an image."""
    rendition: bytes | None = field(default=None, repr=False, compare=False)
    """The working rendition, a small upright sRGB JPEG. Dropped once the image encoder has run."""
    newsml: str = field(default="", repr=False)
    """The agency's newsItem without its non-public elements; empty if the item arrived in another format."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Package(Envelope):
    """An item that links photos to articles: a packageItem, or a tie generated for a zip with one article."""

    kind: Literal["package"] = "package"
    ties: tuple[tuple[str, str], ...] = ()
    """Pairs of photo guid and article guid."""


Item = Article | Photo | Package
