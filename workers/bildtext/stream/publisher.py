"""Publishes the changes to photos' records, to both output topics in one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bildtext.output.newsml import build_newsml_item
from bildtext.pipeline.captioning import CaptionResult, PhotoResults
from bildtext.schema.record import PhotoRef, Record
from bildtext.stream.clients import OutgoingMessage, Producer
from bildtext.stream.kafka.state_topic import compute_partition
from bildtext.stream.redis.leases import Lease
from bildtext.stream.redis.published_records import (
    PublishedEntries,
    PublishedEntry,
    PublishedRecords,
    compute_digest,
    get_hash_field,
)


def find_changed_records(photo_results: PhotoResults, published: Mapping[str, PublishedEntry]) -> list[CaptionResult]:
    """Return the results that differ from `published`, then a withdrawal for each published key that has ended."""
    current = {get_hash_field(result.record): result for result in photo_results.results}
    changed = [
        result
        for key, result in current.items()
        if key not in published or published[key].digest != compute_digest(result.record)
    ]
    skipped_keys = {pairing.article.guid if pairing.article else "" for pairing in photo_results.skipped_pairings}
    photo = PhotoRef(photo_results.guid, photo_results.version)
    return changed + [
        CaptionResult(Record(photo=photo, article=entry.article, status="withdrawn", reasons=("superseded",)))
        for key, entry in published.items()
        if key not in current and key not in skipped_keys
    ]


def build_messages(
    results: Sequence[CaptionResult], json_topic: str | None, newsml_topic: str | None, producer: Producer
) -> list[OutgoingMessage]:
    """Return each result's message for each topic that is not None, partitioned by photo. May block on metadata."""
    return [
        OutgoingMessage(
            topic,
            result.record.key.encode(),
            value,
            compute_partition(result.record.photo.guid, producer.get_partition_count(topic)),
        )
        for result in results
        for topic, value in (
            (json_topic, result.record.to_json()),
            (newsml_topic, build_newsml_item(result.record, result.photo, result.redactor)),
        )
        if topic
    ]


@dataclass(frozen=True, slots=True)
class Publisher:
    """Sends records to a JSON topic and a NewsML-G2 topic, and tracks them in `published_records`."""

    published_records: PublishedRecords
    json_topic: str
    newsml_topic: str

    def publish_changes(
        self, photo_results: Sequence[PhotoResults], published: PublishedEntries, lease: Lease, producer: Producer
    ) -> list[Record]:
        """Send the records that differ from `published`, block until Kafka has them, and return them.

        Raises `StaleReadError`, without sending, if `lease` is no longer held for a changed photo.
        """
        changed = [*find_changed_records(results, published[results.guid]) for results in photo_results]
        records = [result.record for result in changed]
        if changed:
            messages = build_messages(changed, self.json_topic, self.newsml_topic, producer)
            self.published_records.mark_records_pending(lease, records)
            producer.send_messages(messages)
            self.published_records.mark_records_committed(lease, records)
        return records
