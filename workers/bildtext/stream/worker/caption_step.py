"""The caption agent's step, which can be restarted at any point with the same result."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from threading import Condition, Lock
from time import time

from bildtext.models.interface import Captioner
from bildtext.monitoring import metrics
from bildtext.pipeline.captioning import CaptionOptions, PhotoResults, caption_photos
from bildtext.pipeline.join.index import JoinCandidates
from bildtext.pipeline.plan import Pairing
from bildtext.pipeline.record_cache import RecordCache
from bildtext.pipeline.restrictions import CacheOnlyCaptioner, has_hidden_newer_version, is_rejected
from bildtext.stream.clients import Message, Producer
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import MessageFailures
from bildtext.stream.publisher import Publisher
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.jobs import Job
from bildtext.stream.redis.leases import Lease
from bildtext.stream.redis.published_records import PublishedEntries, get_published_articles
from bildtext.stream.redis.rate_counters import RateCounters
from bildtext.stream.retraction.retractor import Retractor
from bildtext.stream.rollback import Rollback
from bildtext.stream.worker import event_log

type JobsByPhoto = Mapping[str, Job]


class CaptionStep:
    """The `Step` for caption jobs: rebuilds each photo's records from the index and publishes those that changed.

    Thread-safe. Two calls of `process_batch` for one photo run in turn; `publish_restrictions` preempts them.
    """

    def __init__(self, cluster: Cluster, index_epoch: IndexEpoch, captioner: Captioner) -> None:
        self._cluster = cluster
        self._index_epoch = index_epoch
        self._captioner = captioner
        self._options = CaptionOptions.from_settings(cluster.settings)
        self._publisher = Publisher(cluster.published_records, cluster.topics.captions, cluster.topics.newsml)
        self._rate_counters = RateCounters(cluster.redis, cluster.prefix)
        self._record_cache = RecordCache()
        self._producers: dict[int, Producer] = {}
        self._locked_guids: set[str] = set()
        self._guids_unlocked = Condition()
        self._publish_lock = Lock()
        """Guards the producers and `_is_preempted`. It is never held during a call to a model."""
        self._is_preempted: dict[str, bool] = {}
        """For each photo being captioned, whether `publish_restrictions` has acquired its lease since."""

    def process_batch(self, messages: Sequence[Message], epoch: str, *, failed: bool = False) -> MessageFailures:
        """Block until the changed records of the jobs' photos are published or deferred, and return no failures.

        Jobs that an earlier run already covered are skipped. With `failed`, the records are held instead of captioned.
        """
        Rollback(self._cluster).check_hold()
        jobs = [job for job in map(Job.from_message, messages) if not job.starts_deferral]
        with self._lock_photos({job.photo_guid for job in jobs}):
            while outstanding_jobs := self._filter_outstanding(jobs):
                preempted_guids = self._run_jobs(outstanding_jobs, epoch, failed=failed)
                jobs = [job for job in jobs if job.photo_guid in preempted_guids]
        return {}

    def publish_restrictions(self, messages: Sequence[Message], epoch: str) -> None:
        """Take all withdrawn, embargoed and rejected text out of the records of the jobs' photos, without a model.

        Blocks on Kafka and Redis only. The photos' other records are left as they are, and the jobs stay outstanding.
        """
        with self._publish_lock:
            if not (jobs := self._filter_outstanding(list(map(Job.from_message, messages)))):
                return
            lease, published = self._acquire_photos(jobs)
            self._is_preempted |= dict.fromkeys(jobs.keys() & self._is_preempted.keys(), True)
            now = datetime.now(UTC)

            def may_have_restricted_text(candidates: JoinCandidates, pairing: Pairing) -> bool:
                return _may_be_published(pairing, published) and (
                    is_rejected(candidates, pairing) or has_hidden_newer_version(candidates, pairing, now)
                )

            photos = caption_photos(
                list(jobs),
                self._cluster.index,
                CacheOnlyCaptioner(),
                self._options,
                now,
                get_published_articles(published),
                should_compose=may_have_restricted_text,
            )
            self._publish_photos(photos, jobs, published, lease, epoch)

    def apply_withdrawals_and_embargoes(self, message: Message, epoch: str) -> None:
        """Publish the records of the job's photo without text, so that no outdated caption stays published."""
        self.process_batch([message], epoch, failed=True)

    def process_dry_run(self, message: Message) -> None:
        """Caption the job's photo and discard the records."""
        photo_guids = [Job.from_message(message).photo_guid]
        caption_photos(photo_guids, self._cluster.index, self._captioner, self._options, datetime.now(UTC))

    def close(self) -> None:
        """Close the transactional producers of all partitions."""
        for producer in self._producers.values():
            producer.close()

    @contextmanager
    def _lock_photos(self, photo_guids: set[str]) -> Iterator[None]:
        """Block until no other thread is captioning one of `photo_guids`, and lock them while the context is open."""
        with self._guids_unlocked:
            self._guids_unlocked.wait_for(lambda: self._locked_guids.isdisjoint(photo_guids))
            self._locked_guids |= photo_guids
        try:
            yield
        finally:
            with self._publish_lock:
                for guid in photo_guids:
                    self._is_preempted.pop(guid, None)
            with self._guids_unlocked:
                self._locked_guids -= photo_guids
                self._guids_unlocked.notify_all()

    def _filter_outstanding(self, jobs: Sequence[Job]) -> JobsByPhoto:
        """Return the first of `jobs` for each photo whose last job no completed run has covered."""
        first_jobs = {job.photo_guid: job for job in reversed(jobs)}
        last_numbers = {
            job.photo_guid: job.sequence_number for job in sorted(jobs, key=lambda job: job.sequence_number)
        }
        return {guid: first_jobs[guid] for guid in self._cluster.leases.filter_outstanding(last_numbers)}

    def _acquire_photos(self, jobs: JobsByPhoto) -> tuple[Lease, PublishedEntries]:
        """Return a lease on the photos of `jobs`, and their published entries. The caller holds `_publish_lock`."""
        # The order matters: fence the partition's earlier owners, then acquire the lease, then read the index.
        for partition in {job.partition for job in jobs.values()}:
            self._producers.setdefault(partition, self._cluster.create_transactional_producer(partition)).connect()
        return self._cluster.leases.acquire_lease(jobs), self._cluster.published_records.get_entries(list(jobs))

    def _run_jobs(self, jobs: JobsByPhoto, epoch: str, *, failed: bool) -> set[str]:
        """Caption and publish the photos of `jobs`, and return the guids of those that were preempted instead."""
        cluster = self._cluster
        with self._publish_lock:
            lease, published = self._acquire_photos(jobs)
            self._is_preempted |= dict.fromkeys(jobs, False)
        # Read before the index, which then has every article for which a settled photo has waited.
        settled_guids = cluster.deferred_jobs.filter_settled(jobs) if cluster.settings.settle_seconds else set(jobs)
        with metrics.STAGE_SECONDS.labels("caption").time():
            photos = caption_photos(
                list(jobs),
                cluster.index,
                self._captioner,
                self._options,
                datetime.now(UTC),
                get_published_articles(published),
                failed=failed,
                should_compose=partial(_is_publishable, published, settled_guids),
                record_cache=self._record_cache,
            )
        if cluster.settings.settle_seconds and not failed:
            self._update_deferrals(photos, jobs, settled_guids)
        with self._publish_lock:
            preempted_guids = {guid for guid in jobs if self._is_preempted[guid]}
            photos = [photo for photo in photos if photo.guid not in preempted_guids]
            self._publish_photos(photos, jobs, published, lease, epoch)
            # A failed job must stay outstanding, or retrying its dead letter would skip it.
            if not failed:
                cluster.leases.release_lease(lease, {photo.guid: photo.has_explicit_match for photo in photos})
        return preempted_guids

    def _update_deferrals(self, photos: Sequence[PhotoResults], jobs: JobsByPhoto, settled_guids: set[str]) -> None:
        """Defer a job for each unsettled photo without an article, and reset the settled photos that have one.

        A held photo settles meanwhile, so that it is published as soon as its embargo ends.
        """
        waiting_guids, matched_guids = set(), set()
        for photo in photos:
            records = [result.record for result in photo.results]
            if photo.skipped_pairings or any(not record.article and record.status == "held" for record in records):
                waiting_guids.add(photo.guid)
            elif all(record.article for record in records):
                matched_guids.add(photo.guid)
        deferred_jobs = self._cluster.deferred_jobs
        deferred_jobs.defer_jobs({guid: jobs[guid].trigger_timestamp for guid in waiting_guids - settled_guids})
        deferred_jobs.reset_settled(matched_guids & settled_guids)

    def _publish_photos(
        self, photos: Sequence[PhotoResults], jobs: JobsByPhoto, published: PublishedEntries, lease: Lease, epoch: str
    ) -> None:
        """Set the timers of `photos`, and block until their changed records are published and counted."""
        self._cluster.jobs.schedule_jobs(
            {photo.guid: photo.next_transition for photo in photos if photo.next_transition}
        )
        self._index_epoch.check_epoch(epoch)
        photos_by_partition: defaultdict[int, list[PhotoResults]] = defaultdict(list)
        for photo in photos:
            photos_by_partition[jobs[photo.guid].partition].append(photo)
        all_latencies = []
        with metrics.STAGE_SECONDS.labels("publish").time():
            for partition, partition_photos in photos_by_partition.items():
                producer = self._producers[partition]
                producer.connect()  # another thread's failed send closes it, and fencing must precede the lease check
                records = self._publisher.publish_changes(partition_photos, published, lease, producer)
                latencies = [(record, max(0, time() - jobs[record.photo.guid].trigger_timestamp)) for record in records]
                event_log.log_records_published(latencies)
                all_latencies += latencies
        self._rate_counters.add_records(all_latencies)
        Retractor(self._cluster).retract_photos(jobs)


def _is_publishable(
    published: PublishedEntries, settled_guids: Collection[str], candidates: JoinCandidates, pairing: Pairing
) -> bool:
    """Return False for a new record without an article, until its photo has settled or an editor has decided on it."""
    return bool(
        pairing.article
        or pairing.photo.guid in settled_guids
        or candidates.decision_state.last_number
        or _may_be_published(pairing, published)
    )


def _may_be_published(pairing: Pairing, published: PublishedEntries) -> bool:
    """Return True if the last record under the key of `pairing` has text, or is unknown because its send is pending."""
    entry = published[pairing.photo.guid].get(pairing.article.guid if pairing.article else "")
    return entry is not None and (entry.has_text or entry.digest is None)
