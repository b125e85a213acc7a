"""The desk's routes, on real Kafka, Redis and Triton."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
from fastapi.testclient import TestClient

from bildtext.desk.app import create_app
from bildtext.desk.editors import Editors
from bildtext.desk.state import Desk
from bildtext.desk.stream import consumer
from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import Feed
from bildtext.local.service import find_free_ports
from bildtext.stream.clients import OutgoingMessage
from desk.helpers import build_record, list_entries
from support.servers import COMMAND, is_ready, wait_until
from support.wire_files import build_article_xml, build_jpeg, build_photo_xml, build_photo_zip

EDITED_CAPTION = "Die neue Fähre wartet am Kai auf Fahrgäste."
FUTURE = "2099-01-01T00:00:00+01:00"


def test_one_concurrent_edit_wins_and_survives_correction_but_not_withdrawal(desk):
    desk.run_pipeline(build_photo_zip("p"), build_article_xml("a", links=["p"]))
    displayed_entry = desk.get_entry("p")
    assert desk.fetch_html().xpath("//section[@class='from-article']//span[@class='article']")
    assert desk.post_decision(displayed_entry, "Ada", "edit", caption=" ").json() == {"detail": "caption is empty"}

    with ThreadPoolExecutor() as pool:
        names = ["Ada", "Ben"]
        responses = list(
            pool.map(
                lambda name: desk.post_decision(displayed_entry, name, "edit", caption=f"{EDITED_CAPTION} ({name})"),
                names,
            )
        )
    (winner, _), (loser, conflict_response) = sorted(
        zip(names, responses, strict=True), key=lambda pair: pair[1].status_code
    )
    assert (conflict_response.status_code, winner in conflict_response.json()["detail"]) == (409, True)
    desk.run_pipeline()
    assert desk.environment.read_latest_records()["p", "a"]["caption"] == f"{EDITED_CAPTION} ({winner})"
    assert f"Edited by {winner}" in desk.fetch_html(lang="en").text_content()
    assert desk.post_decision(displayed_entry, loser, "reject").status_code == 409

    desk.run_pipeline(build_article_xml("a", version=2, links=["p"], body="Die Fähre ist doch nicht neu."))
    page_text = desk.fetch_html(status="review").text_content()
    assert all(text in page_text for text in (EDITED_CAPTION, "Source changed", "doch nicht neu"))

    image_response = desk.client.get(f"/records/{displayed_entry.id}/picture")
    assert (image_response.content[:2], image_response.headers["cache-control"]) == (b"\xff\xd8", "no-store")
    edited_entry = desk.get_entry("p")
    desk.run_pipeline(build_photo_xml("p", version=2, status="canceled"))
    assert desk.client.get(f"/records/{displayed_entry.id}/picture").status_code == 404
    for path in (
        "/",
        f"/?record={displayed_entry.id}",
        f"/records/{displayed_entry.id}",
        f"/records/{displayed_entry.id}/articles?q=Kiel",
    ):
        assert "Fähre" not in desk.client.get(path).text
    assert desk.fetch_html(q="Fahrgäste").xpath("//ol/li") == []
    assert desk.post_decision(edited_entry, winner, "accept").status_code == 409
    assert desk.post_decision(desk.get_entry("p"), winner, "reopen").is_client_error


def test_only_public_articles_are_offered_and_article_change_can_be_undone(desk):
    article_fields = {
        "headline": "Leuchtturm wird saniert",
        "body": "Der Leuchtturm von Holmsund bekommt ein neues Dach.",
    }
    embargoed_article = build_article_xml("secret", embargo=FUTURE, links=["held"], **article_fields)
    desk.run_pipeline(
        build_photo_zip("p"),
        build_article_xml("a", links=["p"]),
        build_article_xml("b", **article_fields),
        embargoed_article,
    )
    displayed_entry = desk.get_entry("p")

    def search_articles(search_text):
        return desk.fetch_html(f"/records/{displayed_entry.id}/articles", q=search_text).xpath("//@data-article")

    assert search_articles("holmsund") == search_articles("b") == ["b"]
    assert search_articles("secret") == []
    assert desk.post_decision(displayed_entry, "Ada", "change-article", article="secret").status_code == 422

    decision = desk.post_decision(displayed_entry, "Ada", "change-article", article="b").json()
    desk.run_pipeline()
    assert (desk.get_entry("p").record.article.guid, desk.get_entry("p").record.article.match) == ("b", "editor")
    assert desk.client.post(f"/records/{displayed_entry.id}/undo", json=decision).is_success
    assert desk.client.post(f"/records/{displayed_entry.id}/undo", json=decision).status_code == 409
    desk.run_pipeline()
    assert desk.get_entry("p").record.article.guid == "a"

    # The index has the embargo before the new record is published.
    desk.environment.send_files(build_photo_zip("p", version=2, embargo=FUTURE))
    desk.environment.build_runners()[0].run(desk.environment.read_new_messages(*desk.environment.topics.inputs))
    assert desk.get_entry("p").is_public
    assert "Fähre" not in desk.client.get(f"/records/{displayed_entry.id}").text
    assert desk.client.get(f"/records/{displayed_entry.id}/picture").status_code == 404


def test_initial_load_never_exposes_a_record_that_was_withdrawn_later(environment, monkeypatch):
    records = [build_record(f"p{number}") for number in range(9)] + [build_record("p0", status="withdrawn")]
    environment.cluster.producer.send_messages(
        [OutgoingMessage(environment.topics.captions, record.key.encode(), record.to_json(), 0) for record in records]
    )
    monkeypatch.setattr(consumer, "_BATCH_SIZE", 3)
    snapshots = []

    class RecordingFeed(Feed):
        def add_messages(self, messages):
            super().add_messages(messages)
            entries = list_entries(self, status="ready")
            snapshots.append(sorted(entry.record.photo.guid for entry in entries))

    feed_consumer = consumer.FeedConsumer(environment.settings, RecordingFeed())
    feed_consumer.start()
    wait_until(lambda: not (feed_consumer.error_message or feed_consumer.backlog))
    feed_consumer.close()
    assert (snapshots[0], snapshots[-1]) == (["p7", "p8"], [f"p{number}" for number in range(1, 9)])
    assert not any("p0" in photos for photos in snapshots)


def test_restarted_desk_reports_no_removed_rows_until_the_feed_is_read(environment):
    feed = Feed()
    with closing(StreamBackend(environment.settings, feed)) as backend:
        client = TestClient(create_app(Desk(environment.settings, feed, backend), None), base_url="http://localhost")

        def get_responses():
            removed_ids = client.post("/feed", json={"rows": {"old": "stamp"}}).json()["gone"]
            return removed_ids, client.get("/records/old").status_code, client.get("/ready").status_code

        assert get_responses() == ([], 503, 503)
        backend.consumer.start()
        wait_until(lambda: not backend.consumer.error_message)
        assert get_responses() == (["old"], 404, 200)


def test_desk_command_uses_authenticated_name_and_serves_api_without_torch(environment):
    environment.process_files(build_photo_zip("p"))
    Editors(environment.directory / "editors").set_password("ada", "a long password")
    [port] = find_free_ports(1)
    process = subprocess.Popen(
        [*COMMAND, "desk", f"--port={port}"], env=os.environ | environment.settings.to_environment()
    )
    url = f"http://127.0.0.1:{port}"
    try:
        wait_until(lambda: process.poll() is not None or is_ready(f"{url}/metrics"))
        with httpx.Client(base_url=url, auth=("ada", "a long password"), trust_env=False, timeout=120) as client:
            rows = wait_until(lambda: client.post("/feed", json={"take": True}).json()["rows"])
            entry_id, fingerprint = rows.split('"')[1:4:2]
            client.post(
                f"/records/{entry_id}/decision", json={"action": "accept", "stamp": fingerprint, "editor": "Ben"}
            )
            assert [decision.editor for decision in environment.cluster.store.get_decisions(["p"])[0]] == ["ada"]
            assert 'bildtext_desk_decisions_total{action="accept",outcome="saved"} 1' in client.get("/metrics").text
            response = client.post("/v1/captions", files={"photo": ("x.jpg", build_jpeg())}).raise_for_status()
        assert response.json()["records"][0]["scene"]
        if environment.settings.triton:
            assert not any("libtorch" in mapping.path for mapping in psutil.Process(process.pid).memory_maps())
    finally:
        process.terminate()
        process.wait(30)
