"""The metrics that each process role records itself. `stream.worker.feed_metrics` has those of the whole feed.

Every label takes its values from a fixed list, and every series exists from the start: Prometheus misses the first
increase of a series that appears with its first event.
"""

from collections.abc import Iterable
from importlib.metadata import version
from itertools import product
from typing import Any, Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from bildtext.schema.match import MatchKind
from bildtext.schema.reasons import Reason
from bildtext.wire.parsing.errors import ErrorCode

Role = Literal["worker", "ingest", "replay", "desk"]

AGENTS = ("article", "photo", "review", "caption")
ITEM_KINDS = ("article", "photo", "package")
RECORD_STATUSES = ("ready", "review", "held", "withdrawn")
MATCH_KINDS = (*get_args(MatchKind), "none")
DEAD_LETTER_CODES = (*map(str, ErrorCode), "unusable", "internal", "poison")
MODELS = ("encoder", "decoder", "text_embedder")
STAGES = ("parse", "models", "index", "caption", "publish")

REGISTRIES: dict[Role, CollectorRegistry] = {role: CollectorRegistry() for role in get_args(Role)}
VERSION = version("bildtext")

_DURATION_BUCKETS = {"buckets": (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)}
_BATCH_SIZE_BUCKETS = {"buckets": (1, 2, 4, 8, 16, 32, 64)}

disable_created_metrics()  # type: ignore[no-untyped-call]


def _register_metric[Metric: (Counter, Gauge, Histogram)](
    role: Role, metric_type: type[Metric], name: str, description: str, options: Any = (), /, **labels: Iterable[str]
) -> Metric:
    """Create `bildtext_<name>` in the registry of `role`, with a series for each combination of the `labels` values.

    `options` holds further keyword arguments for `metric_type`.
    """
    metric = metric_type(f"bildtext_{name}", description, list(labels), registry=REGISTRIES[role], **dict(options))
    for values in product(*labels.values()) if labels else ():
        metric.labels(*values)
    return metric


ITEMS = _register_metric(
    "worker", Counter, "items", "Items read from the input.", kind=ITEM_KINDS, outcome=("new", "outdated")
)
SKIPPED_ITEMS = ITEMS.labels("other", "passed_over")
RECORDS = _register_metric(
    "worker", Counter, "records", "Records published.", status=RECORD_STATUSES, match=MATCH_KINDS
)
REVIEW_REASONS = _register_metric(
    "worker", Counter, "review_reasons", "Why records went to review.", reason=map(str, Reason)
)
DEAD_LETTERS = _register_metric("worker", Counter, "dead_letters", "Messages refused.", code=DEAD_LETTER_CODES)
RETRIES = _register_metric(
    "worker", Counter, "retries", "Batches retried because a server was unavailable.", agent=AGENTS
)
REBUILDS = _register_metric("worker", Counter, "rebuilds", "Rebuilds of the index from Kafka.")
BATCH_SIZE = _register_metric(
    "worker", Histogram, "batch_size", "Messages per batch.", _BATCH_SIZE_BUCKETS, agent=AGENTS
)
STAGE_SECONDS = _register_metric(
    "worker", Histogram, "stage_seconds", "Time per batch and stage.", _DURATION_BUCKETS, stage=STAGES
)
LATENCY = _register_metric(
    "worker", Histogram, "latency_seconds", "From an item's arrival to its record.", _DURATION_BUCKETS
)
INFERENCE_SECONDS = _register_metric(
    "worker", Histogram, "inference_seconds", "Time per call.", _DURATION_BUCKETS, model=MODELS
)
INFERENCE_UP = _register_metric("worker", Gauge, "inference_up", "1 while every model answers a real request.")
STALLED_SECONDS = _register_metric(
    "worker", Gauge, "stalled_seconds", "How long waiting work has made no progress.", agent=AGENTS
)

INGEST_MESSAGES = _register_metric(
    "ingest", Counter, "ingest_messages", "Messages that Kafka has acknowledged.", kind=("article", "photo")
)
INGEST_BYTES = _register_metric("ingest", Counter, "ingest_bytes", "The size of those messages.")
INGEST_SEND_SECONDS = _register_metric(
    "ingest", Histogram, "ingest_send_seconds", "Time until Kafka has a batch.", _DURATION_BUCKETS
)
INGEST_REJECTIONS = _register_metric(
    "ingest", Counter, "ingest_refusals", "Files and entries refused.", code=map(str, ErrorCode)
)
INGEST_POLLS = _register_metric(
    "ingest", Counter, "ingest_polls", "Polls of the directories or of wireQ.", outcome=("ok", "failed")
)

REPLAY_REJECTIONS = _register_metric("replay", Counter, "replay_refusals", "Messages in the range that were refused.")
