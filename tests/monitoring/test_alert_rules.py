"""The Prometheus configuration and alert rules in deploy/."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from bildtext.downloads import get_cache_directory

PROMETHEUS_DIRECTORY = Path(__file__).parents[2] / "deploy" / "prometheus"


@pytest.fixture(scope="module")
def promtool():
    """The path of promtool. conda-forge's Prometheus lacks it; Debian's package has it and unpacks without root."""
    if path := shutil.which("promtool"):
        return path

    def unpack_package(directory):
        subprocess.run(["apt-get", "download", "prometheus"], cwd=directory, check=True, capture_output=True)
        subprocess.run(["dpkg-deb", "--extract", *directory.glob("*.deb"), directory], check=True)

    try:
        return (
            shutil.which(get_cache_directory("promtool", "promtool", unpack_package) / "usr" / "bin" / "promtool")
            or skip_or_fail()
        )
    except OSError, subprocess.CalledProcessError:
        return skip_or_fail()


def skip_or_fail():
    """Skip the test because promtool is missing, or fail it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)("needs promtool on PATH")


@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules rules_test.yml"])
def test_promtool_passes(promtool, command):
    completed_process = subprocess.run(
        [promtool, *command.split()], cwd=PROMETHEUS_DIRECTORY, capture_output=True, text=True
    )
    assert completed_process.returncode == 0, completed_process.stdout + completed_process.stderr


def test_every_alert_has_a_test_case_documentation_and_an_action():
    [group] = yaml.safe_load((PROMETHEUS_DIRECTORY / "rules.yml").read_text())["groups"]
    cases, documentation = (
        (PROMETHEUS_DIRECTORY / "rules_test.yml").read_text(),
        (PROMETHEUS_DIRECTORY.parents[1] / "docs" / "monitoring.md").read_text(),
    )
    alerts = [rule for rule in group["rules"] if "alert" in rule]
    assert len(alerts) >= 5
    for rule in alerts:
        assert f'alertname="{rule["alert"]}"' in cases
        assert rule["alert"] in documentation
        assert rule["annotations"].keys() == {"summary", "action"}
        assert rule["labels"]["severity"] in ("warning", "critical")
