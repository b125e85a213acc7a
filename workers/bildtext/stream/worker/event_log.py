"""Counts and logs each item read and each record published. Log lines contain guids, never wire text."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from bildtext.monitoring import metrics
from bildtext.pipeline.join.versions import ItemVersion
from bildtext.schema.record import Record
from bildtext.stream.clients import Message
from bildtext.wire.reader import ParseResult

log = logging.getLogger("bildtext.stream.journal")  # the documented name


def log_items_read(parse_results: Mapping[Message, ParseResult], indexed_versions: Sequence[ItemVersion]) -> None:
    """Log and count each parsed item: as "new" if it is among `indexed_versions`, and otherwise as "outdated"."""
    new_counts = Counter(
        (version.item.kind, version.item.guid, version.item.version) for version in indexed_versions if not version.husk
    )
    for message, parse_result in parse_results.items():
        metrics.SKIPPED_ITEMS.inc(len(parse_result.skipped_kinds))
        for item in parse_result.items:
            outcome = "new" if new_counts[item.kind, item.guid, item.version] > 0 else "outdated"
            new_counts[item.kind, item.guid, item.version] -= 1
            metrics.ITEMS.labels(item.kind, outcome).inc()
            fields = {"guid": item.guid, "version": item.version, "kind": item.kind, "status": item.status}
            log.info("read", extra=fields | {"outcome": outcome, "address": str(message)})


def log_records_published(records: Sequence[tuple[Record, float]]) -> None:
    """Log each record, and update the record and latency metrics. `records` has (record, latency in seconds) pairs."""
    for record, latency_seconds in records:
        match = record.article.match if record.article else "none"
        metrics.RECORDS.labels(record.status, match).inc()
        metrics.LATENCY.observe(latency_seconds)
        for reason in record.reasons if record.status == "review" else ():
            metrics.REVIEW_REASONS.labels(reason).inc()
        fields = {"photo": record.photo.guid, "article": record.article_guid, "match": match}
        outcome = {"status": record.status, "reasons": record.reasons, "seconds": round(latency_seconds, 3)}
        log.info("published", extra=fields | outcome)
