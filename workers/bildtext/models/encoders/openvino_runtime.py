"""What the conversion of a tower to OpenVINO and the inference with it have in common."""

import sys
from typing import Any

TOWER_FILE = "tower.xml"
TEXT_TOKEN_COUNT = 64
"""The text tower was trained on exactly this many tokens, padding included."""


def import_openvino() -> Any:
    """Import OpenVINO without its usage telemetry; it and NNCF use a no-op stub where that cannot be imported."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino
