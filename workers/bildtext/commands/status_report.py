"""The human-readable output of `bildtext status`."""

from collections.abc import Iterable, Iterator

from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

lazy from bildtext.local.status import Status


def print_status(status: Status) -> None:
    """Print the health, the problems and the tables of `status` on stdout."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.print("Healthy" if status.healthy else "Not healthy", style="bold green" if status.healthy else "bold red")
    for problem in status.problems:
        console.print(f"  {problem}", style="red", soft_wrap=True)
    for section in _build_sections(status):
        console.print()
        console.print(section)


def _build_sections(status: Status) -> Iterator[RenderableType]:
    """Yield the tables for which `status` has data: message lag and rates, record rates, summary, processes."""
    rate_headers = [f"per minute, last {rates.minutes} min" for rates in status.rates]
    if status.lag is not None:
        rows = [
            [topic, f"{lag:,}", *(f"{rates.messages_per_minute[topic]:,.1f}" for rates in status.rates)]
            for topic, lag in status.lag.items()
        ]
        yield _build_metrics_table(["messages", "lag", *rate_headers], rows)
    if status.rates:
        rows = [
            [name, *(f"{rates.records_per_minute[name]:,.1f}" for rates in status.rates)]
            for name in status.rates[0].records_per_minute
        ]
        latencies = [rates.mean_latency_seconds for rates in status.rates]
        rows.append(["mean latency", *("-" if seconds is None else f"{seconds:,.2f} s" for seconds in latencies)])
        yield _build_metrics_table(["records", *rate_headers], rows)
    yield _build_summary_table(status)
    if status.states:
        table = Table("process", Column("pid", justify="right"), "state", box=None, pad_edge=False)
        for name, state in status.states.items():
            colour = "green" if state in ("running", "ready") else "red"
            table.add_row(name, str(status.processes.get(name, "")), Text(state, colour))
        yield table


def _build_metrics_table(headers: list[str], rows: Iterable[list[str]]) -> Table:
    """Return a borderless table with labels in its first column and right-aligned numbers in the others."""
    columns = [Column(header, justify="right") for header in headers[1:]]
    table = Table(Column(headers[0], overflow="fold"), *columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    return table


def _build_summary_table(status: Status) -> Table:
    """Return a two-column table of the counts and addresses in `status`, omitting those that are None."""
    held_counts = ", ".join(f"{count} {reason}" for reason, count in (status.held or {}).items() if count)
    replays = [
        f"{topic}: {stage} {completed:,} of {total:,}"
        for topic, stages in status.replays.items()
        for stage, (completed, total) in stages.items()
    ]
    values = {
        "photos waiting": status.photos_waiting,
        "held": None if status.held is None else held_counts or 0,
        "dead letters": status.dead_letters,
        "replay": "\n".join(replays) or None,
        "workers": status.workers,
        "model": status.model,
        "desk": status.desk_url,
        "Prometheus": status.prometheus_url,
        "Kafka": status.kafka,
        "Triton": status.triton,
        "home": status.home,
        "also running": "\n".join(status.other_stacks) or None,
    }
    table = Table(Column(style="bold"), Column(overflow="fold"), box=None, pad_edge=False, show_header=False)
    for name, value in values.items():
        if value is not None:
            table.add_row(name, str(value))
    return table
