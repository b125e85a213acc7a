"""Measures throughput, latency, start-up time and memory, against an off-the-shelf captioner, M9 and the encoder."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import typer
from latency import compute_p95, format_latencies, measure_latencies
from peer import time_m9, time_peer
from workload import Workload

from bildtext.models.factory import build_in_process_captioner
from bildtext.settings import Settings
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka import tail
from bildtext.stream.lag import wait_until_idle
from bildtext.wire.images.rendition import build_working_rendition
from support.servers import COMMAND, LocalStack

SMALL_SCENARIO, MAIN_SCENARIO = "a tenth as many", "web size, 250 words"
_LATENCY_SAMPLE_COUNT = 43


def write_scenarios(data, directory, photo_count):
    """Write each scenario's files under `directory`, unless they exist, and return (directory, photo numbers) by name.

    Scenarios share no photo or article, so that every cache is cold.
    """
    default_workload, small_count = Workload(data), photo_count // 20 * 2
    specifications = {
        "warm-up": (default_workload, 40, 2048),
        SMALL_SCENARIO: (default_workload, small_count, 2048),
        MAIN_SCENARIO: (default_workload, photo_count, 2048),
        "5,000 pixels": (default_workload, small_count, 5000),
        "2,500 words": (Workload(data, word_count=2500), small_count, 2048),
        "no links": (Workload(data, linked=False), 2 * small_count, 2048),
        "everyday photos": (Workload(data, image_subdirectory="flickr8k/images"), small_count, 2048),
        "singles": (default_workload, 2 * _LATENCY_SAMPLE_COUNT, 2048),
    }
    scenarios, next_number = {}, 0
    for name, (workload, count, width) in specifications.items():
        numbers, next_number = range(next_number, next_number + count), next_number + count
        scenarios[name] = directory / f"{numbers.start}-{numbers.stop}", numbers
        if not scenarios[name][0].exists():
            workload.write_files(scenarios[name][0], numbers, width)
    return scenarios


def time_command(*arguments, environment=None):
    """Run a bildtext command, and return its wall-clock seconds and peak memory in GB. Exit if it fails."""
    start, command = time.perf_counter(), [*COMMAND, *map(str, arguments)]
    with tempfile.TemporaryFile() as stderr_file:
        process = subprocess.Popen(
            command, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL, stderr=stderr_file
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        stderr_file.seek(0)
        if process.returncode:
            raise SystemExit(stderr_file.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def get_cpu_seconds(stack):
    """Return the CPU time so far of each service with its children, and of finished commands as "ingest"."""
    parents = {name: process_id.find_process() for name, process_id in stack.processes.items()}
    seconds_by_service = {
        name: sum(sum(process.cpu_times()[:2]) for process in (parent, *parent.children()))
        for name, parent in parents.items()
    }
    return seconds_by_service | {"ingest": os.times().children_user + os.times().children_system}


def time_stream(stack, name, directory, numbers):
    """Return the seconds per photo from the start of `bildtext ingest` until the last record is published.

    Prints throughput, memory and CPU time. Exits if a photo in `numbers` was not captioned.
    """
    with closing(Cluster(stack.settings)) as cluster:
        cpu_before, start = get_cpu_seconds(stack), time.perf_counter()
        stack.run_command("ingest", directory, timeout=36_000)
        wait_until_idle(cluster)
        seconds = (time.perf_counter() - start) / len(numbers)
    cpu_ms_per_photo = {
        service: round(1000 * (cpu_after - cpu_before[service]) / len(numbers))
        for service, cpu_after in get_cpu_seconds(stack).items()
    }
    stack_bytes = sum(
        child.memory_full_info().pss for child in psutil.Process(stack.supervisor.pid).children(recursive=True)
    )
    worker_bytes = stack.processes["worker-1"].find_process().memory_info().rss
    memory = f"worker {worker_bytes / 1e9:.2f} GB, stack {stack_bytes / 1e9:.2f} GB"
    print(f"stream, {name}: {1 / seconds:.2f} photos/s; {memory}")
    print(f"    CPU ms a photo: {cpu_ms_per_photo}")
    records = map(json.loads, tail.read_latest_values(stack.settings, "wire.captions"))
    captioned_guids = {
        record["photo"]["guid"] for record in records if record["scene"] and (record["article"] or name == "no links")
    }
    if missing := {f"p{number}" for number in numbers} - captioned_guids:
        raise SystemExit(f"{len(missing)} photos were not captioned")
    return seconds


def time_single_items(stack, workload, directory, numbers, temp_directory):
    """Return two lists of latencies: of a new photo of an indexed article, and of a correction to that article.

    The correction changes the lead, which recaptions both of the article's photos.
    """
    even_numbers = numbers[::2]
    initial_files = [
        directory / name for number in even_numbers for name in (f"{number:06}-article.xml", f"{number:06}-photo.xml")
    ]
    stack.run_command("ingest", *initial_files)
    stack.run_command("tail", "--until-idle", "--latest")
    photo_latencies = measure_latencies(
        stack, (([directory / f"{number + 1:06}-photo.xml"], [f"p{number + 1}"]) for number in even_numbers)
    )
    for number in even_numbers:
        (temp_directory / f"{number}.xml").write_bytes(
            workload.build_article(number // 2, version=2, body_prefix="Berichtigt: ")
        )
    correction_latencies = measure_latencies(
        stack, (([temp_directory / f"{number}.xml"], [f"p{number}", f"p{number + 1}"]) for number in even_numbers)
    )
    print(f"one photo on an idle stack: {format_latencies(photo_latencies)}")
    print(f"a correction: {format_latencies(correction_latencies)}")
    return photo_latencies, correction_latencies


def time_other_commands(stack, directory, replay_topic):
    """Print the run time of inspect, status, dead-letters, tail in each format, and replay."""
    commands = [
        ["inspect", directory],
        ["status"],
        ["dead-letters", "list"],
        *(
            ["tail", "--until-idle", "--latest", "--format", output_format]
            for output_format in ("text", "jsonl", "newsml", "ninjs")
        ),
        ["replay", "--output-topic", replay_topic],
    ]
    record_count = sum(1 for _ in tail.read_latest_values(stack.settings, "wire.captions"))
    timings = [
        f"{command[0]} {command[-1] if command[0] == 'tail' else ''}".strip()
        + f" {time_command(*command, environment=stack.environment)[0]:.1f} s"
        for command in commands
    ]
    print(f"with {record_count} records: {', '.join(timings)}")


def time_encoder(files):
    """Return the in-process encoder's seconds per image on `files`, after a warm-up."""
    captioner = build_in_process_captioner(Settings())
    renditions = [build_working_rendition(file.read_bytes()) for file in files]
    captioner.encode(renditions[:8])
    start = time.perf_counter()
    captioner.encode(renditions)
    return (time.perf_counter() - start) / len(renditions)


