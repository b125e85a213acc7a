import json
import logging
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext import logs
from support.scraping import parse_log_lines

LEAKING_SCRIPT = """
import asyncio, logging, sys, threading
from bildtext import logs
logs.configure_logging(as_json=True)
text = sys.argv[1]
def raise_error():
    raise ValueError(text)
async def raise_in_task():
    raise_error()
async def start_unawaited_task():
    asyncio.create_task(raise_in_task())
    await asyncio.sleep(0)
asyncio.run(start_unawaited_task())
library = logging.getLogger("faust")
library.error("dropped %r, %s, offset %d", text.encode(), {"value": text}, 7)
library.error("dropped %(value)s", {"value": text})
library.error(KeyError(text))
try:
    raise_error()
except ValueError as error:
    library.exception("crashed: %r", error)
thread = threading.Thread(target=raise_error)
thread.start()
thread.join()
raise_error()
"""


def format_log_line(message, **fields):
    return logs.JsonLinesFormatter().format(logging.makeLogRecord({"name": "bildtext.test", "msg": message, **fields}))


def test_libraries_and_exceptions_cannot_leak_wire_text():
    completed_process = subprocess.run(
        [sys.executable, "-c", LEAKING_SCRIPT, "Streng vertraulich"], capture_output=True, text=True
    )
    lines = parse_log_lines(completed_process.stderr)
    assert (completed_process.returncode, len(lines), "vertraulich" in completed_process.stderr) == (1, 7, False)
    assert lines[1]["message"] == "dropped '<bytes>', <dict>, offset 7"
    assert (lines[-1]["error"], lines[-1]["traceback"][-1].split()[-1]) == ("ValueError", "raise_error")


@given(st.text(), st.text())
def test_any_message_and_guid_stay_one_line_of_json(message, guid):
    line = format_log_line(message, guid=guid)
    assert len(line.splitlines()) == 1
    assert json.loads(line)["guid"] == guid


@given(st.text(st.characters(codec="utf-8"), max_size=20).map("s3cr{}3t".format))
def test_a_password_is_redacted_both_plain_and_percent_encoded(password):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "_secrets", [])
        logs.register_secret(url := f"rediss://me:{quote(password, safe='')}@cache:6379")
        assert json.loads(format_log_line(f"{url} refuses {password}"))["message"] == "*** refuses ***"
