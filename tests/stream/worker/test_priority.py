"""Restrictions and urgent items overtake a backlog, and restrictions need no model."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from bildtext.desk.stream.decisions import DecisionWriter
from bildtext.pipeline.decision_builder import DecisionRequest
from bildtext.schema.record import Record
from bildtext.stream.recovery import delete_keys_with_prefix
from bildtext.stream.redis.rate_counters import RateCounters
from bildtext.stream.worker import caption_step
from bildtext.stream.worker.lookahead import scanner
from support.wire_files import (
    build_article_xml,
    build_association,
    build_json_entry,
    build_photo_xml,
    build_photo_zip,
    encode_json,
)

TOMORROW = datetime.now(UTC) + timedelta(days=1)
URGENT = {"content_meta": "<urgency>2</urgency>"}
BACKLOG = [build_photo_zip(f"backlog-{index}") for index in range(40)]


def build_kill(guid):
    return build_article_xml(guid, version=2, status="canceled", headline="", body="")


def test_restrictions_overtake_a_backlog_without_models_or_cached_scenes(create_worker, environment):
    worker = create_worker()
    worker.process_files(
        *(
            build_photo_zip(guid)
            for guid in ("killed", "withheld", "embargoed", "rejected", "of-killed", "of-embargoed")
        ),
        build_article_xml("a", links=["of-killed"]),
        build_article_xml("b", links=["of-embargoed"]),
        build_article_xml("c", links=["of-killed"]),
    )
    before = worker.read_statuses()
    rejected_record = Record.from_json(json.dumps(environment.read_latest_records()["rejected", None]).encode())
    DecisionWriter(worker.cluster).write_decision(rejected_record, DecisionRequest("Ada", "reject"))
    delete_keys_with_prefix(worker.cluster.redis, f"{worker.cluster.prefix}scene:")
    worker.captioner.is_down = True
    worker.send_files(
        build_photo_xml("killed", version=2, status="canceled"),
        *BACKLOG,
        build_photo_zip("withheld", version=2, status="withheld"),
        build_photo_zip("embargoed", version=2, embargo=TOMORROW, seed=1),
        build_kill("a"),
        build_article_xml("b", version=2, links=["of-embargoed"], embargo=TOMORROW),
    )
    worker.scan_all()
    assert worker.read_statuses() == before | {
        ("killed", None): ("withdrawn", "canceled"),
        ("withheld", None): ("withdrawn", "withheld"),
        ("embargoed", None): ("held", "embargo"),
        ("rejected", None): ("withdrawn", "rejected"),
        ("of-killed", "a"): ("withdrawn", "canceled"),
        ("of-embargoed", "b"): ("held", "embargo"),
    }


def test_the_newest_message_is_scanned_first(create_worker):
    worker = create_worker()
    worker.process_files(build_photo_zip("p"))
    worker.send_files(*BACKLOG, build_photo_xml("p", version=2, status="canceled"))
    for _ in range(2):  # the input, then its job
        worker.scanner.scan_once(worker.group_lag)
    assert worker.read_statuses() == {("p", None): ("withdrawn", "canceled")}


def test_a_kill_removes_the_text_that_an_embedded_photo_gave_to_another_record(create_worker, environment):
    def build_entry(guid, photo_version, caption, **fields):
        association = build_association("p", version=photo_version, caption=caption)
        return encode_json(build_json_entry(guid, associations=[association], **fields))

    worker = create_worker()
    worker.process_files(build_entry("a", 2, "Ein Geheimnis liegt im Hafen."), build_entry("b", 1, "Ein Boot legt ab."))
    assert "Geheimnis" in environment.read_latest_records()["p", "b"]["caption"]
    worker.captioner.is_down = True
    worker.send_files(encode_json(build_json_entry("a", version=2, pubstatus="canceled")))
    worker.scan_all()
    assert "Geheimnis" not in json.dumps(list(environment.read_latest_records().values()))


def test_a_kill_preempts_a_job_that_waits_for_the_models(create_worker, environment, monkeypatch):
    text = "Der Leuchtturm Westerhever auf Eiderstedt bekommt einen neuen Anstrich."
    worker, caption_photos = create_worker(), caption_step.caption_photos

    def caption_then_kill(*arguments, **options):
        photos = caption_photos(*arguments, **options)
        assert [result.record.article.match for result in photos[0].results] == ["similarity"]
        monkeypatch.setattr(caption_step, "caption_photos", caption_photos)
        worker.send_files(build_kill("a"))
        worker.scan_all()
        return photos

    monkeypatch.setattr(caption_step, "caption_photos", caption_then_kill)
    worker.process_files(
        build_photo_zip("p", caption=text),
        build_article_xml("a", headline="Leuchtturm Westerhever wird saniert", body=text),
    )
    assert {(bool(record["article"]), record["status"]) for record in environment.read_published_records()} == {
        (True, "withdrawn"),
        (False, "ready"),
    }


def test_urgent_items_and_their_partners_overtake_a_backlog(create_worker):
    worker = create_worker(settle_seconds=5)
    worker.send_files(
        *BACKLOG,
        build_photo_zip("of-urgent-article"),
        build_article_xml("urgent-article", links=["of-urgent-article"], **URGENT),
        build_article_xml("of-urgent-photo", links=["urgent-photo"]),
        build_photo_zip("urgent-photo", **URGENT),
        build_photo_zip("urgent-alone", **URGENT),
    )
    for _ in range(5):
        worker.scan_all()
        worker.scanner.urgent_input.process_queued()
        worker.scanner.priority_jobs.process_queued()
        worker.now += 5
    assert worker.read_statuses() == {
        ("of-urgent-article", "urgent-article"): ("ready",),
        ("urgent-photo", "of-urgent-photo"): ("ready",),
        ("urgent-alone", None): ("ready",),
    }


def test_a_message_that_crashed_the_scan_twice_is_left_to_its_agent(create_worker, monkeypatch):
    worker = create_worker()
    worker.send_files(build_photo_xml("p"))
    monkeypatch.setattr(scanner, "preview_items", lambda _: (_ for _ in ()).throw(SystemExit))
    monkeypatch.setattr(worker.cluster.redis, "delete", lambda *_: None)  # a process that dies runs no cleanup
    for _ in range(2):
        with pytest.raises(SystemExit):
            worker.scan_all()
    worker.scan_all()


def test_a_producers_timestamp_does_not_enter_the_latency(environment):
    environment.send_files(build_photo_xml("old"), timestamp=datetime.now(UTC) - timedelta(days=30))
    environment.process_files(build_photo_xml("new"))
    totals = RateCounters(environment.cluster.redis, environment.cluster.prefix).get_totals(15)
    assert totals.record_counts.total() == 2
    assert totals.mean_latency_seconds < 900
