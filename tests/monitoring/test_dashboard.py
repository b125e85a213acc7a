"""The dashboard's queries, against a real Prometheus that scrapes the live stack."""

import json
import math
import os
import re
import subprocess
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import pytest
import yaml

from bildtext.local import scrape_targets
from bildtext.local.prometheus import build_service
from bildtext.local.service import find_free_ports
from support.scraping import http_get
from support.servers import COMMAND, wait_until
from support.wire_files import build_article_xml, build_photo_zip

GRAFANA_DIRECTORY = Path(__file__).parents[2] / "deploy" / "grafana"
DASHBOARD = json.loads((GRAFANA_DIRECTORY / "dashboards" / "bildtext.json").read_text("utf-8"))
QUERIES = [(panel["title"], target["expr"]) for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def test_no_panels_overlap_and_each_has_a_description():
    def get_grid_cells(panel):
        x, y, width, height = (panel["gridPos"][name] for name in "xywh")
        return {(column, row) for column in range(x, x + width) for row in range(y, y + height)}

    for first, second in combinations(DASHBOARD["panels"], 2):
        assert first["id"] != second["id"] and not get_grid_cells(first) & get_grid_cells(second), (
            first["title"],
            second["title"],
        )
    assert all(panel["description"] and panel["targets"] for panel in DASHBOARD["panels"] if panel["type"] != "row")


def test_the_provisioned_data_source_has_the_type_that_the_panels_use():
    [source] = yaml.safe_load((GRAFANA_DIRECTORY / "provisioning/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    [variable] = DASHBOARD["templating"]["list"]
    assert variable["query"] == source["type"]
    panel_source_uids = {panel["datasource"]["uid"] for panel in DASHBOARD["panels"] if panel["type"] != "row"}
    assert panel_source_uids == {f"${{{variable['name']}}}"}


def test_every_panel_has_data(stack, tmp_path):
    if not stack.triton:
        pytest.skip("Triton cannot run here")
    (watched_directory := tmp_path / "drop").mkdir()
    [port] = find_free_ports(1)
    server = build_service(
        tmp_path / "prometheus", port, scrape_targets.get_targets_directory(stack.home), scrape_interval_seconds=1
    )
    api_url = f"http://127.0.0.1:{port}/api/v1"

    def query_values(query):
        query = query.replace("$__rate_interval", "5m").replace("$__range", "3h")
        response = http_get(f"{api_url}/query", query=query).json()
        assert response["status"] == "success", (query, response)
        return [value for series in response["data"]["result"] if math.isfinite(value := float(series["value"][1]))]

    with ExitStack() as exit_stack:
        ingest = subprocess.Popen(
            [*COMMAND, "ingest", "--watch", watched_directory], env=os.environ | stack.environment
        )
        for process in (ingest, server.start(tmp_path / "prometheus.log")):
            exit_stack.enter_context(process)
            exit_stack.callback(process.terminate)
        wait_until(server.is_ready)
        wait_until(lambda: query_values("count(count by (job) (up == 1)) == 4 and sum(bildtext_ready) == 3"))

        for index, fields in enumerate([{}, {"caption": ""}]):
            (watched_directory / f"{index}.zip").write_bytes(
                build_photo_zip(f"charted-{index}", seed=7100 + index, **fields)
            )
        (watched_directory / "story.xml").write_bytes(
            build_article_xml("charted-story", links=["charted-0", "charted-1"])
        )
        assert http_get(stack.desk_url).is_success
        wait_until(lambda: query_values('increase(bildtext_records_total{match="link", status="review"}[5m]) > 0'))
        wait_until(lambda: query_values('increase(nv_inference_count{model="encoder"}[5m]) > 0'))

        assert [(title, query) for title, query in QUERIES if not query_values(query)] == []
        [group] = http_get(f"{api_url}/rules").json()["data"]["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        # An alert on a metric that nothing exports never fires.
        exported_names = set(http_get(f"{api_url}/label/__name__/values").json()["data"])
        referenced_names = {
            name for rule in group["rules"] for name in re.findall(r"bildtext[_:][\w:]+", rule["query"])
        }
        assert referenced_names - exported_names == set()
    assert [target.name for target in scrape_targets.list_targets(stack.home)] == ["desk", "triton", "worker-1"]
