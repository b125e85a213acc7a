import json
import subprocess
import sys

import pytest
from lxml import etree

from bildtext import samples
from support.servers import parse_json_lines, run_command
from support.wire_files import build_article_xml, build_photo_zip


def test_an_invalid_file_is_reported_and_the_others_are_captioned(tmp_path):
    (tmp_path / "good.zip").write_bytes(build_photo_zip("p"))
    (tmp_path / "truncated.xml").write_bytes(build_article_xml("a")[:200])
    completed_process = run_command("caption", tmp_path, tmp_path / "missing.xml", "--format", "jsonl", check=False)
    assert completed_process.returncode == 1
    assert [record["photo"]["guid"] for record in parse_json_lines(completed_process)] == ["p"]
    assert [name for name in ("truncated.xml", "missing.xml", "good.zip") if name in completed_process.stderr] == [
        "truncated.xml",
        "missing.xml",
    ]


def test_sources_point_into_the_items_as_inspect_prints_them():
    items = {
        item["guid"]: item for item in parse_json_lines(run_command("inspect", samples.WIRE_DIRECTORY, "--analyse"))
    }
    entities = [entity for item in items.values() for entity in item["entities"]]
    assert entities
    for entity in entities:
        source = entity["source"]
        assert items[source["guid"]][source["field"]][source["start"] : source["end"]] == entity["text"]


@pytest.mark.slow
def test_caption_prints_newsml_and_writes_an_explanation(tmp_path):
    (tmp_path / "photo.zip").write_bytes(build_photo_zip("p", caption="Ein Schild zeigt <b> & mehr."))
    completed_process = run_command(
        "caption", tmp_path / "photo.zip", "--format", "newsml", "--explain", tmp_path / "page.html"
    )
    assert etree.fromstring(completed_process.stdout.encode()).xpath("//*[local-name()='link']/@residref") == ["p"]
    page = (tmp_path / "page.html").read_text()
    assert "data:image/jpeg" in page
    assert "&lt;b&gt;" in page


def test_inspect_loads_no_model():
    script = (
        "import sys; from bildtext.commands import app; app(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    completed_process = subprocess.run(
        [sys.executable, "-c", script, "inspect", samples.WIRE_DIRECTORY], capture_output=True, check=True
    )
    assert not {b"torch", b"spacy", b"openvino", b"kafka"} & set(completed_process.stdout.splitlines()[-1].split())


def test_stream_commands_explain_how_to_start_a_stack():
    completed_process = run_command("tail", check=False)
    assert (completed_process.returncode, "bildtext up" in completed_process.stderr) == (1, True)


def test_the_real_dpa_photo_is_captioned_without_its_agency_caption(corpus, tmp_path):
    [item] = (corpus / "wire" / "dpa-g2-pictures").glob("*-90-*.xml")
    tree = etree.parse(item)
    etree.strip_elements(tree, "{*}description")
    tree.write(tmp_path / item.name)
    (tmp_path / f"{item.stem}.jpg").write_bytes(item.with_suffix(".jpg").read_bytes())
    [photo] = parse_json_lines(run_command("inspect", tmp_path))
    record = json.loads(run_command("caption", tmp_path, "--format", "jsonl").stdout)
    date = ".".join(reversed(photo["taken"].split("-")))
    assert all(fact in record["wire_caption"] for fact in (photo["persons"][0], photo["place"]["city"], date))
    assert "Mann" in record["scene"]
