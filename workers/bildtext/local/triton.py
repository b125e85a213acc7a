"""NVIDIA's tritonserver with its Python backend, as a service of the local stack."""

import hashlib
import os
import shutil
from contextlib import closing
from pathlib import Path

import bildtext
from bildtext.errors import UnavailableError
from bildtext.local.service import LOOPBACK, Service
from bildtext.local.triton_environment import PYTHON_VERSION, fetch_environment, get_server_directory
lazy from bildtext.models.encoders.siglip import detect_device
lazy from bildtext.models.triton_client import TritonCaptioner


def build_service(directory: Path, repository: Path, port: int, metrics_port: int) -> Service:
    """Prepare `directory` for a Triton that serves `repository` over gRPC on `port`, and return its service.

    Blocks while Triton's environment is built on first use.
    """
    device = detect_device()
    prefix = fetch_environment(device)
    server_directory = get_server_directory(prefix)
    stub = server_directory / "python_backend_stubs" / PYTHON_VERSION / "triton_python_backend_stub"
    # The backend looks for the stub beside its library.
    _replace_with_links(
        directory / "backends" / "python", stub, *(server_directory / "backends" / "python").glob("*.*")
    )
    _create_virtual_environment(directory / "venv", prefix)
    (directory / "models").unlink(missing_ok=True)
    (directory / "models").symlink_to(repository.resolve())
    shared_memory_prefix = f"bildtext-{hashlib.sha256(bytes(directory)).hexdigest()[:12]}-"

    def remove_shared_memory() -> None:
        for region in Path("/dev/shm").glob(f"{shared_memory_prefix}*"):
            region.unlink(missing_ok=True)

    def is_ready() -> bool:
        # The health endpoint reports "ready" even when a stub is dead, so this runs an inference.
        try:
            with closing(TritonCaptioner(f"{LOOPBACK}:{port}", timeout=30)) as captioner:
                captioner.check_health()
        except UnavailableError:
            return False
        return True

    command: list[str | Path] = [
        server_directory / "bin" / "tritonserver",
        # Triton passes both paths to a shell unquoted, so they are fixed relative ones.
        "--model-repository=models",
        "--backend-directory=backends",
        f"--backend-config=python,shm-region-prefix-name={shared_memory_prefix}",
        "--allow-http=false",
        f"--grpc-address={LOOPBACK}",
        f"--grpc-port={port}",
        f"--metrics-address={LOOPBACK}",
        f"--metrics-port={metrics_port}",
        "--disable-auto-complete-config",
        "--model-control-mode=poll",
        "--repository-poll-secs=5",
        "--exit-timeout-secs=3",
        *(["--model-config-name=gpu"] if device == "cuda" else []),
    ]
    environment = {
        # The stub takes its packages from the first python on PATH. Relative, since a home's path may hold a ":".
        "PATH": _prepend_to_search_path(Path("venv", "bin"), "PATH"),
        "LD_LIBRARY_PATH": _prepend_to_search_path(prefix / "lib", "LD_LIBRARY_PATH"),
    }
    return Service("triton", command, is_ready, environment, directory, remove_shared_memory)


def _create_virtual_environment(directory: Path, prefix: Path) -> None:
    """Create a virtual environment in `directory` with the packages of `prefix` and a link to this bildtext.

    The stub ignores PYTHONPATH, and `prefix` is shared by all installations of bildtext.
    """
    _replace_with_links(directory / "bin", prefix / "bin" / "python3")
    site_packages = directory / "lib" / f"python{PYTHON_VERSION}" / "site-packages"
    _replace_with_links(site_packages, Path(bildtext.__file__).resolve().parent)
    (directory / "pyvenv.cfg").write_text(f"home = {prefix / 'bin'}\ninclude-system-site-packages = true\n")


def _replace_with_links(directory: Path, *targets: Path) -> None:
    """Make `directory` contain nothing but a symbolic link to each of `targets`."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for target in targets:
        (directory / target.name).symlink_to(target)


def _prepend_to_search_path(directory: Path, variable: str) -> str:
    """Return the value of the environment variable `variable` with `directory` as its first entry."""
    return os.pathsep.join(filter(None, (str(directory), os.environ.get(variable))))
