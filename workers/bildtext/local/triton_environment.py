"""The Python 3.12 environment that holds NVIDIA's tritonserver and the libraries that its models import.

NVIDIA's wheel has no backend stub for Python 3.15, and its backend corrupts tensors under numpy 2.
"""

import platform
import sys
from importlib.metadata import version
from pathlib import Path

from bildtext.downloads import fetch_python_environment

PYTHON_VERSION = "3.12"
REQUIREMENTS_PATH = Path(__file__).with_name("triton-requirements.txt")
"""Pins of all that the models import but torch. `make constraints` writes it from pyproject.toml."""

_SERVER_WHEEL = "nvidia-pytriton==0.7.0"
"""Only its binaries are used, so it is installed without its dependencies."""
_CPU_TORCH_SPECS = ("pytorch 2.13.* cpu_generic*", "torchvision * cpu*", "numpy 1.26.*")
"""conda-forge's CPU build is a 150 MB download. PyPI's wheel brings 3 GB of CUDA libraries."""


def get_unsupported_reason() -> str | None:
    """Return why Triton cannot run on this machine, or None if it can."""
    if sys.platform != "linux":
        return "Triton runs on Linux only"
    library, library_version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, library_version.split("."))) < (2, 35):
        return "Triton needs glibc 2.35 or later"
    return None


def fetch_environment(device: str) -> Path:
    """Return the environment's prefix for `device`, "cpu" or "cuda". The first call blocks while it is built."""
    pins = REQUIREMENTS_PATH.read_text().split()
    conda_specs = [f"python {PYTHON_VERSION}.*"]
    pip_arguments = [["--no-deps", _SERVER_WHEEL, *pins]]
    if device == "cuda":
        pip_arguments.append(
            [*(f"{name}=={version(name).partition('+')[0]}" for name in ("torch", "torchvision")), *pins]
        )
    else:
        conda_specs += _CPU_TORCH_SPECS
    return fetch_python_environment("Triton", conda_specs, pip_arguments)


def get_server_directory(prefix: Path) -> Path:
    """Return the directory with tritonserver's `bin` and `backends` in the environment at `prefix`."""
    return prefix / "lib" / f"python{PYTHON_VERSION}" / "site-packages" / "pytriton" / "tritonserver"
