"""`tail` prints no text that has been withdrawn by the time it would be printed."""

import pytest

from bildtext.commands.formats import OutputFormat
from bildtext.commands.stream import print_topic
from bildtext.stream.clients import OutgoingMessage
from bildtext.stream.kafka import tail
from support.wire_files import build_article_xml, build_photo_xml


def test_no_format_prints_withdrawn_or_embargoed_text(environment, capfd, monkeypatch):
    monkeypatch.setattr("bildtext.commands.stream.wait_until_idle", lambda _: None)
    names = ["Anna", "Berta", "Clara"]
    environment.process_files(
        build_article_xml("a", links=["0", "1", "2"]),
        *(build_photo_xml(str(index), caption=f"Die {name} liegt im Hafen.") for index, name in enumerate(names)),
    )
    environment.process_files(
        build_photo_xml("0", version=2, status="withheld"),
        build_photo_xml("1", version=2, embargo="2999-01-01T00:00:00Z"),
    )
    for output_format in OutputFormat:
        capfd.readouterr()
        print_topic(environment.settings, None, output_format, latest=False, until_idle=True)
        output = capfd.readouterr().out
        assert [name for name in names if name in output] == ["Clara"]


@pytest.mark.parametrize("follow", [False, True])
def test_a_slow_reader_skips_what_was_replaced_meanwhile(environment, monkeypatch, follow):
    monkeypatch.setattr(tail, "_REFRESH_INTERVAL_SECONDS", 0)

    def send_values(*values):
        messages = [OutgoingMessage(environment.topics.captions, value[:1], value, 0) for value in values]
        environment.cluster.producer.send_messages(messages)

    send_values(b"a1", b"b1", b"a2", b"c1")
    values = tail.read_current_values(environment.settings, environment.topics.captions, follow=follow)
    assert next(values) == b"b1"
    send_values(b"c2", b"d1", b"e1")
    assert [next(values), next(values)] == [b"a2", b"c2"]
    if follow:
        assert next(values) == b"d1"
        send_values(b"e2", b"d2")
        assert [next(values), next(values)] == [b"e2", b"d2"]
    else:
        assert list(values) == []
    values.close()
