"""The join index.

A writer adds its versions, enqueues a job for each photo that they affect, and only then removes the versions that
they supersede. Two writers therefore cannot miss each other, and a writer that crashes finds the old versions again
when it restarts.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bildtext.matching.profiles import ArticleProfile
from bildtext.pipeline.join import postings
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.store import Posting, Store
from bildtext.pipeline.join.versions import (
    ItemId,
    ItemVersion,
    VersionSummary,
    build_headline_stub,
    build_summary,
    find_superseded,
)
from bildtext.schema.decisions import Decision
from bildtext.schema.items import Article


@dataclass(frozen=True, slots=True)
class JoinCandidates:
    """The stored versions of a photo and of every item that may affect its records, non-public ones included."""

    photo: Sequence[VersionSummary]
    """Empty if the index does not contain the photo."""
    articles: Mapping[str, Sequence[VersionSummary]]
    """By article guid."""
    packages: Sequence[Sequence[VersionSummary]]
    decision_state: DecisionState


class JoinIndex:
    """Finds the photos that an item affects, and the articles that a photo may match. All calls block on `store`."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def add_versions(self, versions: Sequence[ItemVersion]) -> list[Posting]:
        """Store `versions` with their summaries and postings, and return the postings."""
        entries = [(build_summary(version), version) for version in versions]
        new_postings = [posting for summary, _ in entries for posting in postings.build_postings(summary)]
        self.store.put_versions(entries, new_postings)
        return new_postings

    def add_decisions(self, decisions: Sequence[Decision]) -> None:
        """Store `decisions`, and make each photo depend on the articles that its decisions name."""
        pairs = [
            (decision.photo, article_guid)
            for decision in decisions
            for article_guid in (decision.article, decision.target)
            if article_guid
        ]
        self.store.put_decisions(decisions, [postings.build_dependency_posting(*pair) for pair in pairs])

    def find_affected_photos(self, item_ids: Collection[ItemId]) -> set[str]:
        """Return the guids of the photos whose records may depend on any stored version of the items."""
        return set().union(*self.find_linked_and_similar_photos(item_ids))

    def find_linked_and_similar_photos(self, item_ids: Collection[ItemId]) -> tuple[set[str], set[str]]:
        """Return the guids of the photos that the items affect, as two disjoint sets.

        The first has the photos among the items, and those joined to one by an explicit key, a package or a dependency
        posting. The second has those, often hundreds, that share only a word key: their records can change only while
        they have no explicit match.
        """
        summaries = [*item_summaries for item_summaries in self.store.get_summaries(item_ids).values()]
        linked = {item_id.guid for item_id in item_ids if item_id.kind == "photo"}
        linked |= {photo_guid for summary in summaries for photo_guid, _ in summary.ties}
        linked |= postings.find_dependent_photos(
            self.store, {item_id.guid for item_id in item_ids if item_id.kind == "article"}
        )
        explicit, similar = postings.find_candidate_photos(
            self.store, [summary.article for summary in summaries if summary.article]
        )
        return linked | explicit, similar - linked - explicit

    def remove_superseded_versions(self, item_ids: Collection[ItemId]) -> list[ArticleProfile]:
        """Delete the items' superseded versions, replacing those of articles by headline stubs.

        Return the profiles of the replaced article versions, other than notices. Dependency postings stay.
        """
        superseded = [
            summary
            for summaries in self.store.get_summaries(item_ids).values()
            for summary in find_superseded(summaries)
            if not summary.husk
        ]
        if not superseded:
            return []
        articles = [summary for summary in superseded if summary.kind == "article"]
        stubs = [
            build_headline_stub(version.item)
            for version in self.store.get_versions(articles)
            if version and isinstance(version.item, Article)
        ]
        kept_postings = set(self.add_versions(stubs))
        kept_postings |= {postings.build_dependency_posting(*pair) for summary in superseded for pair in summary.ties}
        self.store.delete_versions(
            [summary for summary in superseded if summary.kind != "article"],
            [
                posting
                for summary in superseded
                for posting in postings.build_postings(summary)
                if posting not in kept_postings
            ],
        )
        return [summary.article for summary in articles if summary.article and not summary.notice_only]

    def find_candidates(
        self, photo_guids: Sequence[str], published_articles: Mapping[str, Collection[str]]
    ) -> list[JoinCandidates]:
        """Return each photo's versions, candidate articles, packages and decision state.

        `published_articles` maps a photo's guid to the articles with which it already has a record. These stay
        candidates after their postings expire.
        """
        package_guids = postings.find_packages(self.store, photo_guids)
        summaries = self.store.get_summaries(
            {ItemId("photo", guid) for guid in photo_guids}
            | {ItemId("package", guid) for guids in package_guids for guid in guids}
        )
        decision_states = dict(
            zip(photo_guids, map(DecisionState.from_decisions, self.store.get_decisions(photo_guids)), strict=True)
        )
        article_guids = {guid: decision_states[guid].pinned_articles for guid in photo_guids}
        profiles = [
            (guid, summary.photo)
            for guid in photo_guids
            for summary in summaries[ItemId("photo", guid)]
            if summary.photo
        ]
        retrieved_guids = postings.find_candidate_articles(self.store, [profile for _, profile in profiles])
        for (guid, _), candidate_guids in zip(profiles, retrieved_guids, strict=True):
            article_guids[guid].update(candidate_guids)
        for guid, guids in zip(photo_guids, package_guids, strict=True):
            pairs = [*summary.ties for package in guids for summary in summaries[ItemId("package", package)]]
            article_guids[guid] |= {article_guid for photo_guid, article_guid in pairs if photo_guid == guid}
        guids_to_load = {*guids for guids in (*article_guids.values(), *published_articles.values())}
        summaries |= self.store.get_summaries({ItemId("article", guid) for guid in guids_to_load})
        for guid in photo_guids:
            article_guids[guid] |= {
                article_guid
                for article_guid in set(published_articles.get(guid, ())) - article_guids[guid]
                if any(
                    postings.has_expired_postings(self.store, summary)
                    for summary in summaries[ItemId("article", article_guid)]
                )
            }
        return [
            JoinCandidates(
                summaries[ItemId("photo", guid)],
                {
                    article_guid: stored
                    for article_guid in sorted(article_guids[guid])
                    if (stored := summaries[ItemId("article", article_guid)])
                },
                [stored for package in sorted(guids) if (stored := summaries[ItemId("package", package)])],
                decision_states[guid],
            )
            for guid, guids in zip(photo_guids, package_guids, strict=True)
        ]
