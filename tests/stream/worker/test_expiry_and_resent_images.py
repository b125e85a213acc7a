"""Expiries and corrected image files on real servers, across a rebuild of the index."""

from datetime import UTC, datetime, timedelta

import pytest

from bildtext.stream.recovery import delete_keys_with_prefix
from support.servers import wait_until
from support.wire_files import build_article_xml, build_jpeg, build_photo_zip, embed_iptc


def flush_redis(environment):
    delete_keys_with_prefix(environment.cluster.redis, environment.cluster.prefix)


@pytest.mark.slow
def test_an_expiry_takes_effect_even_if_redis_is_lost_meanwhile(environment):
    photo, unrelated_article = build_photo_zip("p"), build_article_xml("b", headline="Wetter", body="Es regnet.")
    environment.process_files(photo, build_article_xml("a", links=["p"]))
    item_meta = f"<expires>{(datetime.now(UTC) + timedelta(seconds=4)).isoformat()}</expires>"
    environment.process_files(build_article_xml("a", version=2, links=["p"], item_meta=item_meta))
    flush_redis(environment)
    environment.process_files(unrelated_article)
    wait_until(
        lambda: environment.process_files() or "expired" in environment.read_latest_records()["p", "a"]["reasons"]
    )
    assert environment.read_latest_records()["p", "a"]["caption"] is None


@pytest.mark.slow
def test_a_corrected_image_replaces_the_one_that_release_0_2_0_sent(environment):
    original = embed_iptc(build_jpeg(), {120: "Eine Fähre liegt im Hafen.", 5: "urn:bildtext:old"})
    environment.process_files(original)
    flush_redis(environment)
    environment.process_files(embed_iptc(build_jpeg(), {120: "Ein Frachter liegt im Hafen."}))
    flush_redis(environment)
    environment.process_files(original)

    def is_corrected():
        environment.process_files()
        return [record["caption"] for record in environment.read_latest_records().values()] == [
            "Ein Frachter liegt im Hafen."
        ]

    wait_until(is_corrected)