def time_startup(scenarios):
    """Print the median run time of short commands, which is mostly start-up time."""

    def get_pair_paths(name):
        directory, numbers = scenarios[name]
        return [directory / f"{numbers[0]:06}-{kind}.xml" for kind in ("article", "photo")]

    for name, command in {
        "--help": ["--help"],
        "inspect": ["inspect", *get_pair_paths(MAIN_SCENARIO)],
        "caption, one press photo": ["caption", *get_pair_paths(MAIN_SCENARIO)],
        "caption, one everyday photo": ["caption", *get_pair_paths("everyday photos")],
    }.items():
        print(f"{name}: {statistics.median(time_command(*command)[0] for _ in range(3)):.2f} s")


def main(data: Path, photos: int = 1000, peer_photos: int = 10, keep: Path | None = None, others: bool = True):
    """Run all measurements.

    --keep is a directory in which the generated files are kept for the next run. --no-others skips the additional
    scenarios and commands.
    """
    with tempfile.TemporaryDirectory() as temp_name:
        temp_directory = Path(temp_name)
        scenarios = write_scenarios(data, keep or temp_directory, photos)
        singles = scenarios.pop("singles")
        image_paths = sorted(scenarios[MAIN_SCENARIO][0].glob("*.jpg"))
        print(f"{photos} photos of {statistics.mean(path.stat().st_size for path in image_paths) / 1000:.0f} KB")
        time_startup(scenarios)
        stream_seconds = {}
        with LocalStack.start_stack(temp_directory / "home", workers=1) as stack:
            for name, (directory, numbers) in scenarios.items():
                if name == MAIN_SCENARIO:
                    encoder_seconds = time_encoder(image_paths[:64])
                if others or name in ("warm-up", SMALL_SCENARIO, MAIN_SCENARIO):
                    stream_seconds[name] = time_stream(stack, name, directory, numbers)
                if name == MAIN_SCENARIO:  # a shared machine's speed drifts, so the encoder is timed before and after
                    encoder_seconds = (encoder_seconds + time_encoder(image_paths[-64:])) / 2
                if others and name in (SMALL_SCENARIO, MAIN_SCENARIO):
                    time_other_commands(stack, directory, f"replay-{len(numbers)}")
            photo_latencies, correction_latencies = time_single_items(stack, Workload(data), *singles, temp_directory)
        offline_seconds = {}
        for name in (SMALL_SCENARIO, MAIN_SCENARIO):
            offline_seconds[name], memory = time_command("caption", scenarios[name][0], "--format", "jsonl")
            print(f"caption, {name}: {len(scenarios[name][1]) / offline_seconds[name]:.2f} photos/s, {memory:.2f} GB")
        m9_seconds, _ = time_m9(image_paths[:21])
        peer_seconds, captions = time_peer(image_paths[: peer_photos + 1])
    main_seconds = stream_seconds[MAIN_SCENARIO]
    correction_ratio = statistics.median(correction_latencies) / statistics.median(photo_latencies)
    print(
        f"ms a photo: encoder {1000 * encoder_seconds:.0f}, M9 {1000 * m9_seconds:.0f}, "
        f"peer {1000 * peer_seconds:.0f} ({captions[0]})"
    )
    print(f"the stream: {peer_seconds / main_seconds:.1f} times the peer, {m9_seconds / main_seconds:.2f} times M9,")
    print(f"    {encoder_seconds / main_seconds:.0%} of the encoder alone")
    print(f"caption: {main_seconds * photos / offline_seconds[MAIN_SCENARIO]:.2f} times the stream's speed")
    print(f"one photo's p95: {compute_p95(photo_latencies) / encoder_seconds:.1f} times the encoder's time")
    print(f"a correction: {correction_ratio:.2f} times a new photo")
    stream_ratio = 10 * main_seconds / stream_seconds[SMALL_SCENARIO]
    print(f"ten times the input: the stream takes {stream_ratio:.1f} times as long,")
    print(f"    caption {offline_seconds[MAIN_SCENARIO] / offline_seconds[SMALL_SCENARIO]:.1f} times")


if __name__ == "__main__":
    typer.run(main)
