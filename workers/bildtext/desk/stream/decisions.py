"""Writes editors' decisions to the reviews topic."""

from datetime import UTC, datetime

from bildtext.desk.stream.sources import SourceReader
from bildtext.errors import UnavailableError
from bildtext.pipeline.decision_builder import DecisionRequest, build_decision
from bildtext.schema.decisions import Decision
from bildtext.schema.record import Record
from bildtext.stream.clients import translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.review_topic import encode_decision

_LOCK_TTL_SECONDS = 90
"""Longer than the producer's send timeout."""


class DecisionWriter:
    """Validates and stores decisions, one at a time for each photo across all desk processes."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._source_reader = SourceReader(cluster)

    def write_decision(self, displayed_record: Record, request: DecisionRequest) -> Decision:
        """Build the decision on `displayed_record`, write it to the reviews topic and the index, and return it.

        Blocks until Kafka has acknowledged it; a worker then publishes the new record. Raises `ConflictError` if the
        record has changed since it was displayed, `BadInputError` if `request` is invalid, and `UnavailableError` if
        a server is down or the photo's lock is not free within 5 s.
        """
        cluster = self._cluster
        with translate_client_errors():
            lock_key = f"{cluster.prefix}deciding:{displayed_record.photo.guid}"
            lock = cluster.redis.lock(lock_key, _LOCK_TTL_SECONDS, 0.01)
            if not lock.acquire(blocking_timeout=5):
                raise UnavailableError("another decision on this photo is still being saved")
            try:
                sources = self._source_reader.get_sources(displayed_record)
                decision = build_decision(request, displayed_record, sources, cluster.store, datetime.now(UTC))
                cluster.producer.send_messages([encode_decision(decision, cluster.topics.reviews)])
                # Indexed here too, so that a conflicting decision is detected even while no worker runs.
                cluster.index.add_decisions([decision])
            finally:
                if lock.owned():
                    lock.release()
        return decision
