"""No container engine runs in the tests. These check the files with their own tools, and against the product."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import kubernetes_validate
import pytest
import typer.main
import yaml

from bildtext.commands import app
from bildtext.downloads import fetch_conda_package
from bildtext.local import triton
from bildtext.local.triton_environment import get_unsupported_reason
from bildtext.settings import SETTING_NAMES, load_settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PASSWORDS = {"REDIS_PASSWORD": "first", "GRAFANA_PASSWORD": "second"}
OLDEST_KUBERNETES = "1.33"


def read_instructions(image):
    text = (DEPLOY / "docker" / f"{image.removeprefix('bildtext-')}.Dockerfile").read_text().replace("\\\n", " ")
    return [tuple(line.split(" ", 1)) for line in text.splitlines() if line and not line.startswith("#")]


@dataclass
class Container:
    """A container from either of bildtext's two images, as Compose or Kubernetes would start it."""

    image: str
    arguments: list[str]
    variables: dict[str, str]
    mounts: list[str]
    ports: set[int]
    probes: list[list[str]] = field(default_factory=list)

    def __post_init__(self):
        instructions = read_instructions(self.image)
        image_variables = dict(pair.split("=") for name, rest in instructions if name == "ENV" for pair in rest.split())
        self.variables = {
            name: value for name, value in (image_variables | self.variables).items() if name.startswith("BILDTEXT_")
        }
        self.command = json.loads(dict(instructions)["ENTRYPOINT"]) + self.arguments


