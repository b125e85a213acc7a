import subprocess
import sys


def import_in_new_process(modules):
    return subprocess.run([sys.executable, "-c", f"import {modules}"], capture_output=True, text=True)


def test_huggingface_hub_still_needs_the_workaround():
    assert "_MISSING_TYPE" in import_in_new_process("huggingface_hub.dataclasses").stderr


def test_huggingface_hub_imports_after_the_encoders_package():
    completed_process = import_in_new_process("bildtext.models.encoders, huggingface_hub.dataclasses")
    assert (completed_process.returncode, completed_process.stderr) == (0, "")
