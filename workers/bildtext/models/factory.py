"""Builds the captioner that the settings select. Each implementation is imported only when it is built."""

from pathlib import Path
from typing import TYPE_CHECKING

from bildtext.models.interface import Captioner
from bildtext.models.repository import get_default_repository
from bildtext.settings import Settings

if TYPE_CHECKING:
    from bildtext.models.in_process import InProcessCaptioner
    from bildtext.models.triton_client import TritonCaptioner


def get_repository_path(settings: Settings) -> Path:
    """Return `settings.model_repository`, or the shipped repository if it is not set."""
    return settings.model_repository or get_default_repository()


def build_captioner(settings: Settings) -> Captioner:
    """Return a Triton client if `settings.triton` is set, else a captioner that runs in this process."""
    return build_triton_captioner(settings) if settings.triton else build_in_process_captioner(settings)


def build_triton_captioner(settings: Settings, timeout: float = 60) -> "TritonCaptioner":
    """Return a client for `settings.triton`, with `timeout` seconds per request. It connects on first use."""
    from bildtext.models.triton_client import TritonCaptioner

    address, tls = settings.triton or "", settings.get_tls_config("triton")
    return TritonCaptioner(address, model=settings.model, version=settings.model_version, timeout=timeout, tls=tls)


def build_in_process_captioner(settings: Settings) -> "InProcessCaptioner":
    """Return a captioner that runs the configured model in this process. Raises `BildtextError` if it is missing."""
    from bildtext.models.in_process import InProcessCaptioner

    return InProcessCaptioner(get_repository_path(settings), model=settings.model, version=settings.model_version)
