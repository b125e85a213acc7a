"""Fixtures for the desk's tests."""

import pytest

from desk.helpers import LiveDesk


@pytest.fixture
def desk(environment):
    """A desk served in this process, on the test's own topics and index."""
    with LiveDesk.start_server(environment) as live_desk:
        yield live_desk
