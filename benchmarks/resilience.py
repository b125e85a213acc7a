"""Long-running checks that no item is lost: fault injection followed by a replay, a backlog, the cost of fsync."""

import json
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from itertools import batched, product
from os import environ, urandom
from pathlib import Path
from statistics import median

import typer
from latency import WARM_UP_COUNT, compute_p95, follow_new_records, format_latencies
from workload import Workload

from bildtext.local import kafka as local_kafka
from bildtext.local.service import find_free_ports
from bildtext.settings import Settings
from bildtext.stream.clients import OffsetReader, OutgoingMessage, Producer, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka import tail
from bildtext.stream.lag import GroupLag, wait_until_idle
from bildtext.wire.images.rendition import build_working_rendition
from support.chaos.run import run_chaos
from support.chaos.verifier import count_violations
from support.servers import COMMAND, LocalStack, wait_until
from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_zip

app = typer.Typer(add_completion=False)


def measure_live_latency(stack, name, should_continue):
    """Send one linked photo per second while `should_continue(sent_count)`, and return the p95 latency."""
    latencies = []
    with closing(Cluster(stack.settings)) as cluster, OffsetReader(stack.settings) as reader:
        records = follow_new_records(reader)
        while should_continue(len(latencies)):
            guid = f"{name}-{len(latencies)}"
            # With its article, since a photo alone waits for `settle_seconds`.
            package = build_zip(
                {
                    "article.xml": build_article_xml(f"article-{guid}", links=[guid]),
                    "item.xml": build_photo_xml(guid, caption=f"Ein Zug hält an Gleis {len(latencies)}."),
                    "picture.jpg": build_jpeg(guid, (512, 341)),
                }
            )
            start = time.perf_counter()
            cluster.producer.send_messages([OutgoingMessage("wire.photos", None, package)])
            next(message for message in records if json.loads(message.key)[0] == guid)
            latencies.append(time.perf_counter() - start)
            time.sleep(max(0, 1 - latencies[-1]))
    print(f"live latency, {name}: {format_latencies(latencies[WARM_UP_COUNT:])}")
    return compute_p95(latencies[WARM_UP_COUNT:])


@app.command()
def chaos(photos: int = 2000, kills: int = 20, pause: float = 8, seed: int = 1):
    """Run three workers under every injected fault, then replay the same input alongside live traffic."""
    with (
        tempfile.TemporaryDirectory() as home,
        LocalStack.start_stack(Path(home), 3, session_timeout_seconds=5) as stack,
    ):
        feed, counts = run_chaos(stack, photo_count=photos, kill_count=kills, max_delay_seconds=pause, seed=seed)
        print(f"{len(feed.files)} messages, {len(feed.expected)} final records: {counts}")

        end = time.strftime("%FT%TZ", time.gmtime(time.time() + 1))
        time.sleep(2)
        idle_p95 = measure_live_latency(stack, "idle", lambda count: count < 100)
        # Delete the cached model outputs, so that the replay encodes each distinct picture, as for a new model.
        with closing(Cluster(stack.settings)) as cluster:
            for kind in ("features", "scene"):
                cluster.redis.delete(*cluster.redis.scan_iter(f"{cluster.prefix}{kind}:*", count=1000))
        start = time.perf_counter()
        command = [*COMMAND, "replay", "--to", end, "--output-topic", "replayed"]
        with subprocess.Popen(command, env=environ | stack.environment, stderr=subprocess.DEVNULL) as replay:
            replay_p95 = measure_live_latency(stack, "replaying", lambda count: count < 100 and replay.poll() is None)
        replay_seconds = time.perf_counter() - start
        print(f"the replay took {replay_seconds:.0f} s; p95 was {replay_p95 / idle_p95:.2f} times its idle value")
        print(f"replay: {count_violations(stack.kafka, 'replayed', feed)}")
        live, replayed = (
            {
                json.dumps([record["photo"], record["article"]]): record
                for record in map(json.loads, tail.read_latest_values(stack.settings, topic))
            }
            for topic in ("wire.captions", "replayed")
        )
        equal_count = sum(live.get(key) == record for key, record in replayed.items())
        print(f"{equal_count} of {len(replayed)} records equal the live ones")


