"""Times single items on an idle stack, from their files to a consumer of their records."""

import json
import statistics
import time
from contextlib import closing

from bildtext.ingest.message_builder import build_messages_from_paths
from bildtext.ingest.producer import InputProducer
from bildtext.stream.clients import OffsetReader
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import wait_until_idle

WARM_UP_COUNT = 3
_PAUSE_SECONDS = 0.1


def follow_new_records(reader):
    """Return a blocking iterator over the messages that wire.captions receives from now on."""
    offset_ranges = reader.get_offset_ranges("wire.captions")
    end_ranges = {partition: range(offsets.stop, offsets.stop) for partition, offsets in offset_ranges.items()}
    return reader.read_messages(end_ranges, follow=True)


def measure_latencies(stack, arrivals):
    """Return the seconds from sending each arrival's files until all its photos have new records, without warm-ups.

    An arrival is (paths, photo guids). The files are read as `bildtext ingest` reads them.
    """
    latencies = []
    settings = stack.settings
    with (
        closing(InputProducer(settings)) as producer,
        closing(Cluster(settings)) as cluster,
        OffsetReader(settings) as reader,
    ):
        records = follow_new_records(reader)
        for paths, photo_guids in arrivals:
            start, pending_guids = time.perf_counter(), set(photo_guids)
            producer.send_messages(list(build_messages_from_paths(paths)))
            while pending_guids:
                pending_guids.discard(json.loads(next(records).key)[0])
            latencies.append(time.perf_counter() - start)
            wait_until_idle(cluster)
            time.sleep(_PAUSE_SECONDS)
    return latencies[WARM_UP_COUNT:]


def compute_p95(latencies):
    """Return the 95th percentile of `latencies`."""
    return statistics.quantiles(latencies, n=20, method="inclusive")[-1]


def format_latencies(latencies):
    """Format the median, 95th percentile and count of `latencies`, which are in seconds."""
    median_ms, p95_ms = 1000 * statistics.median(latencies), 1000 * compute_p95(latencies)
    return f"median {median_ms:.0f} ms, p95 {p95_ms:.0f} ms of {len(latencies)}"
