"""Authentication, origin checks, security headers and request size limits."""

import stat
from functools import partial

import bcrypt
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from bildtext.commands import desk as commands
from bildtext.desk.app import create_app
from bildtext.desk.editors import Editors
from bildtext.desk.server import load_editors
from bildtext.desk.state import Desk
from bildtext.desk.stream.feed import Feed
from bildtext.desk.uploads import MAX_BYTES
from bildtext.errors import BildtextError
from bildtext.settings import Settings
from support.servers import run_command

PASSWORD = "grüne Fähre 7"


def build_client(editors=None, base_url="http://localhost:8400"):
    return TestClient(create_app(Desk(Settings(), Feed(), None), editors), base_url=base_url)


@pytest.fixture
def editors(tmp_path, monkeypatch):
    monkeypatch.setattr(bcrypt, "gensalt", partial(bcrypt.gensalt, 4))
    editors = Editors(tmp_path / "editors")
    editors.set_password("Jörg Okel", PASSWORD)
    return editors


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [("127.0.0.1:8400", 200), ("[::1]:1", 200), ("LOCALHOST", 200), ("localhost.example.org", 403), ("[", 403)],
)
def test_host_must_be_loopback_without_passwords(host, expected_status):
    assert build_client().get("/", headers={"Host": host}).status_code == expected_status


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:8400"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_cross_origin_posts_are_rejected(headers, expected_status):
    assert build_client().post("/feed", json={}, headers=headers).status_code == expected_status


def test_responses_forbid_external_scripts_framing_and_caching():
    for path in ("/", "/docs", "/records/none/picture"):
        headers = build_client().get(path).headers
        assert headers["cache-control"] == "no-store"
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]


def test_oversized_request_is_rejected_with_its_limit():
    client = build_client()
    response = client.post("/v1/captions", content=b"", headers={"Content-Length": str(MAX_BYTES + 1)})
    assert (response.status_code, "60 MB" in response.text) == (413, True)
    assert client.post("/feed", content=iter([b" " * 300_000])).status_code == 413
    response = client.post("/v1/captions", files=[("files", (f"{index}.jpg", b"x")) for index in range(51)])
    assert (response.status_code, response.json()) == (413, {"detail": "too many files: the limit is 50"})


def test_all_paths_but_probes_require_password_with_editors(editors):
    client = build_client(editors, "http://desk.example.org")
    for path in ("/", "/docs", "/openapi.json", "/static/desk.js", "/records/x/picture"):
        assert client.get(path).status_code == 401
    assert client.post("/v1/captions").status_code == 401
    assert [client.get(path).status_code for path in ("/alive", "/metrics", "/ready")] == [200, 200, 503]
    assert "Jörg Okel" in client.get("/", auth=("Jörg Okel", PASSWORD)).text
    for credentials in (("Jörg Okel", "another one"), ("Jörg Okel", PASSWORD * 9), ("Ben", PASSWORD), ("", "")):
        assert client.get("/", auth=credentials).status_code == 401
    assert client.get("/", headers={"Authorization": "Basic /w=="}).status_code == 401
    cross_site_headers = {"Sec-Fetch-Site": "cross-site"}
    assert client.post("/feed", json={}, auth=("Jörg Okel", PASSWORD), headers=cross_site_headers).status_code == 403


def test_password_change_and_editor_removal_apply_immediately(editors):
    client, other_process_editors = build_client(editors), Editors(editors.file)
    assert client.get("/", auth=("Jörg Okel", PASSWORD)).is_success
    other_process_editors.set_password("Jörg Okel", "a new password")
    assert client.get("/", auth=("Jörg Okel", PASSWORD)).status_code == 401
    assert client.get("/", auth=("Jörg Okel", "a new password")).is_success
    other_process_editors.remove_editor("Jörg Okel")
    assert client.get("/", auth=("Jörg Okel", "a new password")).status_code == 401
    assert load_editors(Settings(home=editors.file.parent)) is not None


def test_password_file_accepts_bom_and_crlf_and_reports_malformed_line(editors):
    editors.file.write_bytes(b"\xef\xbb\xbf# desk\r\n" + editors.file.read_bytes().replace(b"\n", b"\r\n"))
    assert editors.verify_password("Jörg Okel", PASSWORD)
    editors.file.write_text("ben:plain")
    with pytest.raises(BildtextError, match="line 1"):
        editors.read_hashes()


@pytest.mark.parametrize(("name", "password"), [("a:b", PASSWORD), ("a\nb", PASSWORD), ("ben", "short")])
def test_invalid_name_or_password_is_rejected(editors, name, password):
    with pytest.raises(BildtextError):
        editors.set_password(name, password)


def test_non_loopback_host_requires_editors(editors, tmp_path):
    with pytest.raises(BildtextError, match="needs authentication"):
        load_editors(Settings(home=tmp_path / "empty", desk_host="0.0.0.0"))
    with pytest.raises(BildtextError, match="lists no editors"):
        load_editors(Settings(desk_editors=tmp_path / "missing"))
    assert load_editors(Settings(desk_host="0.0.0.0", desk_editors=editors.file)).read_hashes()


def test_add_command_stores_hash_in_owner_only_file(tmp_path):
    variables = {"BILDTEXT_HOME": str(tmp_path)}
    result = CliRunner().invoke(commands.editors, ["add", "ada", "--password-stdin"], f"{PASSWORD}\n", variables)
    assert result.exit_code == 0
    assert run_command("editors", "list", environment=variables).stdout == "ada\n"
    assert stat.S_IMODE((tmp_path / "editors").stat().st_mode) == 0o600
    assert PASSWORD not in (tmp_path / "editors").read_text()
    assert Editors(tmp_path / "editors").verify_password("ada", PASSWORD)
