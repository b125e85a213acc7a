"""Fixtures for the tests of the scene model, its training and the papers' studies."""

import pytest

from bildtext import samples
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import get_default_repository
from bildtext.wire.images.rendition import build_working_rendition


@pytest.fixture(scope="session")
def renditions():
    """The working renditions of the sample photos, by the last word of their file names."""
    paths = sorted(samples.WIRE_DIRECTORY.glob("*.jpg"))
    return {path.stem.rpartition("-")[2]: build_working_rendition(path.read_bytes()) for path in paths}


@pytest.fixture(scope="session")
def in_process_captioner():
    return InProcessCaptioner(get_default_repository())
