"""The local stack leaves no process behind, listens on loopback only, and keeps its topics."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from bildtext.local import scrape_targets, triton_environment
from bildtext.local.stack import Stack, find_running_stack
from bildtext.local.supervisor import Supervisor, create_home
from bildtext.settings import Settings
from support.scraping import http_get
from support.servers import COMMAND, LocalStack, wait_until
from support.wire_files import build_photo_zip


def list_stack_processes(home):
    supervisor = psutil.Process(Stack.read_from(home).supervisor.pid)
    return [supervisor, *supervisor.children(recursive=True)]


def list_surviving_processes(processes):
    return [
        process for process in psutil.wait_procs(processes, timeout=3)[1] if process.status() != psutil.STATUS_ZOMBIE
    ]


def test_every_server_listens_on_loopback_only(stack):
    listening = [
        connection
        for process in list_stack_processes(stack.home)
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    ]
    addresses = [ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:")) for connection in listening]
    assert len(addresses) >= 4
    assert all(address.is_loopback for address in addresses)


def test_a_second_stack_in_the_same_home_is_refused(stack):
    completed_process = stack.run_command("up", check=False)
    assert (completed_process.returncode, "already running" in completed_process.stderr) == (1, True)
    assert find_running_stack(stack.home)


DEMO_ON_A_RUNNING_STACK = """
import sys
from pathlib import Path
from bildtext.commands import main, stack
from bildtext.local.stack import Stack
home = Path(sys.argv.pop(1))
stack._start_detached = lambda settings, options: print(*options) or Stack.read_from(home)
main()
"""


def test_a_demo_that_stays_ends_without_a_terminal_on_an_address_that_works(stack):
    command = [sys.executable, "-c", DEMO_ON_A_RUNNING_STACK, stack.home, "demo", "--stay", "15"]
    completed_process = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=True
    )
    assert completed_process.stdout.startswith("--stop-after=15") and "Katze" in completed_process.stdout
    assert http_get(completed_process.stderr.split()[-1]).is_success


def test_a_process_that_was_killed_is_no_longer_a_target(tmp_path):
    scrape_targets.replace_targets(tmp_path, {"worker-1": 1})
    script = "import os, sys, pathlib; from bildtext.local.scrape_targets import register_target; "
    script += "context = register_target(pathlib.Path(sys.argv[1]), 'ingest', 2); context.__enter__(); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert len(list(scrape_targets.get_targets_directory(tmp_path).iterdir())) == 2
    assert scrape_targets.list_targets(tmp_path) == [
        scrape_targets.ScrapeTarget("worker-1", "bildtext-worker", "127.0.0.1:1")
    ]


@contextmanager
def run_in_background(local_stack, output_path, *arguments):
    with output_path.open("wb") as output:
        process = subprocess.Popen([*COMMAND, *arguments], env=os.environ | local_stack.environment, stdout=output)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.mark.server
def test_ctrl_c_and_down_after_a_killed_supervisor_leave_nothing_and_clients_reconnect(tmp_path):
    local_stack = LocalStack(tmp_path / "a [home]")
    inbox, tail_output = tmp_path / "inbox", tmp_path / "tail.jsonl"
    inbox.mkdir()
    (tmp_path / "photo.zip").write_bytes(build_photo_zip("kept"))
    up = subprocess.Popen([*COMMAND, "up", "--workers", "0", "--no-desk"], env=os.environ | local_stack.environment)
    clients = ExitStack()
    try:
        wait_until(lambda: (stack := Stack.read_from(local_stack.home)) and stack.ready, 600)
        addresses = local_stack.kafka, local_stack.redis, local_stack.triton
        tail = clients.enter_context(run_in_background(local_stack, tail_output, "tail", "--format", "jsonl"))
        watcher = clients.enter_context(run_in_background(local_stack, tmp_path / "out", "ingest", "--watch", inbox))
        local_stack.run_command("ingest", tmp_path / "photo.zip")
        wait_until(lambda: len(scrape_targets.list_targets(local_stack.home)) == 2)
        wait_until(psutil.Process(tail.pid).net_connections)
        processes = list_stack_processes(local_stack.home)[1:]
        up.send_signal(signal.SIGINT)
        assert up.wait(90) == 0
        assert list_surviving_processes(processes) == []
        assert json.loads(local_stack.run_command("status", "--json", check=False).stdout)["running"] is False
        (inbox / "photo.zip").write_bytes(build_photo_zip("sent-while-down"))

        local_stack.run_command("up", "--detach", "--monitoring")
        assert (local_stack.kafka, local_stack.redis, local_stack.triton) == addresses
        wait_until(lambda: all(guid in tail_output.read_text() for guid in ('"kept"', '"sent-while-down"')))
        status = json.loads(local_stack.run_command("status", "--json").stdout)
        assert status["states"][f"ingest-pid{watcher.pid}"] == "ready"
        assert http_get(status["desk_url"]).is_success
        query = f"{status['prometheus_url']}api/v1/query"
        wait_until(lambda: http_get(query, query='bildtext_ready{instance="worker-1"} == 1').json()["data"]["result"])
        processes = list_stack_processes(local_stack.home)
        processes[0].kill()
        wait_until(lambda: not find_running_stack(local_stack.home))
        status = json.loads(local_stack.run_command("status", "--json", check=False).stdout)
        assert (status["running"], status["healthy"], status["states"]["kafka"]) == (True, False, "running")
        assert "supervisor" in status["problems"][0]
    finally:
        clients.close()
        local_stack.run_command("down")
        up.wait(90)
    assert list_surviving_processes(processes) == []


def test_where_triton_cannot_run_the_workers_use_their_own_models(environment, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(triton_environment.sys, "platform", "darwin")
    reason = triton_environment.get_unsupported_reason()
    monkeypatch.undo()
    monkeypatch.setattr(triton_environment, "get_unsupported_reason", lambda: reason)
    create_home(tmp_path)
    assert Supervisor(Settings(home=tmp_path), 1).settings.triton is None
    assert "Linux only, so each worker runs the models in its own process" in caplog.text

    environment.start_worker(triton=None)
    environment.send_files(build_photo_zip("p"))
    assert wait_until(environment.read_published_records)[0]["scene"]
