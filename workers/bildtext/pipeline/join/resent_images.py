"""Recognises an image file that the index already holds, with the same or with other metadata.

A photo without a guid is identified by its image. Release 0.2.0 derived the guid from the metadata as well. Such a
photo keeps that guid, here called an alias, because its records and editors' decisions are stored under it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from bildtext.pipeline.join import postings
from bildtext.pipeline.join.store import Store
from bildtext.pipeline.join.versions import ItemId, VersionSummary, build_ranking_summary, resolve_envelope
from bildtext.schema.items import Item, Package, Photo, Status
from bildtext.wire.newsml.generated_items import TIE_GUID_PREFIX, build_tie
from bildtext.wire.parsing.envelope import (
    GENERATED_GUID_PREFIX,
    add_content_hash,
    build_notices,
    remove_inherited_restrictions,
)

type SummariesByGuid = Mapping[str, Sequence[VersionSummary]]


def resolve_resent_images(items: Sequence[Item], store: Store) -> list[Item]:
    """Return `items` under the guids that `store` has for their images, each with the times of its first delivery.

    If `store` has one image under several guids, the result also withdraws all but one of them. Blocks on `store`,
    unless no item has a generated guid or comes from an image file alone.
    """
    return _restore_first_delivery_times(_apply_aliases(items, store), store)


def _apply_aliases(items: Sequence[Item], store: Store) -> list[Item]:
    """Return `items` with each generated photo guid replaced by the one in use, and the withdrawals of the others."""
    picture_guid_by_alias = {
        item.guid: picture_guid
        for item in items
        if isinstance(item, Photo) and not item.inside and (picture_guid := build_ranking_summary(item).picture_guid)
    }
    guids = sorted({*filter(None, map(_get_generated_photo_guid, items)), *picture_guid_by_alias.values()})
    if not guids:
        return list(items)
    aliases_by_guid = dict(zip(guids, postings.find_aliases(store, guids), strict=True))
    for alias, picture_guid in picture_guid_by_alias.items():
        aliases_by_guid[picture_guid].add(alias)
    groups = [{guid, *aliases} for guid, aliases in aliases_by_guid.items() if aliases]
    stored = _get_photo_summaries(store, set().union(*groups))
    replacements: dict[str, str] = {}
    withdrawals: list[Item] = []
    for group in groups:
        stored_guids = sorted(guid for guid in group if stored[guid])
        usable_guids = [guid for guid in stored_guids if resolve_envelope(stored[guid]).status is Status.USABLE]
        kept_guid = _select_guid(usable_guids or stored_guids or sorted(group & picture_guid_by_alias.keys()), store)
        replacements |= dict.fromkeys(group, kept_guid)
        for guid in set(usable_guids) - {kept_guid}:
            withdrawals += build_notices(Photo(guid=guid, version=2, status=Status.WITHHELD))
            withdrawals += [build_tie(kept_guid, summary.inside) for summary in stored[guid] if summary.inside]
    return [*(_replace_photo_guid(item, replacements) for item in items), *withdrawals]


def _select_guid(guids: Sequence[str], store: Store) -> str:
    """Return the one of `guids` with the latest editor's text, else with the latest decision, else the greatest."""
    ranks = [
        max(
            ((bool(decision.approval and decision.approval.own), decision.time.timestamp()) for decision in decisions),
            default=(False, 0.0),
        )
        for decisions in store.get_decisions(guids)
    ]
    return max(zip(ranks, guids, strict=True))[1]


def _get_generated_photo_guid(item: Item) -> str | None:
    """Return the guid of the photo that `item` is or, as a generated tie, links, if bildtext generated that guid."""
    guid = item.guid if isinstance(item, Photo) else ""
    if isinstance(item, Package) and item.guid.startswith(TIE_GUID_PREFIX) and len(item.ties) == 1:
        guid = item.ties[0][0]
    return guid if guid.startswith(GENERATED_GUID_PREFIX) else None


def _replace_photo_guid(item: Item, replacements: Mapping[str, str]) -> Item:
    """Return the photo or tie `item` with its photo guid looked up in `replacements`; any other item unchanged."""
    guid = _get_generated_photo_guid(item) or ""
    if replacements.get(guid, guid) == guid:
        return item
    if isinstance(item, Package):
        return build_tie(replacements[guid], item.ties[0][1])
    return add_content_hash(replace(item, guid=replacements[guid]))


def _restore_first_delivery_times(items: Sequence[Item], store: Store) -> list[Item]:
    """Return `items`, giving a redelivered image file the times of its first delivery.

    A new file whose `received` equals that of an earlier one is moved just behind it: Kafka counts in milliseconds.
    """
    known: defaultdict[str, dict[str, VersionSummary]] = defaultdict(dict)
    for guid, summaries in _get_photo_summaries(store, {item.guid for item in items if item.received}).items():
        known[guid] = {summary.version_id: summary for summary in summaries}

    def restore_times(item: Item) -> Item:
        if not isinstance(item, Photo) or not (received := item.received):
            return item
        summary = build_ranking_summary(remove_inherited_restrictions(item))
        used_times = {other.received for other in known[item.guid].values()}
        while received in used_times:
            received += timedelta(microseconds=1)
        first = known[item.guid].setdefault(summary.version_id, replace(summary, received=received))
        return replace(item, received=first.received, file_modified=first.file_modified)

    return list(map(restore_times, items))


def _get_photo_summaries(store: Store, guids: Iterable[str]) -> SummariesByGuid:
    item_ids = [ItemId("photo", guid) for guid in guids]
    return {item_id.guid: summaries for item_id, summaries in store.get_summaries(item_ids).items()} if item_ids else {}