@app.command()
def fsync(count: int = 200, kilobytes: int = 60):
    """Time acknowledged sends to the local broker, singly and in batches of 20, with and without fsync."""
    flush_intervals = {"with-fsync": "1", "without-fsync": str(2**62)}
    with tempfile.TemporaryDirectory() as home:
        ports = find_free_ports(2)
        service = local_kafka.build_service(Path(home) / "kafka", *ports)
        settings = Settings(home=Path(home), kafka=f"127.0.0.1:{ports[0]}")
        with service.start(Path(home) / "kafka.log") as broker, ExitStack() as exit_stack:
            exit_stack.callback(broker.kill)
            wait_until(service.is_ready)
            with open_admin_client(settings) as admin_client:
                for topic, interval in flush_intervals.items():
                    options = {"num_partitions": settings.partitions, "configs": {"flush.messages": interval}}
                    admin_client.create_topics({topic: options})
                admin_client.wait_for_topics(list(flush_intervals))
            producer = exit_stack.enter_context(closing(Producer(settings)))
            for batch_size in (1, 20):
                durations = {topic: [] for topic in flush_intervals}
                for _, topic in product(range(count), flush_intervals):
                    batch = [OutgoingMessage(topic, None, urandom(1000 * kilobytes)) for _ in range(batch_size)]
                    start = time.perf_counter()
                    producer.send_messages(batch)
                    durations[topic].append(1000 * (time.perf_counter() - start))
                for topic, values in durations.items():
                    print(f"{batch_size} at a time, {topic}: median {median(values):.1f} ms per send")


@app.command()
def backlog(data: Path, items: int = 20_000, pictures: int = 500, workers: int = 2):
    """Fill the input topics, then time the workers draining them. --pictures is the number of distinct images."""
    workload = Workload(data)
    renditions = [build_working_rendition(workload.build_image(number, 512)) for number in range(pictures)]

    def generate_messages():
        for article_number in range(items // 3 + 1):
            yield OutgoingMessage("wire.articles", None, workload.build_article(article_number))
            for number in (2 * article_number, 2 * article_number + 1):
                files = {"item.xml": workload.build_photo(number), "picture.jpg": renditions[number % pictures]}
                yield OutgoingMessage("wire.photos", None, build_zip(files))

    with tempfile.TemporaryDirectory() as home:
        with LocalStack.start_stack(Path(home), 0) as stack, closing(Cluster(stack.settings)) as cluster:
            for batch in batched(generate_messages(), 200, strict=False):
                cluster.producer.send_messages(batch)
        with LocalStack.start_stack(Path(home), workers) as stack, closing(Cluster(stack.settings)) as cluster:
            _monitor_drain(stack, cluster, workers)
            _report_redis_memory(cluster, 2 * (items // 3 + 1))
            print(f"{sum(1 for _ in tail.read_latest_values(stack.settings, 'wire.captions'))} final records")


def _monitor_drain(stack, cluster, worker_count):
    """Block until the workers are idle, printing lag and memory every 30 s, and then the number of rebalances."""
    start, idle_waiter = time.perf_counter(), threading.Thread(target=wait_until_idle, args=(cluster,))
    idle_waiter.start()
    processes = [process_id.find_process() for name, process_id in stack.processes.items() if name.startswith("worker")]
    with open_admin_client(stack.settings) as kafka, OffsetReader(stack.settings) as reader:
        group_lag = GroupLag(cluster, kafka, reader)
        wait_until(lambda: group_lag.count_workers() == worker_count)
        memberships = set()
        while idle_waiter.is_alive():
            memberships.add(
                frozenset(member["member_id"] for member in kafka.describe_groups(["bildtext"])["bildtext"]["members"])
            )
            megabytes = [round(process.memory_info().rss / 1e6) for process in processes]
            print(
                f"{time.perf_counter() - start:5.0f} s  lag {group_lag.get_lag_by_topic()}  worker MB {megabytes}",
                flush=True,
            )
            idle_waiter.join(30)
    print(f"drained in {time.perf_counter() - start:.0f} s; the group's members changed {len(memberships) - 1} times")


def _report_redis_memory(cluster, photo_count):
    """Print Redis's memory per 1,000 photos, before and after deleting every key that has a TTL."""
    redis = cluster.redis
    total_bytes = redis.info()["used_memory"]
    for keys in batched(redis.scan_iter(count=1000), 1000, strict=False):
        pipeline = redis.pipeline(transaction=False)
        for key in keys:
            pipeline.ttl(key)
        if expiring_keys := [key for key, ttl in zip(keys, pipeline.execute(), strict=True) if ttl > 0]:
            redis.delete(*expiring_keys)
    time.sleep(2)
    persistent_bytes = redis.info()["used_memory"]
    total, persistent = (f"{size / photo_count / 1e3:.1f} MB" for size in (total_bytes, persistent_bytes))
    print(f"Redis for 1,000 photos with 500 articles: {total}, of which {persistent} outlive the retention")


if __name__ == "__main__":
    app()
