import pytest

from bildtext.stream.worker.lookahead import scanner
from support.driven_worker import DrivenWorker


@pytest.fixture
def create_worker(environment, monkeypatch):
    """Return a function that creates a `DrivenWorker` with the given settings."""
    monkeypatch.setattr(scanner, "_COMMITTED_OFFSETS_TTL_SECONDS", -1)
    workers = []
    yield lambda **settings: workers.append(DrivenWorker(environment, **settings)) or workers[-1]
    for worker in workers:
        worker.close()
