"""Replays against real servers."""

from datetime import UTC, datetime, timedelta

import pytest
from rich.progress import Progress

from bildtext.replay import run
from bildtext.replay.process import compute_replay_id
from bildtext.replay.time_range import ReplayRequest, Slice
from bildtext.stream.clients import OffsetReader, open_admin_client
from support.servers import assert_same_records, parse_json_lines
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip

TODAY = datetime.now(UTC).replace(microsecond=0)


def subtract_days(days):
    """Return the time `days` before `TODAY`."""
    return TODAY - timedelta(days=days)


def test_a_replay_includes_matches_and_withdrawals_from_outside_its_range(environment):
    quoting_caption = "Ein Schiff legt ab. (zu dpa: «Kiel eröffnet eine neue Fähre»)"
    for age_days, file in [
        (90, build_photo_zip("outside")),
        (60, build_article_xml("old", links=["linked"], created=subtract_days(60))),
        (31, build_article_xml("near", created=subtract_days(31))),
        (30, build_photo_zip("quoting", caption=quoting_caption, created=subtract_days(30), seed=1)),
        (30, build_photo_zip("linked", created=subtract_days(30), seed=2)),
        (30, build_photo_zip("canceled", seed=3)),
        (30, build_photo_zip("just-withheld", seed=4)),
        (30, b"garbage"),
        (5, build_photo_xml("canceled", version=2, status="canceled")),
    ]:
        environment.send_files(file, timestamp=subtract_days(age_days))
    environment.process_files()
    # No live worker processes this withdrawal before the replay.
    environment.send_files(build_photo_xml("just-withheld", version=2, status="withheld"))
    live_records = environment.read_published_records()

    range_options = ["--from", subtract_days(30.5).isoformat(), "--to", subtract_days(29).isoformat()]
    completed_process = environment.run_command(
        "replay", *range_options, "--output-topic", f"{environment.topics.captions}.x", "--workers", 2, check=False
    )
    assert (completed_process.returncode, completed_process.stderr.count('"level": "warning"')) == (1, 1), (
        completed_process.stderr
    )
    assert environment.read_published_records() == live_records

    replayed = parse_json_lines(
        environment.run_command("tail", "--latest", "--topic", f"{environment.topics.captions}.x", "--format", "jsonl")
    )
    environment.process_files()
    assert len(replayed) == 4
    assert_same_records(
        replayed, [record for (photo, _), record in environment.read_latest_records().items() if photo != "outside"]
    )
    assert not list(environment.cluster.redis.scan_iter(f"*replay/{environment.topics.captions}*"))


class InterruptingProgress(Progress):
    def advance(self, *arguments):
        raise KeyboardInterrupt


def test_an_interrupted_replay_resumes(environment):
    environment.send_files(*(build_photo_xml(f"p{number}") for number in range(140)))
    request = ReplayRequest(None, None, f"{environment.topics.captions}.replay")
    with pytest.raises(KeyboardInterrupt):
        run.run_replay(environment.settings, request, 1, InterruptingProgress(disable=True), pytest.fail)

    completed_counts = []
    progress_bars = Progress(disable=True)
    add_task = progress_bars.add_task
    progress_bars.add_task = lambda name, **counts: (
        completed_counts.append(counts["completed"]) or add_task(name, **counts)
    )
    run.run_replay(environment.settings, request, 1, progress_bars, pytest.fail)
    assert completed_counts[0] > 0
    assert len(environment.read_published_records(request.topic)) == 140


def test_refreshing_the_live_topic_replaces_nothing_newer(environment):
    environment.send_files(build_photo_zip("p"), timestamp=subtract_days(10))
    environment.process_files(build_photo_zip("p", version=2, caption="Eine Fähre legt ab."))
    live_records = environment.read_published_records()
    environment.run_command(
        "replay", "--to", subtract_days(5).isoformat(), "--output-topic", environment.topics.captions
    )
    assert len(environment.read_new_messages(environment.topics.jobs)) == 1
    environment.process_files(build_photo_zip("p"))
    assert environment.read_published_records() == live_records


def test_a_range_that_retention_has_removed_is_rejected(environment):
    environment.send_files(build_photo_xml("p"), timestamp=subtract_days(10))
    with open_admin_client(environment.settings) as kafka, OffsetReader(environment.settings) as reader:
        kafka.delete_records(
            {
                partition: offset_range.stop
                for partition, offset_range in reader.get_offset_ranges(environment.topics.photos).items()
            }
        )
    completed_process = environment.run_command("replay", "--from", subtract_days(11).isoformat(), check=False)
    assert completed_process.returncode == 1
    assert "retention has removed" in completed_process.stderr


def test_a_replay_does_not_write_into_an_input_topic(environment):
    completed_process = environment.run_command("replay", "--output-topic", environment.topics.photos, check=False)
    assert completed_process.returncode == 1
    assert "live topics" in completed_process.stderr


def test_the_stored_ids_of_a_replay_and_its_tasks_equal_those_of_release_0_2():
    request = ReplayRequest(datetime(2026, 3, 12, tzinfo=UTC), None, "out")
    assert compute_replay_id(request, "tiny@1", "epoch") == "3e5d9770"
    assert run._hash_task(Slice(0, 64, "wire.photos", 1)).hex() == "872ccc97b6784028d8eab02a"