def run_compose_config(*files, passwords=PASSWORDS):
    program = fetch_conda_package("docker-compose", "5") / "bin" / "docker-compose"
    file_options = [f"--file={DEPLOY / name}" for name in files]
    command = [program, *file_options, f"--env-file={os.devnull}", "--profile=wireq", "config", "--format=json"]
    return subprocess.run(command, env=passwords, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    completed_process = run_compose_config("compose.yaml", "compose.gpu.yaml")
    assert (completed_process.returncode, completed_process.stderr) == (0, "")
    return json.loads(completed_process.stdout)["services"]


def build_kustomization(directory):
    program = fetch_conda_package("kustomize", "5") / "bin" / "kustomize"
    completed_process = subprocess.run([program, "build", directory], capture_output=True, text=True)
    assert (completed_process.returncode, completed_process.stderr) == (0, "")
    return list(yaml.safe_load_all(completed_process.stdout))


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    """The Kubernetes manifests with every optional line enabled."""
    directory = shutil.copytree(DEPLOY / "kubernetes", tmp_path_factory.mktemp("all") / "kubernetes")
    (directory / "kustomization.yaml").write_text(
        (directory / "kustomization.yaml").read_text().replace("  # - ", "  - ")
    )
    return build_kustomization(directory)


def filter_by_kind(manifests, kind):
    return [manifest for manifest in manifests if manifest["kind"] == kind]


@pytest.fixture(scope="module")
def containers(services, manifests):
    all_containers = [
        Container(
            container["image"],
            container["command"],
            container.get("environment", {}),
            [volume["target"] for volume in container.get("volumes", ())] + container["tmpfs"],
            {port["target"] for port in container.get("ports", ())}
            | set(map(int, re.findall(r"127\.0\.0\.1:(\d+)", container["healthcheck"]["test"][-1]))),
            [probe.split() for probe in re.findall(r"^bildtext [\w ]+", container["healthcheck"]["test"][-1])],
        )
        for container in services.values()
        if container["image"].startswith("bildtext")
    ]
    [shared] = filter_by_kind(manifests, "ConfigMap")
    for deployment in filter_by_kind(manifests, "Deployment"):
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        if "bildtext" in container["image"]:
            assert container.get("envFrom") in (None, [{"configMapRef": {"name": shared["metadata"]["name"]}}])
            variables = {variable["name"]: variable.get("value", "secret") for variable in container.get("env", ())}
            all_containers.append(
                Container(
                    re.search(r"/([\w-]+):", container["image"])[1],
                    container["args"],
                    (shared["data"] if "envFrom" in container else {}) | variables,
                    [mount["mountPath"] for mount in container["volumeMounts"]],
                    {port["containerPort"] for port in container["ports"]},
                    [
                        probe["exec"]["command"]
                        for name, probe in container.items()
                        if "Probe" in name and "exec" in probe
                    ],
                )
            )
    assert len(all_containers) == 9
    return all_containers


def parse_command_options(command):
    """Parse `command`, and return the environment variables that its options read."""
    click_command = typer.main.get_command(app).commands[command[1]]
    click_command.make_context(command[1], command[2:])
    return {option.envvar for option in click_command.params}


def test_the_commands_settings_paths_and_ports_exist(containers):
    for container in (container for container in containers if container.image == "bildtext"):
        known_names = {f"BILDTEXT_{name.upper()}" for name in SETTING_NAMES} | parse_command_options(container.command)
        assert set(container.variables) <= known_names
        paths = [value for value in (*container.variables.values(), *container.arguments) if value.startswith("/")]
        assert [path for path in paths if not any(Path(path).is_relative_to(mount) for mount in container.mounts)] == []
        files = {name: __file__ for name in container.variables if name.endswith("_FILE")}
        with mock.patch.dict(os.environ, container.variables | files):
            settings = load_settings()
        assert container.ports == {settings.metrics_port} | (
            {settings.desk_port} if "desk" in container.command else set()
        )
        assert settings.metrics_host == "0.0.0.0"
        assert settings.desk_editors or "desk" not in container.command


@pytest.mark.skipif(bool(get_unsupported_reason()), reason="needs Triton")
def test_triton_knows_its_flags_and_is_probed_where_it_listens(containers, tmp_path):
    server = triton.build_service(tmp_path, tmp_path, 0, 0).command[0]
    known_names = set(
        re.findall(r"--[\w-]+", subprocess.run([server, "--help"], capture_output=True, text=True).stderr)
    )
    for container in (container for container in containers if container.image == "bildtext-triton"):
        flags = dict(flag.partition("=")[::2] for flag in container.command[1:])
        assert set(flags) <= known_names
        assert container.ports <= {int(flags["--grpc-port"]), int(flags["--metrics-port"])}
        assert container.variables["BILDTEXT_TRITON"] == f"127.0.0.1:{flags['--grpc-port']}"
        clients = {other.variables["BILDTEXT_TRITON"].partition(":")[2] for other in containers}
        assert clients == {flags["--grpc-port"]}
        [probe] = container.probes
        parse_command_options(probe)


@pytest.mark.parametrize("image", ["bildtext", "bildtext-triton"])
def test_an_image_is_not_root_and_is_built_from_files_that_exist(image, monkeypatch):
    instructions = read_instructions(image)
    assert dict(instructions)["USER"] == "10001"
    steps = " ".join(rest for name, rest in instructions if name == "RUN")
    context_paths = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    packed = [project["project"]["readme"], *wheel["packages"], *wheel["force-include"]]
    for path in (*packed, *re.findall(r"/source/([\w./-]+)", steps)):
        assert (ROOT / path).exists()
        assert any(Path(path).is_relative_to(context_path) for context_path in context_paths), (
            f".dockerignore leaves out {path}"
        )
    script, part = re.search(r"python /source/(\S+) (\w+)", steps).groups()
    monkeypatch.setattr(sys, "argv", [script, part])
    runpy.run_path(str(ROOT / script))


def test_what_the_small_image_runs_imports_nothing_that_it_leaves_out():
    lines = (DEPLOY / "docker" / "bildtext.excludes").read_text().splitlines()
    excluded_modules = [line for line in lines if not line.startswith("#")]
    used_modules = [
        "commands",
        "stream.worker.app",
        "ingest.producer",
        "desk.server",
        "replay.run",
        "models.triton_client",
    ]
    code = f"import sys; sys.modules.update(dict.fromkeys({excluded_modules})); import bildtext." + ", bildtext.".join(
        used_modules
    )
    completed_process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert completed_process.returncode == 0, completed_process.stderr


@pytest.mark.parametrize("password", PASSWORDS)
def test_compose_has_no_default_password(password):
    completed_process = run_compose_config("compose.yaml", passwords=PASSWORDS | {password: ""})
    assert (completed_process.returncode, password in completed_process.stderr) == (1, True)


def test_compose_publishes_on_loopback_and_its_parts_find_each_other(services):
    assert "nvidia" not in run_compose_config("compose.yaml").stdout
    assert services["triton"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    mounted = [Path(volume["source"]) for service in services.values() for volume in service.get("volumes", ())]
    assert [path for path in mounted if path.is_absolute() and not path.exists() and path.name != "inbox"] == []
    assert all((ROOT / service["build"]["dockerfile"]).exists() for service in services.values() if "build" in service)
    kafka = services["worker"]["environment"]["BILDTEXT_KAFKA"]
    assert f"//{kafka}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    home_page = Path(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (DEPLOY / home_page.relative_to("/etc")).exists()
    for job in yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]:
        for discovery in job.get("dns_sd_configs", ()):
            assert services[discovery["names"][0]]["environment"]["BILDTEXT_METRICS_PORT"] == str(discovery["port"])


def test_the_manifests_are_valid(manifests):
    custom = {"ScaledObject", "TriggerAuthentication", "PodMonitor"}
    default_manifests = [
        manifest for manifest in build_kustomization(DEPLOY / "kubernetes") if manifest not in manifests
    ]
    for manifest in (*manifests, *default_manifests):
        if manifest["kind"] not in custom:
            kubernetes_validate.validate(manifest, OLDEST_KUBERNETES, strict=True)


def test_every_pod_is_confined_and_probed(manifests):
    for deployment in filter_by_kind(manifests, "Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        [container] = pod["containers"]
        assert (pod["securityContext"]["runAsNonRoot"], pod["enableServiceLinks"]) == (True, False)
        assert {mount["name"] for mount in container["volumeMounts"]} == {volume["name"] for volume in pod["volumes"]}
        assert {"livenessProbe", "readinessProbe"} <= set(container)
        handlers = [
            probe.get("httpGet") or probe.get("tcpSocket") for name, probe in container.items() if "Probe" in name
        ]
        assert {handler["port"] for handler in handlers if handler} <= {port["name"] for port in container["ports"]}
        assert {handler.get("path") for handler in handlers if handler} <= {"/alive", "/ready", None}


def test_services_scaling_and_monitoring_find_their_pods(manifests):
    pods = {
        manifest["metadata"]["name"]: manifest["spec"]["template"]
        for manifest in filter_by_kind(manifests, "Deployment")
    }
    [settings] = (manifest["data"] for manifest in filter_by_kind(manifests, "ConfigMap"))
    addresses = set()
    for service in filter_by_kind(manifests, "Service"):
        pod, [port] = pods[service["metadata"]["name"]], service["spec"]["ports"]
        assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
        assert port["targetPort"] in {manifest["name"] for manifest in pod["spec"]["containers"][0]["ports"]}
        addresses.add(f"{service['metadata']['name']}:{port['port']}")
    assert {settings["BILDTEXT_TRITON"], settings["BILDTEXT_REDIS"].removeprefix("redis://")} <= addresses

    [scaling] = (manifest["spec"] for manifest in filter_by_kind(manifests, "ScaledObject"))
    assert pods[scaling["scaleTargetRef"]["name"]]["spec"]["containers"][0]["args"] == ["worker"]
    assert 0 < scaling["minReplicaCount"] <= scaling["maxReplicaCount"] == int(settings["BILDTEXT_PARTITIONS"])
    assert {value for key, value in scaling["triggers"][0]["metadata"].items() if "FromEnv" in key} <= set(settings)

    [monitor] = (manifest["spec"] for manifest in filter_by_kind(manifests, "PodMonitor"))
    jobs = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]
    assert {job["job_name"] for job in jobs} <= {
        pod["metadata"]["labels"][monitor["jobLabel"]] for pod in pods.values()
    }
