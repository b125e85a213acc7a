"""NewsML-G2 in, captions out, through the real broker, Faust worker, Redis and Triton."""

import io
import json
import os
import random
import re
import subprocess

import httpx
import pytest
from kafka import KafkaProducer
from lxml import etree
from PIL import Image

from bildtext import samples
from bildtext.stream.clients import OffsetReader
from support.servers import COMMAND, assert_same_records, get_record_key, parse_json_lines, run_command, wait_until
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip


def read_final_records(stack):
    """Wait until the workers are idle, and return each key's latest record."""
    return parse_json_lines(stack.run_command("tail", "--latest", "--until-idle", "--format", "jsonl"))


def produce_files(stack, topic, *files):
    """Send each of `files` to `topic` with a default Kafka producer."""
    producer = KafkaProducer(bootstrap_servers=stack.kafka)
    for file in files:
        producer.send(topic, file).get(30)
    producer.close()


@pytest.fixture(scope="module")
def sample_records(stack):
    stack.run_command("ingest", samples.WIRE_DIRECTORY)
    return [record for record in read_final_records(stack) if "example.org" in record["photo"]["guid"]]


def test_the_stream_and_the_caption_command_give_the_same_records(sample_records):
    assert len(sample_records) == len(list(samples.WIRE_DIRECTORY.glob("*.jpg")))
    assert all(record["scene"] and record["caption"] and record["article"] for record in sample_records)
    assert_same_records(
        sample_records, parse_json_lines(run_command("caption", samples.WIRE_DIRECTORY, "--format", "jsonl"))
    )


def test_triton_runs_the_inference(stack, sample_records):
    if not stack.triton:
        pytest.skip("Triton cannot run here")
    exposition = httpx.get(stack.metrics_urls[-1], trust_env=False).text
    for model in ("encoder", "decoder", "text_embedder"):
        counts_by_version = re.findall(rf'nv_inference_count\{{model="{model}".*\}} (\d+)', exposition)
        assert sum(map(int, counts_by_version)) >= len(sample_records)


def test_the_newsml_topic_has_the_same_captions(stack, sample_records):
    message = etree.fromstring(
        stack.run_command("tail", "--latest", "--until-idle", "--format", "newsml").stdout.encode()
    )
    newsml_captions = set(message.xpath("//*[local-name()='description']/text()"))
    assert {record["caption"] for record in sample_records} <= newsml_captions


def test_the_newsml_output_is_valid(stack, sample_records, corpus):
    schema = etree.XMLSchema(file=next((corpus / "iptc" / "newsml-g2-schema").glob("NewsML*.xsd")))
    schema.assertValid(
        etree.fromstring(stack.run_command("tail", "--until-idle", "--format", "newsml").stdout.encode())
    )


def test_real_wire_gives_the_same_records_on_the_stream(stack, corpus):
    directories = [
        corpus / "wire" / name for name in ("dpa-g2-pictures", "dpa-digitalwires", "dpa-wireq-batch", "reuters")
    ]
    expected = parse_json_lines(run_command("caption", *directories, "--format", "jsonl"))
    stack.run_command("ingest", *directories)
    photo_guids = {record["photo"]["guid"] for record in expected}
    assert_same_records(
        [record for record in read_final_records(stack) if record["photo"]["guid"] in photo_guids], expected
    )


def test_a_full_size_photo_fits_a_default_broker(stack, tmp_path):
    image = io.BytesIO()
    Image.frombytes("RGB", (4500, 3000), random.Random(1).randbytes(4500 * 3000 * 3)).save(image, "JPEG", quality=96)
    assert image.tell() > 15_000_000
    (tmp_path / "picture.jpg").write_bytes(image.getvalue())
    (tmp_path / "item.xml").write_bytes(build_photo_xml("full-size"))
    stack.run_command("ingest", tmp_path)
    with OffsetReader(stack.settings) as reader:
        [photo_message] = [
            message
            for message in reader.read_messages(reader.get_offset_ranges("wire.photos"))
            if message.key == b"full-size"
        ]
    assert len(photo_message.value) < 1_000_000
    assert next(record for record in read_final_records(stack) if record["photo"]["guid"] == "full-size")["scene"]


def test_bad_input_becomes_a_dead_letter_and_the_feed_continues(stack):
    truncated = build_article_xml("truncated", body="Streng vertraulich.")[:-40]
    produce_files(
        stack,
        "wire.articles",
        truncated,
        b"",
        build_photo_zip("on-the-other-topic"),
        build_article_xml("story", links=["on-the-other-topic"]),
    )
    assert ("on-the-other-topic", "story") in {get_record_key(record) for record in read_final_records(stack)}

    completed_process = stack.run_command("dead-letters", "list", "--json")
    dead_letters = parse_json_lines(completed_process)
    assert [dead_letter["topic"] for dead_letter in dead_letters] == ["wire.articles"] * 2
    assert "XML" in " ".join(dead_letter["cause"] for dead_letter in dead_letters)
    assert "vertraulich" not in completed_process.stdout + (stack.home / "logs" / "worker-1.log").read_text()

    stack.run_command("dead-letters", "retry")
    read_final_records(stack)
    retried_dead_letters = parse_json_lines(stack.run_command("dead-letters", "list", "--json"))
    assert len(retried_dead_letters) == 2
    assert not {(dead_letter["partition"], dead_letter["offset"]) for dead_letter in retried_dead_letters} & {
        (dead_letter["partition"], dead_letter["offset"]) for dead_letter in dead_letters
    }


def test_status_reports_the_running_worker(stack, sample_records):
    status = json.loads(stack.run_command("status", "--json").stdout)
    assert (status["healthy"], status["workers"]) == (True, 1)
    assert 'bildtext_records_total{match="link"' in httpx.get(status["metrics_urls"][0], trust_env=False).text


def test_a_watched_directory_sends_nothing_twice_after_a_restart(environment, tmp_path):
    (directory := tmp_path / "drop").mkdir()
    keys = []
    for guid in ("first", "second"):
        (directory / f"{guid}.zip").write_bytes(build_photo_zip(guid))
        watcher = subprocess.Popen(
            [*COMMAND, "ingest", "--watch", directory], env=os.environ | environment.settings.to_environment()
        )
        try:
            keys += [
                message.key for message in wait_until(lambda: environment.read_new_messages(environment.topics.photos))
            ]
        finally:
            watcher.terminate()
        assert watcher.wait(30) == 0
    assert keys == [b"first", b"second"]
    assert environment.read_new_messages(environment.topics.photos) == []
