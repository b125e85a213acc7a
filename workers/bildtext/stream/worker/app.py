"""The Faust app: an article agent, a photo agent, a review agent and a caption agent."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from threading import Timer
from typing import Any, NoReturn

import faust
from faust.types import EventT
from mode import CrashingSupervisor

from bildtext.context.analyser import analyse_articles
from bildtext.errors import BildtextError, UnavailableError
from bildtext.logs import describe_error
from bildtext.models.factory import build_captioner
from bildtext.monitoring.endpoint import RegisterTarget
from bildtext.schema.items import Article
from bildtext.settings import Settings
from bildtext.stream import preflight
from bildtext.stream.clients import Message, OffsetReader, translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.worker import faust_workarounds
from bildtext.stream.worker.caption_step import CaptionStep
from bildtext.stream.worker.group_offsets import GroupOffsets
from bildtext.stream.worker.health import WorkerHealth
from bildtext.stream.worker.lookahead.scanner import Scanner
from bildtext.stream.worker.model_health import MonitoredCaptioner
from bildtext.stream.worker.review_step import ReviewStep
from bildtext.stream.worker.runner import Runner
from bildtext.stream.worker.steps import IntakeStep, Step

log = logging.getLogger(__name__)

type EventQueue = asyncio.Queue[EventT[Any]]

_BATCH_SIZES = {"article": 8, "photo": 16, "review": 64, "caption": 64}
_BATCH_LINGER_SECONDS = 0.003
_TIMER_POLL_SECONDS = 0.5
_STOP_TIMEOUT_SECONDS = 5


class Worker:
    """A worker process: one Faust agent for each consumed topic, their look-ahead, and a loop for the timers."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cluster = Cluster(settings)
        self.index_epoch = IndexEpoch(self.cluster)
        self.captioner = MonitoredCaptioner(build_captioner(settings), settings.language)
        self.health = WorkerHealth(self.cluster, self.captioner)
        topics = self.cluster.topics
        intake_step = IntakeStep(self.cluster, self.index_epoch, self.captioner)
        review_step = ReviewStep(self.cluster, self.index_epoch)
        caption_step = CaptionStep(self.cluster, self.index_epoch, self.captioner)
        self.steps: dict[str, Step] = {
            topics.articles: intake_step,
            topics.photos: intake_step,
            topics.reviews: review_step,
            topics.jobs: caption_step,
        }
        self.scanner = Scanner(
            self.cluster,
            self.index_epoch,
            (intake_step, review_step, caption_step),
            lambda: self.health.assigned_partitions or (),
        )

    def run(self, register_target: RegisterTarget | None = None) -> NoReturn:
        """Check the servers, then consume until the process exits: with 0 on SIGTERM or SIGINT, with 1 on an error.

        `register_target` is passed to the metrics endpoint. Raises `BildtextError` if a start-up check fails.
        """
        _check_servers(self.settings)
        analyse_articles([Article(guid="warm-up", language=self.settings.language, body="Berlin")])
        asyncio.set_event_loop(loop := asyncio.new_event_loop())
        app = _build_app(self.settings, loop)
        group_offsets = GroupOffsets(app, self.cluster)
        coroutines = [_run_until_crashed(app), group_offsets.save_checkpoints(), self._poll_timers()]
        for topic, name in get_agents_by_topic(self.cluster.topics).items():
            runner = Runner(
                name, self.cluster, self.index_epoch, self.steps[topic], partial(_process_dry_run, self.settings)
            )
            self.health.runners[name] = runner
            queue: EventQueue = asyncio.Queue(_BATCH_SIZES[name] - 1)
            coroutines.append(self._process_batches(group_offsets, runner, name, queue))
            agent = partial(_enqueue_events, queue)
            app.agent(
                faust_workarounds.create_raw_topic(app, topic), name=name, supervisor_strategy=CrashingSupervisor
            )(agent)

        @app.on_partitions_assigned.connect
        async def store_assignment(_: Any, /, *arguments: Any, **__: Any) -> None:
            [self.health.assigned_partitions] = arguments

        with self.health.serve_endpoint(register_target):
            self.scanner.start(lambda: any(runner.is_busy for runner in self.health.runners.values()))
            loop.run_until_complete(self._run_until_exit(app, coroutines))

    async def _run_until_exit(self, app: faust.App, coroutines: Sequence[Coroutine[Any, Any, None]]) -> NoReturn:
        """Run `coroutines` concurrently, and exit the process when one of them ends or a stop signal arrives."""
        stop_requested = asyncio.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, stop_requested.set)
        signal_task = asyncio.create_task(stop_requested.wait())
        running_tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
        done, _ = await asyncio.wait([signal_task, *running_tasks], return_when=asyncio.FIRST_COMPLETED)
        if signal_task not in done:
            error = done.pop().exception() or app.crash_reason
            if isinstance(error, BildtextError):
                _exit_with_error(str(error))
            _exit_with_error(f"the worker stopped: {describe_error(error)}", error)
        # Stopping leaves the group, which reassigns the partitions at once. The next owner repeats a running batch.
        # The timeout needs a thread: Faust suppresses cancellation while it stops, and blocks to join its own threads.
        Timer(_STOP_TIMEOUT_SECONDS, os._exit, [0]).start()
        for task in running_tasks:
            task.cancel()
        with suppress(Exception):
            await app.stop()
        os._exit(0)

    async def _process_batches(
        self, group_offsets: GroupOffsets, runner: Runner, agent_name: str, queue: EventQueue
    ) -> NoReturn:
        """Take batches from `queue` forever, run each in a thread, and commit its offsets.

        A batch is whatever is queued, so a single message never waits for a full batch.
        """
        executor = ThreadPoolExecutor(1, agent_name)
        while True:
            events = [await queue.get()]
            await asyncio.sleep(_BATCH_LINGER_SECONDS)
            events += [queue.get_nowait() for _ in range(queue.qsize())]
            runner.record_heartbeat()
            batch = [Message.from_consumer_record(event.message, event.message.timestamp) for event in events]
            future = asyncio.wrap_future(executor.submit(runner.run, batch))
            while not future.done():
                await asyncio.wait([future], timeout=1)
                self._exit_if_stalled(runner, agent_name, runner.retry_reason or "its batch has not returned")
            future.result()
            while not await group_offsets.commit_events(events):
                await asyncio.sleep(0.5)
                self._exit_if_stalled(runner, agent_name, "it cannot commit its offsets")

    def _exit_if_stalled(self, runner: Runner, agent_name: str, error_message: str) -> None:
        """Log `error_message` and exit with status 1 if `runner` has stalled too long, other than for Triton."""
        is_excused = self.health.is_excused_by_triton(agent_name)
        if not is_excused and runner.stalled_seconds > self.settings.stall_timeout_seconds:
            _exit_with_error(
                f"the {agent_name} agent has made no progress for {runner.stalled_seconds:.0f} s: {error_message}"
            )

    async def _poll_timers(self) -> None:
        """Enqueue the jobs of due timers twice a second, forever.

        Each poll also rebuilds a lost index, so an idle worker recovers from a flushed Redis too.
        """

        def report_rebuild() -> None:
            self.health.index_error = "the index is being rebuilt"

        def enqueue_due_jobs() -> None:
            with translate_client_errors():
                self.index_epoch.ensure_index(report_rebuild)
                self.cluster.jobs.enqueue_due_jobs()

        while True:
            try:
                await asyncio.to_thread(enqueue_due_jobs)
                self.health.index_error = ""
            except UnavailableError as error:
                if self.health.index_error != str(error):
                    log.warning("cannot poll the embargo timers: %s", error)
                self.health.index_error = str(error)
            await asyncio.sleep(_TIMER_POLL_SECONDS)


