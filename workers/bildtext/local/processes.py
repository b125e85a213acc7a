"""The local stack's own processes: workers and the desk."""

import sys

from bildtext.local.service import LOOPBACK, Service, get_probe_error
from bildtext.settings import Settings

COMMAND = (sys.executable, "-P", "-m", "bildtext")


def build_service(settings: Settings, name: str, metrics_port: int) -> Service:
    """Return the service that runs the bildtext command `name`, numbered if there are several: "desk", "worker-1"."""
    environment = settings.model_copy(update={"metrics_host": LOOPBACK, "metrics_port": metrics_port}).to_environment()
    ready_url = f"http://{LOOPBACK}:{metrics_port}/ready"
    return Service(name, [*COMMAND, name.partition("-")[0]], lambda: not get_probe_error(ready_url), environment)


def build_desk_url(settings: Settings) -> str:
    """Return the URL at which a browser on this machine reaches the desk."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings.desk_host, settings.desk_host)
    scheme = "https" if settings.desk_certificate else "http"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{settings.desk_port}/"
