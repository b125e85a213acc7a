"""Makes transformers importable on Python 3.15 with the huggingface-hub that Faust allows.

faust-streaming 0.15.6 requires click below 8.4, which holds huggingface-hub at 1.16.1. That release imports
`dataclasses._MISSING_TYPE` for an annotation, and Python 3.15 has removed the name.
tests/models/test_hub_workaround.py fails once this is no longer needed.
"""

import dataclasses


def restore_missing_type() -> None:
    """Define `dataclasses._MISSING_TYPE` if this Python lacks it. Call it before importing transformers."""
    vars(dataclasses).setdefault("_MISSING_TYPE", type(dataclasses.MISSING))
