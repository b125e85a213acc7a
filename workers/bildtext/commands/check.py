"""The `check` command, which validates the settings for a cluster and probes Triton in its container."""

from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from bildtext import logs
from bildtext.commands.terminal import print_message
from bildtext.errors import BildtextError
lazy from bildtext.local.stack import resolve_connection_settings
lazy from bildtext.models.factory import build_triton_captioner
lazy from bildtext.settings import load_settings
lazy from bildtext.stream import preflight
lazy from bildtext.stream.cluster import Cluster


class CheckScope(StrEnum):
    """Whether `check` tests every server or only Triton."""

    ALL = "all"
    TRITON = "triton"


def check(
    part: Annotated[
        CheckScope, typer.Argument(help="triton checks only Triton, and needs no other server.")
    ] = CheckScope.ALL,
) -> None:
    """Test the servers, topics and permissions that a worker needs, and run each model once. Creates missing topics."""
    logs.configure_logging(as_json=False)
    settings = load_settings()
    if part is CheckScope.ALL or not settings.triton:
        settings = resolve_connection_settings(settings)
    if part is CheckScope.ALL:
        with closing(Cluster(settings)) as cluster:
            preflight.check_worker(cluster)
    elif not settings.triton:
        raise BildtextError("wrong setting triton: it is not set")
    if settings.triton:
        with closing(build_triton_captioner(settings)) as captioner:
            captioner.check_health()
    print_message("All is well.")
