"""Positions and commits a worker's Faust consumer according to the group's checkpoints."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from threading import Lock
from typing import Any, NoReturn

import faust
from faust.types import TP, EventT
from kafka import TopicPartition
from redis import RedisError

from bildtext.errors import BildtextError, UnavailableError
from bildtext.retry import call_with_retry
from bildtext.stream.checkpoints import Checkpoint, CheckpointLog, GroupPosition
from bildtext.stream.clients import OffsetReader, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.rollback import Rollback
from bildtext.stream.worker import faust_workarounds

log = logging.getLogger(__name__)

_CHECKPOINT_INTERVAL_SECONDS = 5
_IDLE_SECONDS = 0.3
_UNKNOWN_GENERATION = "unknown"


class Checkpointer:
    """Saves the group's checkpoints, and carries out rollbacks. Connects on first use; thread-safe."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rollback, self._index_epoch = Rollback(cluster), IndexEpoch(cluster)
        self._lock = Lock()
        self._clients = ExitStack()
        self._checkpoint_log: CheckpointLog | None = None

    def update_checkpoint(self) -> Checkpoint:
        """Save the group's position if it has changed, and return it. Blocks, and raises `UnavailableError`."""
        # The admin client's context translates an error, and closes the clients so that the next call reconnects.
        with self._lock, self._clients as clients:
            checkpoint_log, self._checkpoint_log = self._checkpoint_log, None
            if checkpoint_log is None:
                settings, topics = self._cluster.settings, get_agents_by_topic(self._cluster.topics)
                admin_client = clients.enter_context(open_admin_client(settings))
                reader = clients.enter_context(OffsetReader(settings))
                checkpoint_log = CheckpointLog(self._cluster, admin_client, reader, topics)
            position = checkpoint_log.get_position()
            if position.is_rollback:
                self._prepare_rollback(position)
            if not position.is_saved:
                checkpoint_log.save_checkpoint(position.checkpoint)
            with suppress(RedisError, UnavailableError):  # the hold also expires
                self._rollback.release_hold_if_reached(position.checkpoint, self._index_epoch.get_current_epoch)
            self._checkpoint_log, self._clients = checkpoint_log, clients.pop_all()
            return position.checkpoint

    def close(self) -> None:
        """Close the Kafka clients."""
        self._clients.close()

    def _prepare_rollback(self, position: GroupPosition) -> None:
        """Log the rollback, and invalidate the index if it may hold something that Kafka has lost."""
        for topic, number in position.truncated:
            log.error("Kafka has lost acknowledged messages at the end of %s/%d", topic, number)
        log.info("a partition has a new leader or a shorter log: resuming from the last intact checkpoint")
        if position.may_have_lost_data:
            self._rollback.record_position(position)
            self._index_epoch.invalidate_index()


class GroupOffsets:
    """Replaces the consumer's seek to the committed offsets, and adds the checkpoint generation to its commits."""

    def __init__(self, app: faust.App, cluster: Cluster) -> None:
        """Block until a pending rollback is saved, so that the worker starts on a consistent index."""
        self._app = app
        self._checkpointer = Checkpointer(cluster)
        call_with_retry(self._checkpointer.update_checkpoint, timeout_seconds=cluster.settings.stall_timeout_seconds)
        self._generations: dict[int | None, str] = {}
        """The checkpoint generation from which the consumer reads, by the current consumer group generation."""
        self._has_committed = asyncio.Event()
        faust_workarounds.replace_seek_to_committed(app, self._seek_to_checkpoint)

    async def commit_events(self, events: Sequence[EventT[Any]]) -> bool:
        """Commit the offsets after `events`, which must be processed, like all earlier events of their partitions.

        Return False if Kafka fails the commit, which the caller should then retry.
        """
        offsets = {
            TP(event.message.topic, event.message.partition): event.message.offset + 1
            for event in events
            # After a rebalance, this worker or another reads the partition again from its last commit.
            if event.message.generation_id == self._app.consumer_generation_id
        }
        is_committed = await faust_workarounds.commit_offsets(self._app, offsets, self._get_generation())
        self._has_committed.set()
        return is_committed

    async def save_checkpoints(self) -> NoReturn:
        """Save checkpoints forever. After a rollback, rejoin the group in order to seek again."""
        while True:
            await self._wait_for_checkpoint_time()
            group_generation = self._app.consumer_generation_id
            checkpoint = await self._try_update_checkpoint()
            is_stable = group_generation == self._app.consumer_generation_id and not self._app.rebalancing
            is_reading = is_stable and self._generations and self._app.consumer.assignment()
            if checkpoint and is_reading and checkpoint.generation != self._get_generation():
                await faust_workarounds.rejoin_group(self._app)

    async def _wait_for_checkpoint_time(self) -> None:
        """Return when a series of commits has ended, and after the checkpoint interval at the latest."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CHECKPOINT_INTERVAL_SECONDS):
                await self._has_committed.wait()
                while self._has_committed.is_set():
                    self._has_committed.clear()
                    await asyncio.sleep(_IDLE_SECONDS)

    def _get_generation(self) -> str:
        return self._generations.get(self._app.consumer_generation_id, _UNKNOWN_GENERATION)

    async def _try_update_checkpoint(self) -> Checkpoint | None:
        """Return the current checkpoint, or log a warning and return None while a server or a topic is unavailable."""
        try:
            return await asyncio.to_thread(self._checkpointer.update_checkpoint)
        except BildtextError as error:
            log.warning("cannot save a checkpoint: %s", error)
            return None

    async def _seek_to_checkpoint(self) -> dict[TP, int]:
        """Seek the assigned partitions to the group's position, commit it, and return it. Waits out an outage."""
        group_generation = self._app.consumer_generation_id
        self._generations = self._generations or {None: _UNKNOWN_GENERATION}
        while (checkpoint := await self._try_update_checkpoint()) is None:
            await asyncio.sleep(1)
        if group_generation != self._app.consumer_generation_id:
            return {}
        # After a second seek in one group generation, older events must not commit under a newer checkpoint.
        self._generations = {group_generation: self._generations.get(group_generation, checkpoint.generation)}
        entries = checkpoint.by_partition
        offsets = {
            partition: entry.group_offset if (entry := entries.get(TopicPartition(*partition))) else 0
            for partition in self._app.consumer.assignment()
        }
        await faust_workarounds.seek_partitions(self._app, offsets)
        # Kafka's tools and autoscalers know only the commits.
        await faust_workarounds.commit_offsets(self._app, offsets, checkpoint.generation)
        return offsets
