"""The Triton client without a server."""

import subprocess
import sys

_SCRIPT = """
import os, sys
from bildtext.models.triton_client import TritonCaptioner

# These references make the interpreter clear gRPC's modules before it collects the captioner.
os.captioner, sys.retained_modules = TritonCaptioner("127.0.0.1:1"), dict(sys.modules)
"""


def test_an_unclosed_captioner_prints_nothing_at_exit():
    result = subprocess.run([sys.executable, "-c", _SCRIPT], capture_output=True, text=True, check=True)
    assert result.stderr == ""
