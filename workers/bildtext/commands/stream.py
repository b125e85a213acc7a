"""The commands that work on the topics of the local stack or the configured cluster."""

import sys
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Annotated

import typer

from bildtext import logs
from bildtext.commands.formats import FormatOption, OutputFormat, print_newsml, print_records
from bildtext.commands.terminal import (
    ErrorReporter,
    create_progress_display,
    create_stop_event,
    install_interrupt_handlers,
    print_message,
)
lazy from bildtext.ingest.directory_watcher import watch_directories
lazy from bildtext.ingest.message_builder import InputMessage, build_messages_from_paths
lazy from bildtext.ingest.producer import InputProducer, MonitoredInputProducer
lazy from bildtext.ingest.send_order import send_articles_first
lazy from bildtext.ingest.wireq import poll_queue
lazy from bildtext.ingest.wireq_client import MAX_RETRY_AFTER_SECONDS
lazy from bildtext.language.spacy_models import disable_torch
lazy from bildtext.local.scrape_targets import find_target_registrar
lazy from bildtext.local.stack import exit_on_address_change, resolve_connection_settings
lazy from bildtext.monitoring.endpoint import Heartbeat, serve_endpoint
lazy from bildtext.replay.run import run_replay
lazy from bildtext.replay.time_range import ReplayRequest
lazy from bildtext.settings import Server, Settings, load_settings
lazy from bildtext.stream import preflight
lazy from bildtext.stream.cluster import Cluster
lazy from bildtext.stream.dead_letters import list_open_dead_letters, retry_dead_letters
lazy from bildtext.stream.kafka.tail import decode_record, read_current_values, read_latest_values
lazy from bildtext.stream.kafka.topics import Topics, derive_newsml_topic
lazy from bildtext.stream.lag import wait_until_idle
lazy from bildtext.stream.worker.app import Worker

_SEND_BATCH_SIZE = 16


def _load_cluster_settings(*servers: Server, json_logs: bool = False, **flags: object) -> Settings:
    """Configure logging and return the settings for the configured cluster, or else for the running local stack.

    `flags` override settings. With a configured cluster, blocks until each of `servers` accepts a connection. Raises
    `BildtextError` if one does not, or if there is neither a cluster nor a stack.
    """
    logs.configure_logging(as_json=json_logs)
    configured_settings = load_settings(**flags)
    settings = resolve_connection_settings(configured_settings)
    logs.register_settings_secrets(settings)
    if configured_settings.kafka:
        preflight.check_servers(settings, *servers)
    else:
        exit_on_address_change(settings, servers or ("kafka", "redis", "triton"))
    return settings


def ingest(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files, directories or zip archives.", show_default=False)
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep sending what arrives in these directories.")] = False,
    wireq: Annotated[
        str | None, typer.Option(envvar="BILDTEXT_WIREQ", metavar="URL", help="Poll this dpa wireQ.")
    ] = None,
    picture_host: Annotated[
        list[str] | None,
        typer.Option(
            envvar="BILDTEXT_PICTURE_HOSTS",
            help="An image host of wireQ that has a private address or is reached through a proxy.",
        ),
    ] = None,
) -> None:
    """Send wire items to the input topics."""
    if not (paths or wireq) or (watch and not paths):
        raise typer.BadParameter("give files or directories, or --wireq")
    if paths and not watch:
        send_files(_load_cluster_settings("kafka"), paths).exit_if_errors()
        return
    settings = _load_cluster_settings("kafka", json_logs=True)
    # Waiting for wireQ's Retry-After must not fail the liveness probe: a restart would forget the delay.
    heartbeat = Heartbeat("ingest", settings.stall_timeout_seconds + (0 if paths else MAX_RETRY_AFTER_SECONDS))
    with closing(InputProducer(settings)) as input_producer:
        producer = MonitoredInputProducer(input_producer, heartbeat)
        with serve_endpoint(
            settings,
            "ingest",
            heartbeat.get_readiness_errors,
            liveness_check=heartbeat.get_liveness_errors,
            register_target=find_target_registrar(settings),
        ):
            send, report_failure = producer.send_messages, producer.report_parse_failure
            if paths:
                settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                database_path = settings.home / "ingested.sqlite"
                watch_directories(
                    paths, database_path, send, report_failure, create_stop_event(), on_poll=producer.report_poll
                )
            elif wireq:
                logs.register_secret(wireq)  # the URL's path is the queue's credential
                poll_queue(
                    wireq, picture_host or [], send, report_failure, create_stop_event(), on_poll=producer.report_poll
                )


def send_files(settings: Settings, paths: Sequence[Path]) -> ErrorReporter:
    """Send the items in `paths` to the input topics, blocking until Kafka has acknowledged them.

    Returns the reporter that has printed and counted the parse failures. Raises `UnavailableError` if Kafka does not
    respond.
    """
    report_error, sent_count = ErrorReporter(), 0
    with closing(InputProducer(settings)) as producer, create_progress_display() as progress:
        outcomes = progress.track(send_articles_first(build_messages_from_paths(paths)), description="Sending")
        for batch in batched(outcomes, _SEND_BATCH_SIZE, strict=False):
            messages = []
            for outcome in batch:
                if isinstance(outcome, InputMessage):
                    messages.append(outcome)
                else:
                    report_error(outcome)
            producer.send_messages(messages)
            sent_count += len(messages)
    print_message(f"Sent {sent_count} message{'s' * (sent_count != 1)}.")
    return report_error


