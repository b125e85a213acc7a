"""Sends a feed through a stack while its servers and workers are killed, paused, flushed and truncated."""

import os
import random
import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from hashlib import sha256

import psutil
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from redis import Redis

from support.chaos.feed import MALFORMED_LENGTH, build_feed
from support.chaos.logs import CODECS, is_committed, set_compression, truncate_log
from support.chaos.verifier import count_violations, read_topic
from support.servers import COMMAND, wait_until

INPUT_TOPICS = ["wire.articles", "wire.photos"]


def _send_signal(stack, name, signal_number):
    """Signal the process group now running as `name`, first waiting for the supervisor to restart it if needed."""
    process = wait_until(lambda: stack.processes[name].find_process())
    os.killpg(process.pid, signal_number)


def _pause_process(stack, name, seconds):
    _send_signal(stack, name, signal.SIGSTOP)
    time.sleep(seconds)
    _send_signal(stack, name, signal.SIGCONT)


def _kill_triton_stub(stack):
    """Kill one of the stub processes in which Triton's Python backend runs a model."""
    stubs = wait_until(lambda: (triton := stack.processes["triton"].find_process()) and triton.children())
    with suppress(psutil.NoSuchProcess):
        stubs[0].kill()


def _flush_redis(stack):
    with Redis.from_url(stack.redis) as redis:
        redis.flushall()


def _start_command(stack, exit_stack, log_name, *arguments):
    """Start a bildtext command, which `exit_stack` terminates."""
    log = exit_stack.enter_context((stack.home / "logs" / log_name).open("wb"))
    process = subprocess.Popen([*COMMAND, *arguments], env=os.environ | stack.environment, stdout=log, stderr=log)
    exit_stack.callback(process.wait)
    exit_stack.callback(process.terminate)


def _truncate_topics(stack, topics, batch_count):
    """Kill the broker, deleting the last `batch_count` batches of each partition of `topics`. Return their values.

    The workers first commit all input, so a truncated input topic comes back shorter than its committed offset.
    """
    wait_until(lambda: is_committed(stack.kafka, stack.group, INPUT_TOPICS), 600)
    _send_signal(stack, "kafka", signal.SIGSTOP)
    # A malformed file stays, so that the number of dead letters is known.
    deleted_values = [
        value
        for topic in topics
        for directory in (stack.home / "kafka" / "data").glob(f"{topic}-[0-9]*")
        for value in truncate_log(directory, batch_count, lambda value: len(value or b"") == MALFORMED_LENGTH)
    ]
    assert deleted_values
    _send_signal(stack, "kafka", signal.SIGKILL)
    return deleted_values


def _write_files(directory, files):
    """Move `files` into `directory`, each under a name that its content determines."""
    for file in files:
        temp_path = directory.with_suffix(".part")
        temp_path.write_bytes(file)
        temp_path.rename(directory / f"{sha256(file).hexdigest()}.{'zip' if file.startswith(b'PK') else 'xml'}")


def _restart_under_watcher(stack, exit_stack, files, worker_count, get_input_count):
    """Run `down` and `up` under `ingest --watch`, which gets `files` before, during and after the outage."""
    directory = stack.home / "watched"
    directory.mkdir()
    initial_count = get_input_count()
    _start_command(stack, exit_stack, "watcher.log", "ingest", "--watch", directory)
    _write_files(directory, files[0::3])
    wait_until(lambda: get_input_count() > initial_count, 300)
    stack.run_command("down")
    _write_files(directory, files[1::3])
    stack.run_command("up", "--detach", "--workers", worker_count, timeout=1200)
    _write_files(directory, files[2::3])
    wait_until(lambda: get_input_count() >= initial_count + len(files), 300)


