"""Reports a replay's progress to the terminal, to its metrics endpoint and, through Redis, to the workers'."""

from collections.abc import Callable, Iterator

from prometheus_client import Metric
from prometheus_client.registry import Collector
from rich.progress import Progress

from bildtext.monitoring.endpoint import Heartbeat
from bildtext.replay.process import ReplayProcess
from bildtext.stream.redis.rate_counters import RateCounters, ReplayProgress, build_replay_gauges


class ProgressReporter(Collector):
    """Tracks the completed and total counts of each stage, and collects them as Prometheus gauges."""

    def __init__(self, process: ReplayProcess, progress_bars: Progress) -> None:
        self._process, self._progress_bars = process, progress_bars
        self._stall_timeout_seconds = process.cluster.settings.stall_timeout_seconds
        self._rate_counters = RateCounters(process.cluster.redis, process.cluster.prefix)
        self._stages: ReplayProgress = {}
        self.heartbeat = Heartbeat("the replay", self._stall_timeout_seconds)

    def start_stage(self, stage: str, completed: int, total: int) -> Callable[[int], None]:
        """Show `stage` at `completed` of `total`, and return a function that advances it by a count."""
        task_id = self._progress_bars.add_task(stage.capitalize(), total=total, completed=completed)
        self._record_progress(stage, completed, total)

        def advance_stage(count: int) -> None:
            self._progress_bars.advance(task_id, count)
            self._record_progress(stage, self._stages[stage][0] + count, total)

        return advance_stage

    def collect(self) -> Iterator[Metric]:
        """Yield the progress gauges of the started stages."""
        return build_replay_gauges(self._stages)

    def _record_progress(self, stage: str, completed: int, total: int) -> None:
        """Update the counts of `stage`, renew the heartbeat, and write all counts to Redis with retries."""
        self._stages[stage] = completed, total
        self.heartbeat.record_progress()
        self._process.call_with_retry(
            lambda: self._rate_counters.put_replay_progress(
                self._process.request.topic, self._stages, self._stall_timeout_seconds
            )
        )
