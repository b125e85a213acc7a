"""A home keeps its ports, and `status` finds every stack that belongs to it."""

import os
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from bildtext.local import scrape_targets
from bildtext.local.addresses import assign_addresses
from bildtext.local.service import LOOPBACK, ProcessId
from bildtext.local.stack import Stack
from bildtext.local.status import collect_status
from bildtext.settings import Settings


def write_starting_stack(home, **changes):
    home.mkdir(exist_ok=True)
    stack = Stack(
        supervisor=ProcessId.from_pid(os.getpid()),
        processes={},
        ready=False,
        kafka=f"{LOOPBACK}:1",
        redis=f"redis://{LOOPBACK}:2",
        triton=None,
        metrics_urls=(),
        topic_prefix="wire",
        group="bildtext",
    )
    replace(stack, **changes).write_to(home)


def test_ports_and_password_survive_a_start_with_fewer_listeners(tmp_path):
    first = assign_addresses(tmp_path, ["kafka", "worker-2-metrics"])
    assign_addresses(tmp_path, ["kafka"])
    assert assign_addresses(tmp_path, ["worker-2-metrics", "kafka"]) == first
    assert (tmp_path / "addresses.json").stat().st_mode & 0o077 == 0


def test_only_a_port_that_is_in_use_moves_with_a_warning(tmp_path, caplog):
    first = assign_addresses(tmp_path, ["kafka", "redis"])
    with socket.create_server((LOOPBACK, first.ports["kafka"])):
        second = assign_addresses(tmp_path, ["kafka", "redis"])
    assert second.ports["kafka"] not in first.ports.values()
    assert second.ports["redis"] == first.ports["redis"]
    assert f"port {first.ports['kafka']}, so kafka moves to port {second.ports['kafka']}" in caplog.text
    assert assign_addresses(tmp_path, ["kafka", "redis"]) == second


def test_an_invalid_address_file_is_replaced(tmp_path):
    (tmp_path / "addresses.json").write_text("{")
    assert assign_addresses(tmp_path, ["kafka"]).ports.keys() == {"kafka"}


CLIENT = """
import sys
from bildtext.local.stack import exit_on_address_change, resolve_connection_settings
from bildtext.settings import Settings
exit_on_address_change(resolve_connection_settings(Settings(home=sys.argv[1])), ["kafka"])
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.slow
def test_a_client_exits_when_its_server_has_moved(tmp_path):
    write_starting_stack(tmp_path)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", CLIENT, tmp_path], text=True, **pipes) as client:
        client.stdout.readline()
        write_starting_stack(tmp_path, kafka=f"{LOOPBACK}:3")
        assert client.wait(120) == 1
        assert "new address for kafka" in client.stderr.read()


def test_a_target_whose_pid_was_reused_is_stale(tmp_path):
    with scrape_targets.register_target(tmp_path, "ingest", 2):
        scrape_targets.replace_targets(tmp_path, {})
        assert len(scrape_targets.list_targets(tmp_path)) == 1
        os.utime(next(scrape_targets.get_targets_directory(tmp_path).iterdir()), (0, 0))
        assert scrape_targets.list_targets(tmp_path) == []


@pytest.mark.parametrize("name", ["demo-stack", "demo-stack-temporary"])
def test_status_reports_a_demo_alone_and_lists_it_beside_the_main_stack(tmp_path, name):
    write_starting_stack(tmp_path / name)
    status = collect_status(Settings(home=tmp_path))
    assert (status.running, status.home, status.other_stacks) == (True, str(tmp_path / name), [])
    write_starting_stack(tmp_path)
    status = collect_status(Settings(home=tmp_path))
    assert (status.home, status.other_stacks) == (str(tmp_path), [str(tmp_path / name)])


def test_a_stack_file_without_a_live_process_is_no_stack(tmp_path):
    write_starting_stack(tmp_path, supervisor=ProcessId(os.getpid(), 0))
    assert not collect_status(Settings(home=tmp_path)).running
