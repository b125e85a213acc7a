"""Editors' decisions, from the desk's writer through the review agent to the published record."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from bildtext.desk.stream.decisions import DecisionWriter
from bildtext.desk.stream.sources import SourceReader
from bildtext.errors import UnavailableError
from bildtext.pipeline.decision_builder import ConflictError, DecisionRequest
from bildtext.schema.record import Record
from bildtext.stream import dead_letters
from bildtext.stream.recovery import IndexEpoch, delete_keys_with_prefix
from bildtext.stream.worker.review_step import ReviewStep
from bildtext.stream.worker.runner import Runner
from bildtext.wire.reader import read_message
from support.wire_files import build_article_xml, build_photo_zip

EDITED_CAPTION = "Die neue Fähre wartet am Kai auf Fahrgäste."


def read_latest_record(environment):
    """Return the latest published record of photo p with article a."""
    return Record.from_json(json.dumps(environment.read_latest_records()["p", "a"]).encode())


def process_decisions(environment):
    """Run the review step on the new decisions, then the caption jobs that it enqueued."""
    index_epoch = IndexEpoch(environment.cluster)
    Runner("review", environment.cluster, index_epoch, ReviewStep(environment.cluster, index_epoch), None).run(
        environment.read_new_messages(environment.topics.reviews)
    )
    environment.process_files()


def test_an_edit_survives_redelivery_the_loss_of_redis_and_a_replay(environment):
    files = build_photo_zip("p"), build_article_xml("a", links=["p"])
    environment.process_files(*files)
    DecisionWriter(environment.cluster).write_decision(
        read_latest_record(environment), DecisionRequest("Ada", "edit", caption=EDITED_CAPTION)
    )
    process_decisions(environment)
    edited = read_latest_record(environment)
    assert (edited.caption, edited.review.editor) == (EDITED_CAPTION, "Ada")

    delete_keys_with_prefix(environment.cluster.redis, environment.cluster.prefix)
    with pytest.raises(UnavailableError, match="rebuilt"):
        DecisionWriter(environment.cluster).write_decision(edited, DecisionRequest("Ben", "reject"))
    published_count = len(environment.read_published_records())
    environment.process_files(*files)
    assert len(environment.read_published_records()) == published_count

    environment.run_command("replay", "--output-topic", f"{environment.settings.group}.again", "--workers", 1)
    assert environment.read_latest_records(f"{environment.settings.group}.again")["p", "a"]["caption"] == EDITED_CAPTION

    environment.process_files(build_article_xml("a", version=2, links=["p"], body="Die Fähre ist doch nicht neu."))
    assert (read_latest_record(environment).caption, read_latest_record(environment).reasons) == (
        EDITED_CAPTION,
        ("source-changed",),
    )


def test_only_one_of_several_concurrent_decisions_succeeds(environment):
    environment.process_files(build_photo_zip("p"), build_article_xml("a", links=["p"]))
    record = read_latest_record(environment)

    def submit_edit(editor):
        try:
            return (
                DecisionWriter(environment.cluster)
                .write_decision(record, DecisionRequest(editor, "edit", caption=f"{editor} war es."))
                .editor
            )
        except ConflictError as conflict:
            return conflict.decision.editor

    with ThreadPoolExecutor(4) as pool:
        [winner] = set(pool.map(submit_edit, ["Ada", "Ben", "Cem", "Dora"]))
    environment.send_files(b"null", b'{"format": 2}', EDITED_CAPTION.encode(), topic=environment.topics.reviews)
    process_decisions(environment)
    assert (read_latest_record(environment).caption, read_latest_record(environment).status) == (
        f"{winner} war es.",
        "ready",
    )
    error_messages = [dead_letter.cause for dead_letter in dead_letters.list_open_dead_letters(environment.cluster)]
    assert len(error_messages) == 3
    assert all(
        message.startswith("it is no editor's decision") and "Fähre" not in message for message in error_messages
    )


def test_the_desk_gets_image_and_texts_only_while_they_are_public(environment):
    photo, source_reader = build_photo_zip("p"), SourceReader(environment.cluster)
    environment.process_files(photo, build_article_xml("a", links=["p"]))
    record = read_latest_record(environment)
    assert source_reader.read_image("p") == read_message(photo, "").items[0].rendition
    assert [source_reader.get_sources(record).story.article] == source_reader.get_candidate_articles("p")
    environment.process_files(build_article_xml("a", version=2, links=["p"], status="withheld"))
    assert (source_reader.get_sources(record), source_reader.get_candidate_articles("p")) == (None, [])
    environment.process_files(build_photo_zip("p", version=2, status="canceled"))
    assert source_reader.read_image("p") is source_reader.read_image("unknown") is None
