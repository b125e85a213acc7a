"""Finds or fetches what pip cannot install: programs, conda-forge packages and environments for another Python."""

import asyncio
import hashlib
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console

from bildtext.errors import BildtextError

_VERSION_PATTERN = re.compile(r"(?:version\W+|v=|Maven |^)(\d+(?:\.\d+)*)")


def get_cache_directory(name: str, description: str, build: Callable[[Path], None]) -> Path:
    """Return the directory `name` in the user's cache, calling `build` to fill it on first use.

    Blocks while another process builds it. An interrupted build starts again from an empty directory.
    """
    directory = user_cache_path("bildtext", ensure_exists=True) / name
    complete_marker = directory / ".complete"
    if complete_marker.exists():
        return directory
    with FileLock(f"{directory}.lock"):
        if not complete_marker.exists():
            message = f"Preparing {description} (once, into {directory})"
            Console(stderr=True).print(message, markup=False, highlight=False, soft_wrap=True)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            build(directory)
            complete_marker.touch()
    return directory


def find_program(
    name: str, package: str, version: str, *, min_version: tuple[int, ...], version_flag: str = "--version"
) -> Path:
    """Return the program `name` from PATH if it has `min_version`, else from conda-forge's `package` at `version`.

    Blocks during the first download, and raises `BildtextError` if that fails.
    """
    if path := shutil.which(name):
        completed_process = subprocess.run([path, version_flag], capture_output=True, text=True, check=False)
        match = _VERSION_PATTERN.search(completed_process.stdout + completed_process.stderr)
        if match and tuple(map(int, match[1].split("."))) >= min_version:
            return Path(path)
    return fetch_conda_package(package, version) / "bin" / name


def fetch_conda_package(name: str, version: str, *, with_dependencies: bool = True) -> Path:
    """Return the prefix in which a conda-forge package is installed, downloading it on first use.

    Raises `BildtextError` if the download fails.
    """

    def install_package(prefix: Path) -> None:
        asyncio.run(_install_conda_specs([f"{name} {version}.*"], prefix, with_dependencies))

    return get_cache_directory(f"{name}-{version}", f"{name} {version}", install_package)


def fetch_python_environment(name: str, conda_specs: Sequence[str], pip_arguments: Sequence[Sequence[str]]) -> Path:
    """Return the prefix of a Python environment for `name`, building it on first use and when the arguments change.

    `conda_specs` must include the Python version. `pip install` then runs once for each element of `pip_arguments`.
    Raises `BildtextError` if a download or an installation fails.
    """

    def build_environment(prefix: Path) -> None:
        asyncio.run(_install_conda_specs([*conda_specs, "pip"], prefix, with_dependencies=True))
        for arguments in pip_arguments:
            pip: list[str | Path] = [
                prefix / "bin" / "python",
                "-I",
                "-m",
                "pip",
                "install",
                "--quiet",
                "--only-binary=:all:",
            ]
            run_setup_command([*pip, "--no-compile", *arguments], f"install the packages for {name}")

    fingerprint = hashlib.sha256(repr((conda_specs, pip_arguments)).encode()).hexdigest()[:8]
    return get_cache_directory(f"{name.lower()}-{fingerprint}", f"the environment for {name}", build_environment)


def run_setup_command(
    command: Sequence[str | Path],
    purpose: str,
    working_directory: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    """Run `command` to completion. If it fails, raise `BildtextError` with `purpose` and the end of its output."""
    completed_process = subprocess.run(
        command, cwd=working_directory, env=environment, capture_output=True, text=True, check=False
    )
    if completed_process.returncode:
        raise BildtextError(f"could not {purpose}:\n{(completed_process.stdout + completed_process.stderr)[-2000:]}")


async def _install_conda_specs(specs: Sequence[str], prefix: Path, with_dependencies: bool) -> None:
    """Install `specs` from conda-forge into `prefix`, or only unpack the first one if not `with_dependencies`."""
    import rattler
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    try:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        if with_dependencies:
            await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
        else:
            name = specs[0].split()[0].lower()
            url = next(record.url for record in records if record.name.normalized == name)
            await download_and_extract(Client(), url, prefix)
    except Exception as error:  # rattler's errors share no base class
        raise BildtextError(f"could not fetch {', '.join(specs)} from conda-forge: {error}") from error
