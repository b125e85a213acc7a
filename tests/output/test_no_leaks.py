"""No output has withdrawn, embargoed, non-public or protected text in any byte, for seeded feeds."""

import base64
import json
import os
import zlib

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from bildtext.commands import app, files
from bildtext.desk.app import create_app
from bildtext.desk.state import Desk
from bildtext.desk.stream.feed import Feed
from support.leak_feed import generate_feed
from support.leak_verifier import find_words
from support.tiny_model import TinyCaptioner
from support.wire_checks import write_files

SEEDS = range(int(os.environ.get("LEAK_TEST_SEED_COUNT", "2")))


def assert_no_leak(outputs, forbidden_words, expected_words=()):
    """Assert that no value of `outputs` has a forbidden word, and that each has all `expected_words`."""
    found_words = {name: find_words(data, [*forbidden_words, *expected_words]) for name, data in outputs.items()}
    leaks = [
        (name, word, forbidden_words[word]) for name, words in found_words.items() for word in words - {*expected_words}
    ]
    assert leaks == []
    assert found_words == {name: set(expected_words) for name in outputs}


@pytest.mark.parametrize(
    "data",
    [
        *("xKörbel".encode(encoding) for encoding in ("utf-8", "latin-1", "utf-16-le", "utf-16-be")),
        b"\0" + "Körbel".encode("utf-16-le"),
        *(b"K&#246;rbel", b"K&#xF6;rbel", b"K&ouml;rbel", b"K%C3%B6rbel", b"jonas_koerbel", "KO\u0308RBEL".encode()),
        json.dumps(json.dumps("Körbel")).encode(),
        b"url(data:image/jpeg;base64," + base64.b64encode("Foto: Jonas Körbel".encode("utf-16-be")) + b")",
        b"zTXt" + zlib.compress("Jonas Körbel ".encode() * 9),
    ],
)
def test_the_verifier_finds_a_word_in_each_encoding(data):
    assert find_words(data, ["Körbel", "Wendt"]) == {"Körbel"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_output_of_the_caption_command_leaks(seed, tmp_path, monkeypatch):
    feed, captioner = generate_feed(seed), TinyCaptioner()
    captioner.compute_word_maps = lambda *_: []
    monkeypatch.setattr(files, "build_in_process_captioner", lambda _: captioner)
    source, outputs = write_files(tmp_path / "in", feed.files), {}
    file_options = ["--explain", str(tmp_path / "page.html"), "--write-jpeg", str(tmp_path / "out")]
    for name, options in {"text": file_options, "jsonl": [], "newsml": [], "ninjs": []}.items():
        result = CliRunner().invoke(app, ["caption", str(source), "--format", name, *options], catch_exceptions=False)
        outputs[name] = result.stdout_bytes + result.stderr_bytes
    outputs["explanation"] = (tmp_path / "page.html").read_bytes()
    outputs["images"] = b"\n".join(path.name.encode() + path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert_no_leak(outputs, feed.secret_words | feed.withdrawn_words, feed.public_words)


def test_no_topic_leaks(environment):
    feed, topics = generate_feed(len(SEEDS)), environment.topics
    all_files = list(feed.files.values())
    for index in range(0, len(all_files), 5):
        environment.process_files(*all_files[index : index + 5])
    history, compacted = {}, {}
    for topic in (topics.captions, topics.newsml, topics.dead_letters):
        messages = [(message.key, message.value) for message in environment.read_new_messages(topic)]
        history[topic], compacted[topic] = (
            b"\n".join(key + value for key, value in pairs) for pairs in (messages, dict(messages).items())
        )
    dead_letters = history.pop(topics.dead_letters)
    assert compacted.pop(topics.dead_letters)
    assert_no_leak({"dead letters": dead_letters}, feed.secret_words | feed.withdrawn_words)
    assert_no_leak(history, feed.secret_words, feed.public_words)
    assert_no_leak(compacted, feed.withdrawn_words, feed.public_words)


def test_the_desk_api_does_not_leak(stack):
    feed = generate_feed(len(SEEDS) + 1)
    client = TestClient(create_app(Desk(stack.settings, Feed(), None), None), base_url="http://localhost")
    response = client.post("/v1/captions", files=[("files", file) for file in feed.files.items()])
    assert response.json()["refusals"]
    assert_no_leak({"response": response.content}, feed.secret_words | feed.withdrawn_words, feed.public_words)
