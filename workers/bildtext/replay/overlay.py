"""A replay's private index on top of the live one, which supplies distant links, withdrawals and decisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bildtext.pipeline.join.store import Posting, RangeQuery, Store
from bildtext.pipeline.join.versions import ItemId, ItemVersion, VersionSummary
from bildtext.schema.decisions import Decision


@dataclass(frozen=True, slots=True)
class OverlayStore:
    """A `Store` that reads both `private` and `live`, preferring `private`, and writes only to `private`."""

    private: Store
    live: Store

    def get_summaries(self, item_ids: Collection[ItemId]) -> dict[ItemId, list[VersionSummary]]:
        """Return each item's summaries from both stores, once per version id."""
        private, live = self.private.get_summaries(item_ids), self.live.get_summaries(item_ids)
        return {
            item_id: list({summary.version_id: summary for summary in (*live[item_id], *private[item_id])}.values())
            for item_id in item_ids
        }

    def get_versions(self, summaries: Sequence[VersionSummary]) -> list[ItemVersion | None]:
        """Return each version from `private`, else from `live`, else None."""
        private = self.private.get_versions(summaries)
        live = iter(
            self.live.get_versions(
                [summary for summary, version in zip(summaries, private, strict=True) if version is None]
            )
        )
        return [version or next(live) for version in private]

    def put_versions(self, entries: Sequence[tuple[VersionSummary, ItemVersion]], postings: Sequence[Posting]) -> None:
        """Write the versions and `postings` to `private`."""
        self.private.put_versions(entries, postings)

    def delete_versions(self, summaries: Sequence[VersionSummary], postings: Sequence[Posting]) -> None:
        """Delete the versions and `postings` from `private`; those in `live` stay visible."""
        self.private.delete_versions(summaries, postings)

    def query_postings(self, queries: Sequence[RangeQuery]) -> list[list[tuple[int, str]]]:
        """Run each query on both stores, merge the results in the query's order and apply its limit."""
        return [
            sorted({*private, *live}, reverse=query.end < query.start)[: query.limit]
            for query, private, live in zip(
                queries, self.private.query_postings(queries), self.live.query_postings(queries), strict=True
            )
        ]

    def get_model_outputs(self, keys: Sequence[str]) -> list[bytes | None]:
        """Return each cached output from `private`, else from `live`, else None."""
        return [
            private or live
            for private, live in zip(
                self.private.get_model_outputs(keys), self.live.get_model_outputs(keys), strict=True
            )
        ]

    def put_model_outputs(self, outputs: Mapping[str, bytes]) -> None:
        """Cache `outputs` in `private`."""
        self.private.put_model_outputs(outputs)

    def get_decisions(self, photo_guids: Sequence[str]) -> list[list[Decision]]:
        """Return each photo's decisions from both stores, unordered."""
        return [
            private + live
            for private, live in zip(
                self.private.get_decisions(photo_guids), self.live.get_decisions(photo_guids), strict=True
            )
        ]

    def put_decisions(self, decisions: Sequence[Decision], postings: Sequence[Posting]) -> None:
        """Write `decisions` and `postings` to `private`."""
        self.private.put_decisions(decisions, postings)
