"""Prometheus with bildtext's alert rules, scraping the targets that are registered in a stack's home."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

from bildtext.downloads import find_program
from bildtext.local.service import LOOPBACK, Service, get_probe_error


def find_prometheus_server() -> Path:
    """Return Prometheus 2 or later from PATH, else from conda-forge."""
    return find_program("prometheus", "prometheus", "2", min_version=(2,))


def get_rules_path() -> Path:
    """Return the path of the alert rules: inside the package in a wheel, under deploy/ in a checkout."""
    package = Path(__file__).resolve().parents[1]
    packaged = package / "prometheus" / "rules.yml"
    return packaged if packaged.is_file() else package.parents[1] / "deploy" / "prometheus" / "rules.yml"


def build_service(directory: Path, port: int, targets_directory: Path, *, scrape_interval_seconds: int = 10) -> Service:
    """Configure a Prometheus in `directory` that scrapes the files in `targets_directory`, and return its service."""
    directory.mkdir(exist_ok=True)
    shutil.copyfile(get_rules_path(), directory / "rules.yml")
    # Relative, since Prometheus would read a * or [ in the home's path as a pattern.
    target_pattern = f"{os.path.relpath(targets_directory, directory)}/*.json"
    configuration = {
        "global": {
            "scrape_interval": f"{scrape_interval_seconds}s",
            "evaluation_interval": f"{scrape_interval_seconds}s",
        },
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "local", "file_sd_configs": [{"files": [target_pattern]}]}],
    }
    (directory / "prometheus.yml").write_text(json.dumps(configuration, indent=2))  # JSON is YAML too
    address = f"{LOOPBACK}:{port}"
    command: list[str | Path] = [
        find_prometheus_server(),
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        f"--web.listen-address={address}",
        f"--web.external-url=http://{address}",
    ]
    return Service("prometheus", command, partial(_is_ready, address), working_directory=directory)


def _is_ready(address: str) -> bool:
    return not get_probe_error(f"http://{address}/-/ready")
