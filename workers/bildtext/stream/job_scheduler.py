"""Turns newly indexed items into caption jobs: priority jobs, ordinary ones and deferred ones."""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from bildtext.matching.profiles import ArticleProfile
from bildtext.pipeline.join import postings
from bildtext.pipeline.join.versions import ItemId
from bildtext.stream.cluster import Cluster
from bildtext.stream.recovery import IndexEpoch

_MAX_IMMEDIATE_JOBS = frozendict(linked=8, similar=1)
"""By cause, the jobs that a photo gets at once during a burst of items. The rest share one deferred job."""


@dataclass(frozen=True, slots=True)
class KafkaJobScheduler:
    """The `JobScheduler` of one intake batch. Its methods raise `UnavailableError` if the index loses `epoch`."""

    cluster: Cluster
    index_epoch: IndexEpoch
    epoch: str
    trigger_timestamp: float
    """The arrival time of the batch's oldest message, from which latency is measured."""
    urgent_ids: Set[ItemId] = frozenset()

    def enqueue_affected_photos(self, item_ids: Set[ItemId], restricted_ids: Set[ItemId]) -> None:
        """Enqueue the items' linked photos, and the similar ones that have no explicit match."""
        index, leases = self.cluster.index, self.cluster.leases
        if restricted_ids:
            self._enqueue_restricted_photos(restricted_ids)
        if urgent_ids := self.urgent_ids & item_ids - restricted_ids:
            linked_guids, similar_guids = index.find_linked_and_similar_photos(urgent_ids)
            self._enqueue_priority_jobs(linked_guids)
            self._enqueue_priority_jobs(leases.filter_without_explicit_match(similar_guids))
        self._enqueue_photos(*index.find_linked_and_similar_photos(item_ids - restricted_ids - urgent_ids))
        # Superseded versions lead to their former photos, so they must stay unless these jobs came from a full index.
        self.index_epoch.check_epoch(self.epoch)

    def enqueue_former_candidates(self, removed_articles: Sequence[ArticleProfile]) -> None:
        """Enqueue the photos that retrieved one of the article versions that were just removed from the index."""
        explicit_guids, similar_guids = postings.find_candidate_photos(self.cluster.store, removed_articles)
        self._enqueue_photos(explicit_guids, similar_guids - explicit_guids)

    def _enqueue_restricted_photos(self, item_ids: Set[ItemId]) -> None:
        """Enqueue priority jobs for the photos whose records may have text of these items, and ordinary ones else."""
        linked_guids, similar_guids = self.cluster.index.find_linked_and_similar_photos(item_ids)
        self._enqueue_priority_jobs(linked_guids)
        # A job that read the index earlier may yet publish a similar article's text, or have done so meanwhile.
        exposed_guids = self.cluster.leases.filter_leased(similar_guids)
        article_guids = [item_id.guid for item_id in item_ids if item_id.kind == "article"]
        exposed_guids |= postings.find_dependent_photos(self.cluster.store, article_guids) - linked_guids
        self._enqueue_priority_jobs(exposed_guids)
        self._enqueue_photos(set(), similar_guids - exposed_guids)

    def _enqueue_priority_jobs(self, photo_guids: Collection[str]) -> None:
        self.cluster.jobs.enqueue_jobs(photo_guids, self.trigger_timestamp, is_priority=True)

    def _enqueue_photos(self, linked_guids: set[str], similar_guids: set[str]) -> None:
        """Enqueue the linked photos first, so that a correction does not wait for hundreds of similar ones."""
        self._enqueue_or_defer(linked_guids, "linked")
        self._enqueue_or_defer(self.cluster.leases.filter_without_explicit_match(similar_guids), "similar")

    def _enqueue_or_defer(self, photo_guids: set[str], cause: Literal["linked", "similar"]) -> None:
        """Send a job for each photo, but defer it for one that has had its share of jobs with `cause`."""
        deferred_jobs, settle_seconds = self.cluster.deferred_jobs, self.cluster.settings.settle_seconds
        counts = deferred_jobs.count_requests(photo_guids, cause, settle_seconds) if settle_seconds else {}
        deferred_guids = {guid for guid, count in counts.items() if count > _MAX_IMMEDIATE_JOBS[cause]}
        self.cluster.jobs.enqueue_jobs(photo_guids - deferred_guids, self.trigger_timestamp)
        deferred_jobs.defer_jobs(dict.fromkeys(deferred_guids, self.trigger_timestamp))
