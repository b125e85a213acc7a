"""Times kills from their producer to a consumer of wire.captions, behind a backlog and then with Triton stopped."""

import json
import tempfile
import time
from contextlib import closing
from itertools import batched
from pathlib import Path

import psutil
import typer
from latency import follow_new_records
from workload import Workload

from bildtext.stream.clients import OffsetReader, OutgoingMessage, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import GroupLag, wait_until_idle
from bildtext.wire.images.rendition import build_working_rendition
from support.servers import LocalStack
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip, build_zip

_PAUSE_SECONDS = 1.5
"""Spreads the kills over all stages of the agents' batches."""


def measure_kill(group_lag, records, number):
    """Kill photo `number` if it is even, else its article, and print the latency and how far the backlog moved."""
    time.sleep(_PAUSE_SECONDS)
    topic, guid = "wire.photos", f"target-{number}"
    build_xml, killed_guid = (build_article_xml, f"story-{number}") if number % 2 else (build_photo_xml, guid)
    lag_before, start = group_lag.get_lag_by_topic()[topic], time.perf_counter()
    kill = build_xml(killed_guid, version=2, status="canceled")
    group_lag.cluster.producer.send_messages([OutgoingMessage(topic, None, kill, 0)])
    next(
        message
        for message in records
        if json.loads(message.key)[0] == guid and json.loads(message.value)["reasons"] == ["canceled"]
    )
    seconds, moved_count = time.perf_counter() - start, lag_before + 1 - group_lag.get_lag_by_topic()[topic]
    print(f"  {killed_guid}: {seconds:.2f} s; {moved_count} of {lag_before} waiting messages moved", flush=True)


def main(data: Path, photos: int = 2000, kills: int = 6):
    """Send --photos distinct photos to one partition, and --kills kills behind them in each of the two phases."""
    workload = Workload(data)
    packages = [
        build_zip(
            {
                "item.xml": workload.build_photo(number),
                "picture.jpg": build_working_rendition(workload.build_image(number, 512)),
            }
        )
        for number in range(photos)
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        LocalStack.start_stack(Path(home), 1) as stack,
        closing(Cluster(stack.settings)) as cluster,
        open_admin_client(stack.settings) as admin_client,
        OffsetReader(stack.settings) as lag_reader,
        OffsetReader(stack.settings) as record_reader,
    ):
        for number in range(2 * kills):
            files = (
                build_photo_zip(f"target-{number}"),
                build_article_xml(f"story-{number}", links=[f"target-{number}"]),
            )
            cluster.producer.send_messages([OutgoingMessage("wire.photos", None, file) for file in files])
        wait_until_idle(cluster)
        group_lag, records = GroupLag(cluster, admin_client, lag_reader), follow_new_records(record_reader)
        for batch in batched(packages, 200, strict=False):
            cluster.producer.send_messages([OutgoingMessage("wire.photos", None, file, 0) for file in batch])
        print("behind the backlog:")
        for number in range(kills):
            measure_kill(group_lag, records, number)

        # The supervisor would restart a Triton that has exited, so its processes are suspended instead.
        triton = psutil.Process(stack.processes["triton"].pid)
        triton_processes = [triton, *triton.children(recursive=True)]
        for process in triton_processes:
            process.suspend()
        try:
            print("with Triton stopped:")
            for number in range(kills, 2 * kills):
                measure_kill(group_lag, records, number)
        finally:
            for process in triton_processes:
                if process.is_running():
                    process.resume()


if __name__ == "__main__":
    typer.run(main)