def tail(
    latest: Annotated[bool, typer.Option("--latest", help="Omit superseded records, and do not follow.")] = False,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Exit once all input is processed.")] = False,
    output_format: FormatOption = OutputFormat.TEXT,
    topic: Annotated[str | None, typer.Option(help="A replay's output topic, instead of the live one.")] = None,
) -> None:
    """Print each photo's current records, and follow their topic."""
    settings = _load_cluster_settings("kafka", "redis") if until_idle else _load_cluster_settings("kafka")
    print_topic(settings, topic, output_format, latest=latest, until_idle=until_idle)


def print_topic(
    settings: Settings, topic: str | None, output_format: OutputFormat, *, latest: bool, until_idle: bool
) -> None:
    """Print each key's last record in `topic` (default: the live captions topic). A NewsML topic prints as NewsML.

    `latest` omits the superseded records. `until_idle` first blocks until the workers have processed all input,
    if the topic is the live one. With neither, the function follows the topic and does not return.
    """
    topics = Topics.from_settings(settings)
    topic = topic or topics.captions
    if topic == topics.newsml:
        topic, output_format = topics.captions, OutputFormat.NEWSML
    elif topic != topics.captions and topic.endswith(derive_newsml_topic("")):
        topic, output_format = topic.removesuffix(derive_newsml_topic("")), OutputFormat.NEWSML
    if until_idle and topic == topics.captions:
        with closing(Cluster(settings)) as cluster:
            wait_until_idle(cluster)
    newsml_topic = topics.get_newsml_topic(topic) if output_format is OutputFormat.NEWSML else None
    follow = not (latest or until_idle)
    values = (
        read_latest_values(settings, topic, newsml_topic)
        if latest
        else read_current_values(settings, newsml_topic or topic, follow=follow)
    )
    if newsml_topic:
        print_newsml(values, separate_documents=follow)
    else:
        print_records(map(decode_record, values), output_format)


def worker() -> None:
    """Run one Faust worker."""
    settings = _load_cluster_settings(json_logs=True)
    if settings.triton:
        disable_torch()
    Worker(settings).run(find_target_registrar(settings))


def _parse_timestamp(text: str) -> datetime:
    """Parse an ISO 8601 timestamp, as UTC if it has no offset. Raises `ValueError` if `text` is invalid."""
    timestamp = datetime.fromisoformat(text)
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def replay(
    start: Annotated[
        datetime | None,
        typer.Option("--from", parser=_parse_timestamp, metavar="TIME", help="ISO 8601; UTC if it has no zone."),
    ] = None,
    end: Annotated[
        datetime | None, typer.Option("--to", parser=_parse_timestamp, metavar="TIME", help="Exclusive.")
    ] = None,
    output_topic: Annotated[
        str | None, typer.Option(help="Default: wire.captions.replay. Naming the live topic refreshes it.")
    ] = None,
    model_version: Annotated[int | None, typer.Option(help="A served version, instead of the newest.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="The number of processes.")] = 1,
) -> None:
    """Caption a time range of the input topics again. Run the same command to resume."""
    if start and end and start >= end:
        raise typer.BadParameter("--from must be before --to")
    settings = _load_cluster_settings(
        "kafka", "redis", "triton", json_logs=not sys.stderr.isatty(), model_version=model_version
    )
    request = ReplayRequest(start, end, output_topic or f"{Topics.from_settings(settings).captions}.replay")
    report_error = ErrorReporter()
    install_interrupt_handlers()
    with create_progress_display() as progress:
        run_replay(settings, request, workers, progress, report_error, register_target=find_target_registrar(settings))
    print_message(f"Done. Read the result with `bildtext tail --latest --topic {request.topic}`.")
    report_error.exit_if_errors()


dead_letters = typer.Typer(no_args_is_help=True, help="List and resend the messages that the workers rejected.")


@dead_letters.command("list")
def list_dead_letters(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line per message.")] = False,
) -> None:
    """Print each rejected message's time, address and cause."""
    with closing(Cluster(_load_cluster_settings("kafka"))) as cluster:
        for dead_letter in list_open_dead_letters(cluster):
            print(
                dead_letter.to_json().decode()
                if as_json
                else f"{dead_letter.time:%F %T}Z  {dead_letter.address}  {dead_letter.cause}"
            )


@dead_letters.command()
def retry(
    addresses: Annotated[list[str] | None, typer.Argument(help="TOPIC/PARTITION/OFFSET; default: all.")] = None,
) -> None:
    """Resend rejected messages, after a fix."""
    report_error = ErrorReporter()
    with closing(Cluster(_load_cluster_settings("kafka"))) as cluster:
        selected = [
            dead_letter
            for dead_letter in list_open_dead_letters(cluster)
            if not addresses or dead_letter.address in addresses
        ]
        for address in sorted(set(addresses or ()) - {dead_letter.address for dead_letter in selected}):
            report_error(f"{address}: there is no such dead letter")
        expired = retry_dead_letters(cluster, selected)
    for dead_letter in expired:
        report_error(f"{dead_letter.address}: retention has removed the message")
    print_message(f"Sent {len(selected) - len(expired)} again.")
    report_error.exit_if_errors()
