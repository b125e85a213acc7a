"""Distributes a replay over several processes, and resumes an interrupted one."""

import hashlib
import logging
import multiprocessing
import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import batched
from threading import Thread
from typing import Any, cast

from rich.progress import Progress

from bildtext import logs
from bildtext.codec import Codec
from bildtext.errors import BildtextError
from bildtext.language.spacy_models import disable_torch
from bildtext.monitoring import endpoint, metrics
from bildtext.pipeline.join.versions import ItemId, ItemKind
from bildtext.replay.process import ReplayProcess
from bildtext.replay.progress import ProgressReporter
from bildtext.replay.time_range import ReplayRequest, Slice, plan_slices
from bildtext.settings import TOPIC_NAME_PATTERN, Settings
from bildtext.stream.clients import OffsetReader, open_admin_client, translate_client_errors
from bildtext.stream.kafka.topics import COMPACTED_CONFIG, Topics, create_missing_topics, derive_newsml_topic
from bildtext.stream.lag import GroupLag
from bildtext.stream.recovery import delete_keys_with_prefix, restore_published_records
from bildtext.stream.retraction.registry import register_replay_topic
from bildtext.stream.retraction.retractor import Retractor

type StageMethod = Callable[[ReplayProcess, Any], list[str]]

_SLICES_CODEC = Codec(list[Slice])
_PHOTOS_PER_TASK = 64


def run_replay(
    settings: Settings,
    request: ReplayRequest,
    process_count: int,
    progress_bars: Progress,
    report_rejection: Callable[[str], None],
    *,
    register_target: endpoint.RegisterTarget | None = None,
) -> None:
    """Recaption the input in the range of `request` with `process_count` subprocesses, and block until done.

    Tasks that an interrupted run of the same request completed are skipped. `report_rejection` receives one line per
    rejected message or failed photo, and `register_target` the port of the metrics endpoint. Raises `BildtextError` if
    the output topic is invalid, retention has deleted part of the range, a server stays down or a subprocess dies.
    """
    topics = Topics.from_settings(settings)
    if not re.fullmatch(TOPIC_NAME_PATTERN, request.topic):
        raise BildtextError("--output-topic may hold only letters, digits, dots, dashes and underscores")
    if request.topic != topics.captions and {request.topic, derive_newsml_topic(request.topic)} & topics.configs.keys():
        raise BildtextError(f"{request.topic} is one of the live topics: choose another --output-topic")
    create_missing_topics(settings, topics.configs)
    process = _get_replay_process(settings, request)
    reporter = ProgressReporter(process, progress_bars)
    metrics_endpoint = endpoint.serve_endpoint(
        settings,
        "replay",
        reporter.heartbeat.get_readiness_errors,
        liveness_check=reporter.heartbeat.get_liveness_errors,
        collectors=[reporter],
        register_target=register_target,
    )
    with metrics_endpoint, translate_client_errors(), _open_process_pool(settings, process_count) as pool:
        slices = _load_or_plan_slices(process)

        def run_stage(stage: str, method: StageMethod, tasks: Sequence[Sized]) -> None:
            """Call `method` on each uncompleted task in the pool, reporting progress and rejected messages."""
            completed_hashes = process.cluster.redis.smembers(process.completed_tasks_key)
            pending_tasks = [task for task in tasks if _hash_task(task) not in completed_hashes]
            total = sum(map(len, tasks))
            advance_stage = reporter.start_stage(stage, total - sum(map(len, pending_tasks)), total)
            for task, error_lines in zip(
                pending_tasks, pool.map(partial(_run_task, settings, request, method), pending_tasks), strict=True
            ):
                advance_stage(len(task))
                metrics.REPLAY_REJECTIONS.inc(len(error_lines))
                for error_line in error_lines:
                    report_rejection(error_line)

        run_stage("reading", ReplayProcess.index_slice, slices)
        if not process.targets_live_topic:
            batches = batched(_find_candidate_photos(process), _PHOTOS_PER_TASK, strict=False)
            run_stage("captioning", ReplayProcess.caption_and_publish, list(map(list, batches)))
        delete_keys_with_prefix(process.cluster.redis, process.prefix)


def _load_or_plan_slices(process: ReplayProcess) -> list[Slice]:
    """Return the slices that an interrupted run stored in Redis; otherwise plan and store them.

    A first run also creates and registers the output topics, and loads the records that they already contain.
    """
    redis, settings, key = process.cluster.redis, process.cluster.settings, f"{process.prefix}slices"
    if stored := cast(bytes | None, redis.get(key)):
        return _SLICES_CODEC.from_json(stored)
    with open_admin_client(settings) as admin_client, OffsetReader(settings) as reader:
        slices = plan_slices(process.request, GroupLag(process.cluster, admin_client, reader))
        delete_keys_with_prefix(redis, process.topic_prefix)  # left by an abandoned replay to this topic
        if not process.targets_live_topic:
            create_missing_topics(
                settings,
                dict.fromkeys((process.request.topic, derive_newsml_topic(process.request.topic)), COMPACTED_CONFIG),
            )
            register_replay_topic(process.cluster.producer, process.cluster.topics, process.request.topic)
            Retractor(process.cluster).load_topic(process.request.topic)
            restore_published_records(process.published_records, reader, process.request.topic)
    redis.set(key, _SLICES_CODEC.to_json(slices))
    return slices


def _find_candidate_photos(process: ReplayProcess) -> list[str]:
    """Return the sorted guids of the photos in the range, and of those whose records may depend on an item in it."""
    photo_guids: set[str] = set()
    for members in batched(process.cluster.redis.sscan_iter(process.requested_items_key, count=1000), 20, strict=False):
        pairs = (member.decode().split(" ", 1) for member in members)
        photo_guids |= process.index.find_affected_photos({ItemId(cast(ItemKind, kind), guid) for kind, guid in pairs})
    return sorted(photo_guids)


@cache
def _get_replay_process(settings: Settings, request: ReplayRequest) -> ReplayProcess:
    """Return this process's `ReplayProcess`, creating it on the first call."""
    return ReplayProcess(settings, request)


def _run_task(settings: Settings, request: ReplayRequest, method: StageMethod, task: Any) -> list[str]:
    """Call `method` on `task` in a subprocess, mark the task as completed in Redis, and return its error lines."""
    process = _get_replay_process(settings, request)
    error_lines = method(process, task)
    process.call_with_retry(lambda: process.cluster.redis.sadd(process.completed_tasks_key, _hash_task(task)))
    return error_lines


def _hash_task(task: object) -> bytes:
    """Return the id under which Redis stores a completed `task`: a hash of the `repr` of its slice or list."""
    return hashlib.sha256(repr(task).encode()).digest()[:12]


def _initialize_subprocess(settings: Settings, json_logs: bool) -> None:
    """Configure logging, lower the CPU priority, ignore SIGINT, and exit when the parent process does."""
    logs.configure_logging(as_json=json_logs, level=logging.WARNING)
    logs.register_settings_secrets(settings)
    if settings.triton:
        disable_torch()
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent kills its subprocesses

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _open_process_pool(settings: Settings, process_count: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool of spawned subprocesses and kill them on exit. Raises `BildtextError` if one of them dies."""
    pool = ProcessPoolExecutor(
        process_count, multiprocessing.get_context("spawn"), _initialize_subprocess, (settings, logs.is_json_logging())
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise BildtextError("one of the replay's processes died: run the replay again to resume") from None
    finally:
        pool.kill_workers()
