"""The rules that keep withdrawn, embargoed and otherwise non-public text out of records.

Each rule is a pure function of version summaries. An "envelope" is the result of `resolve_envelope`: an item's newest
summary with the status and embargo that apply to the item. `plan.py` combines the rules.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from bildtext.pipeline.join.versions import VersionSummary, resolve_envelope, select_content_version
from bildtext.schema.items import UNTIL_FURTHER_NOTICE, Status

type Restriction = Literal["canceled", "withheld", "expired", "embargo"]


def find_public_articles(article_envelopes: Mapping[str, VersionSummary], now: datetime) -> set[str]:
    """Return the guids of the articles that are not withdrawn, expired or embargoed at `now`."""
    return {guid for guid, envelope in article_envelopes.items() if envelope.is_public(now)}


def find_packaged_articles(photo_guid: str, package_envelopes: Iterable[VersionSummary], now: datetime) -> set[str]:
    """Return the guids of the articles that a package links to the photo, ignoring packages non-public at `now`."""
    return {
        article_guid
        for package in package_envelopes
        if package.is_public(now)
        for linked_photo_guid, article_guid in package.ties
        if linked_photo_guid == photo_guid
    }


def find_parent_articles(
    photo_guid: str, articles: Mapping[str, Sequence[VersionSummary]], packaged_guids: Collection[str]
) -> set[str]:
    """Return the guids of those `articles` that still carry the photo: by a link in their content, or by a package."""
    return {
        guid
        for guid, versions in articles.items()
        if guid in packaged_guids
        or ((profile := select_content_version(versions).article) and photo_guid in profile.links)
    }


def select_valid_versions(
    photo_versions: Sequence[VersionSummary], parent_envelopes: Mapping[str, VersionSummary]
) -> list[VersionSummary]:
    """Return the photo's standalone versions, and the embedded ones whose article's restrictions are known.

    An embedded version is valid only while its article still carries the photo, that is, is in `parent_envelopes`,
    and only once the index has the article version that embedded it: a photo may arrive before that version's embargo.
    """
    return [
        version
        for version in photo_versions
        if version.inside is None
        or (version.inside in parent_envelopes and version.inside_version <= parent_envelopes[version.inside].version)
    ]


def select_visible_versions(
    valid_versions: Sequence[VersionSummary], article_guids: Collection[str]
) -> list[VersionSummary]:
    """Return the photo's standalone versions, and those embedded in one of `article_guids`.

    An embedded version is as secret as its article. A record may therefore use only the versions from public articles
    and from its own article, whose restrictions it inherits.
    """
    return [version for version in valid_versions if version.inside is None or version.inside in article_guids]


def resolve_photo_envelope(
    record_versions: Sequence[VersionSummary], photo_versions: Iterable[VersionSummary]
) -> VersionSummary:
    """Return the envelope of `record_versions`, taking into account every withdrawal among all `photo_versions`.

    A withdrawal applies even if it was embedded in an article that is non-public or no longer carries the photo.
    """
    withdrawals = [version for version in photo_versions if version.status is not Status.USABLE]
    return resolve_envelope([*record_versions, *withdrawals])


def find_restriction(envelopes: Sequence[VersionSummary], now: datetime) -> Restriction | None:
    """Return the strictest restriction on any of `envelopes` at `now`, or None if all are public.

    The order, strictest first, is "canceled", "withheld", "expired", "embargo".
    """
    if any(envelope.status is Status.CANCELED for envelope in envelopes):
        return "canceled"
    if any(envelope.status is Status.WITHHELD for envelope in envelopes):
        return "withheld"
    if any(envelope.is_expired(now) for envelope in envelopes):
        return "expired"
    return "embargo" if any(envelope.is_embargoed(now) for envelope in envelopes) else None


def find_next_transition(summaries: Iterable[VersionSummary], now: datetime) -> datetime | None:
    """Return the earliest embargo end or expiry after `now`, or None. An embargo until further notice has no end."""
    times = (time for summary in summaries for time in (summary.embargo, summary.expires))
    return min((time for time in times if time and now < time < UNTIL_FURTHER_NOTICE), default=None)
