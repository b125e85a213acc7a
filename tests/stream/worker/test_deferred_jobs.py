"""A photo waits for its article before it is published alone, and a burst of articles shares one job for each photo."""

import pytest

from bildtext.stream.recovery import delete_keys_with_prefix
from support.tiny_model import build_pipeline, collect_records
from support.wire_files import build_article_xml, build_photo_xml, build_photo_zip

READY = ("ready",)
LIGHTHOUSE = "Der Leuchtturm Westerhever auf Eiderstedt bekommt einen neuen Anstrich."


@pytest.fixture
def worker(create_worker):
    return create_worker(settle_seconds=5)


def test_a_photo_is_published_alone_only_after_the_settling_time(worker, environment):
    worker.process_files(build_photo_zip("early"), build_photo_zip("alone"))
    worker.advance_clock(4)
    assert worker.read_statuses() == {}
    assert worker.group_lag.get_lag_by_topic()[worker.topics.jobs] == 2
    worker.process_files(build_article_xml("a", links=["early"]))
    worker.advance_clock(5)
    assert worker.read_statuses() == {("early", "a"): READY, ("alone", None): READY}

    worker.process_files(build_photo_zip("alone", version=2, caption="Ein Schiff legt ab."))
    assert environment.read_latest_records()["alone", None]["photo"]["version"] == 2


@pytest.mark.parametrize(("topic_role", "is_own_partition"), [("articles", True), ("photos", True), ("photos", False)])
def test_a_photo_waits_for_an_article_in_any_backlog(worker, topic_role, is_own_partition):
    topic = getattr(worker.topics, topic_role)
    worker.process_files(build_photo_zip("p"))
    worker.send_files(build_article_xml("a", links=["p"]), topic=topic, partition=1)
    if not is_own_partition:
        worker.assignment.remove((topic, 1))
    worker.advance_clock(1000)
    assert worker.read_statuses() == {}
    worker.run_agent(topic)
    worker.advance_clock(1)
    assert worker.read_statuses() == {("p", "a"): READY}
    assert worker.cluster.deferred_jobs.count_jobs() == 0


def test_continuous_traffic_with_a_permanent_lag_delays_a_photo_only_for_a_while(worker):
    worker.process_files(build_photo_zip("p"))
    is_published = []
    for index in range(7):
        worker.run_agent(worker.topics.articles)
        worker.send_files(
            build_article_xml(f"a{index}", headline="Wetter", body="Es regnet."), topic=worker.topics.articles
        )
        worker.now += 4
        worker.scan_all()
        worker.run_agent(worker.topics.jobs)
        is_published.append(bool(worker.read_statuses()))
    assert is_published == [False] * 5 + [True] * 2


def test_a_deferred_job_survives_the_loss_of_redis(worker):
    worker.process_files(build_photo_zip("published"))
    worker.advance_clock(5)
    worker.process_files(build_photo_zip("waiting"))
    worker.run_agent(worker.topics.jobs)
    delete_keys_with_prefix(worker.cluster.redis, worker.cluster.prefix)
    worker.index_epoch.ensure_index(lambda: None)
    assert b"waiting" in {message.key for message in worker.run_agent(worker.topics.jobs)}
    worker.advance_clock(5)
    assert worker.read_statuses() == {("published", None): READY, ("waiting", None): READY}


def build_similar_items(prefix, count):
    """Return `count` unlinked photos and `count` articles that all share rare words."""
    return (
        [build_photo_xml(f"{prefix}-p{index}", caption=LIGHTHOUSE) for index in range(count)],
        [
            build_article_xml(f"{prefix}-a{index:02}", headline=f"Leuchtturm {index}", body=LIGHTHOUSE)
            for index in range(count)
        ],
    )


def build_stock_items(prefix, count):
    """Return one photo and 2 * `count` articles that link it."""
    links = [f"{prefix}-p"]
    return [build_photo_xml(*links)], [
        build_article_xml(f"{prefix}-a{index}", links=links) for index in range(2 * count)
    ]


@pytest.mark.parametrize("build_items", [build_similar_items, build_stock_items])
def test_four_times_the_input_causes_at_most_four_times_the_jobs(worker, environment, build_items):
    job_counts, all_files = [], []
    for prefix, count, created in (("small", 3, b"2026-01-12T"), ("large", 12, b"2026-02-12T")):
        photos, articles = (
            [file.replace(b"2026-03-12T", created) for file in files] for files in build_items(prefix, count)
        )
        all_files += photos + articles
        worker.process_files(*photos)
        worker.advance_clock(5)
        environment.read_new_messages(worker.topics.jobs)
        worker.send_files(*articles)
        worker.run_agent(worker.topics.photos, batch_size=1)
        worker.run_agent(worker.topics.jobs)
        worker.advance_clock(5)
        job_counts.append(len(environment.read_new_messages(worker.topics.jobs)))
    assert job_counts[1] <= (4 if build_items is build_similar_items else 2) * job_counts[0]
    expected = collect_records(build_pipeline(*reversed(all_files)))
    assert {
        key: record["caption"]
        for key, record in environment.read_latest_records().items()
        if record["status"] != "withdrawn"
    } == {key: record.caption for key, record in expected.items()}