def run_chaos(stack, *, photo_count, kill_count, max_delay_seconds, seed=1, fault_names=None):
    """Send a feed through `stack` while injecting faults. Return the feed and the violation counts once it is idle.

    Kills `kill_count` workers and injects each fault in `fault_names` (None: all) once, in random order. Each comes up
    to `max_delay_seconds` after publishing has resumed. The input is compressed with each codec in turn.
    """
    rng = random.Random(seed)
    workers = [name for name in stack.processes if name.startswith("worker")]
    deleted_files, watched_files = [], []
    with ExitStack() as exit_stack:
        injectors = {
            "Redis flushed": lambda: _flush_redis(stack),
            "Redis restarted": lambda: _send_signal(stack, "redis", signal.SIGKILL),
            "broker restarted": lambda: _send_signal(stack, "kafka", signal.SIGKILL),
            "worker paused": lambda: _pause_process(stack, workers[0], 15),
            "worker added": lambda: _start_command(stack, exit_stack, "worker-added.log", "worker"),
            "input truncated": lambda: deleted_files.extend(_truncate_topics(stack, INPUT_TOPICS, 1)),
            "state and jobs truncated": lambda: _truncate_topics(stack, ["wire.state", "wire.jobs"], 5),
            "down and up": lambda: _restart_under_watcher(
                stack, exit_stack, watched_files, len(workers), lambda: get_end_offset_sum(*INPUT_TOPICS)
            ),
        }
        if stack.triton:
            injectors |= {
                "Triton down": lambda: _send_signal(stack, "triton", signal.SIGKILL),
                "Triton slow": lambda: _pause_process(stack, "triton", 10),
                "Triton stub killed": lambda: _kill_triton_stub(stack),
            }
        faults = [fault for fault in injectors.items() if fault_names is None or fault[0] in fault_names]
        faults += [("worker killed", lambda: _send_signal(stack, rng.choice(workers), signal.SIGKILL))] * kill_count
        rng.shuffle(faults)
        if faults[-1][0] == "input truncated":  # only new input can show that none is dropped
            faults.reverse()

        feed = build_feed(photo_count, seed, len(faults) * (max_delay_seconds + 5))
        consumer = KafkaConsumer(bootstrap_servers=stack.kafka, reconnect_backoff_max_ms=1000)
        exit_stack.callback(consumer.close)

        def get_end_offset_sum(*topics):
            time.sleep(0.2)
            partitions = [
                TopicPartition(topic, number) for topic in topics for number in consumer.partitions_for_topic(topic)
            ]
            return sum(consumer.end_offsets(partitions, 120_000).values())

        def send_files(files):
            # A truncated log rejects the sequence numbers of an earlier producer.
            with closing(KafkaProducer(bootstrap_servers=stack.kafka, bootstrap_timeout_ms=120_000)) as producer:
                for future in [producer.send(rng.choice(INPUT_TOPICS), file) for file in files]:
                    future.get(120)

        files_per_fault = -(-len(feed.files) // len(faults))
        for index, (name, inject_fault) in enumerate(faults):
            files = feed.files[index * files_per_fault : (index + 1) * files_per_fault]
            if name == "down and up":
                watched_files += dict.fromkeys(file for file in files[::2] if len(file) != MALFORMED_LENGTH)
                files = [file for file in files if file not in watched_files]
            previous_sum = get_end_offset_sum("wire.captions")
            set_compression(
                stack.kafka, {topic: CODECS[(index + 2 * shift) % 4] for shift, topic in enumerate(INPUT_TOPICS)}
            )
            # New files take the offsets of the deleted ones, which their source sends again for the replay's sake.
            send_files(files + deleted_files)
            deleted_files.clear()
            # Inject each fault while work is in flight, not while the workers recover from the previous one.
            wait_until(lambda previous_sum=previous_sum: get_end_offset_sum("wire.captions") > previous_sum, 300)
            time.sleep(max_delay_seconds * rng.random())
            print(
                f"{datetime.now(UTC):%T} {name}, with the captions topic at {get_end_offset_sum('wire.captions')}",
                flush=True,
            )
            inject_fault()
            time.sleep(1)
        send_files(deleted_files)

        near_embargo_ends = [end for end in feed.embargo_ends.values() if (end - datetime.now(UTC)).days < 1]
        time.sleep(max([0, *((end - datetime.now(UTC)).total_seconds() + 1 for end in near_embargo_ends)]))
        wait_until(lambda: stack.run_command("status", check=False).returncode == 0, 300)
        stack.run_command("tail", "--until-idle", "--latest", timeout=3600)

    dead_letters = read_topic(stack.kafka, "wire.dead-letters")
    logs = "".join(log.read_text(errors="replace") for log in (stack.home / "logs").iterdir())
    counts = count_violations(
        stack.kafka, "wire.captions", feed, logs + "".join(dead_letter.value.decode() for dead_letter in dead_letters)
    )
    return feed, counts | {
        "wrong_dead_letters": abs(len({dead_letter.key for dead_letter in dead_letters}) - feed.malformed_count)
    }
