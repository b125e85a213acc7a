from contextlib import closing

import pytest

from bildtext.models.triton_client import TritonCaptioner
from support.model_fixtures import in_process_captioner, renditions  # noqa: F401


@pytest.fixture(scope="session")
def triton_captioner(stack):
    with closing(TritonCaptioner(stack.triton)) as captioner:
        yield captioner
