import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from bildtext.local.triton_environment import get_unsupported_reason
from support.servers import LocalStack, StreamEnvironment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Mark each test that uses the local stack as `server`, and each that reads the corpora as `slow`."""
    for item in items:
        for fixture, marker in (("stack", "server"), ("corpus", "slow")):
            if fixture in item.fixturenames:
                item.add_marker(marker)


@pytest.fixture(scope="session")
def corpus():
    """The directory of real wire files and data sets, which may not be redistributed."""
    directory = Path(os.environ.get("BILDTEXT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("needs the licensed test data: set BILDTEXT_TEST_DATA to its directory")
    return directory


@pytest.fixture(scope="session", autouse=True)
def _isolated_settings(tmp_path_factory):
    """Keeps a developer's own stack and settings out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("BILDTEXT_") and name != "BILDTEXT_TEST_DATA"]:
            patch.delenv(name)
        patch.setenv("BILDTEXT_HOME", str(tmp_path_factory.mktemp("unused-home")))
        yield


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """Real Kafka, Redis and Triton with one worker, started as a user starts them."""
    unsupported_reason = get_unsupported_reason()
    if unsupported_reason and os.environ.get("CI"):
        pytest.fail(unsupported_reason)
    with LocalStack.start_stack(tmp_path_factory.mktemp("home"), workers=1) as local_stack:
        yield local_stack


@pytest.fixture
def environment(stack, tmp_path):
    """Topics, a consumer group and an index of the test's own, on the stack's servers."""
    with closing(StreamEnvironment(stack, tmp_path)) as stream_environment:
        yield stream_environment