def _check_servers(settings: Settings) -> None:
    """Run the start-up checks, and raise `BildtextError` naming a wrong setting.

    A feed that has published records may have to withdraw them, so for it an unreachable Triton is only logged.
    """
    with closing(Cluster(settings.model_copy(update={"triton": None}))) as cluster:
        preflight.check_worker(cluster)
    with OffsetReader(settings) as reader:
        has_records = any(reader.get_offset_ranges(cluster.topics.captions).values())
    try:
        preflight.check_servers(settings.model_copy(update={"startup_seconds": 0} if has_records else {}), "triton")
    except UnavailableError as error:
        if not has_records:
            raise
        log.warning("starting without Triton: %s", error)


def _build_app(settings: Settings, loop: asyncio.AbstractEventLoop) -> faust.App:
    """Return a Faust app without agents, tables or a web server, whose consumer group is `settings.group`."""
    faust_workarounds.force_read_committed()
    faust_workarounds.patch_batch_decoding()
    return faust.App(
        settings.group,
        loop=loop,
        broker=[f"kafka://{address}" for address in (settings.kafka or "").split(",")],
        broker_credentials=faust_workarounds.build_credentials(settings),
        datadir=settings.home / "faust",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        stream_buffer_maxsize=64,
        stream_wait_empty=False,
        stream_recovery_delay=0,
        consumer_metadata_max_age_ms=5000,  # how soon a recreated topic or an added partition is assigned
        broker_max_poll_records=64,
        broker_session_timeout=settings.session_timeout_seconds,
        broker_request_timeout=max(90, settings.session_timeout_seconds),
        broker_heartbeat_interval=min(1, settings.session_timeout_seconds / 4),
        # After this interval Faust leaves the group permanently but keeps running. The stall timeout exits instead.
        broker_max_poll_interval=20 * 24 * 3600,
    )


async def _enqueue_events(queue: EventQueue, stream: faust.Stream[Any]) -> None:
    """Put each event of `stream` into `queue` without acknowledging it. Waits while the queue is full."""
    async for event in stream.noack().events():
        await queue.put(event)


async def _run_until_crashed(app: faust.App) -> None:
    """Start `app`, and return when it crashes or stops."""
    app.finalize()
    await app.start()
    await app.wait()


def _exit_with_error(error_message: str, error: BaseException | None = None) -> NoReturn:
    """Log `error_message` as critical and exit at once with status 1, without running cleanup handlers."""
    log.critical("%s", error_message, exc_info=error)
    os._exit(1)  # a batch's executor may never return


@cache
def _get_dry_run_worker(settings: Settings) -> Worker:
    """Return this process's cached `Worker`, which is never started: only its steps are used."""
    return Worker(settings)


def _process_dry_run(settings: Settings, message: Message) -> None:
    """Process `message` with its topic's step without publishing anything. Runs in a dry-run subprocess."""
    _get_dry_run_worker(settings).steps[message.topic].process_dry_run(message)
