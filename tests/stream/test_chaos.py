"""Runs a feed through a stack while its processes are killed, and verifies the output topics."""

import psutil
import pytest

from support.chaos.run import run_chaos
from support.chaos.verifier import count_violations
from support.servers import LocalStack


@pytest.mark.server
def test_nothing_is_lost_stale_resurrected_or_leaked(tmp_path):
    with LocalStack.start_stack(tmp_path / "my stack ü", workers=2, session_timeout_seconds=5) as stack:
        faults = ["Redis flushed", "Redis restarted", "input truncated", "Triton stub killed"]
        feed, counts = run_chaos(stack, photo_count=156, kill_count=3, max_delay_seconds=1, fault_names=faults)
        assert {name for name, count in counts.items() if count} <= {"duplicates"}, counts

        stack.run_command("replay", "--output-topic", "replayed", check=False)
        assert not any(count_violations(stack.kafka, "replayed", feed).values())

        # Wrong expectations prove that the verifier detects violations.
        feed.expected |= {("p0-1", "a0"): ("text", 1, 2), ("missing", None): ("text", 1, None)}
        violations = count_violations(stack.kafka, "replayed", feed)
        assert (violations["lost"], violations["stale"]) == (1, 1)

        processes = psutil.Process(stack.supervisor.pid).children(recursive=True)
    assert not psutil.wait_procs(processes, timeout=5)[1]
