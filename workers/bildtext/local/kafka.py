"""A single Apache Kafka broker in KRaft mode, from Apache's own jars."""

import base64
import os
import shutil
import uuid
from pathlib import Path

from bildtext.downloads import find_program, get_cache_directory, run_setup_command
from bildtext.local.service import LOOPBACK, Service, is_listening

VERSION = "4.4.0"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bildtext</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
"""

# The broker shares a small machine with the models: a small heap, and no optimising compiler competing for cores.
_JVM_OPTIONS = ["-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def fetch_jars() -> Path:
    """Return the directory of the broker's jars. The first call blocks while it downloads them."""
    return get_cache_directory(f"kafka-{VERSION}", f"Apache Kafka {VERSION}", _download_jars) / "libs"


def find_java() -> Path:
    """Return Java 25 or later from PATH, else from conda-forge."""
    return find_program("java", "openjdk", "25", min_version=(25,), version_flag="-version")


def _download_jars(directory: Path) -> None:
    """Have Maven copy the broker's jars and their dependencies to `directory`/libs."""
    maven = find_program("mvn", "maven", "3", min_version=(3,))
    (directory / "pom.xml").write_text(_POM)
    java_home = {} if shutil.which("mvn") == str(maven) else {"JAVA_HOME": str(find_java().resolve().parents[1])}
    goal = ["org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies", "-DoutputDirectory=libs"]
    command: list[str | Path] = [maven, "--batch-mode", "--quiet", "-Dmaven.repo.local=repository", *goal]
    run_setup_command(command, "fetch Kafka", directory, os.environ | java_home)
    shutil.rmtree(directory / "repository")


def build_service(directory: Path, port: int, controller_port: int) -> Service:
    """Configure a broker with its data in `directory`, format that storage on first use, and return the service."""
    directory.mkdir(exist_ok=True)
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{controller_port}",
        "advertised.listeners": f"PLAINTEXT://{LOOPBACK}:{port}",
        "log.dirs": "data",  # relative, so that no character in the home's path needs escaping
        # There is no replica, and `ingest` deletes its source once a message is acknowledged: fsync before that.
        "log.flush.interval.messages": 1,
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "group.coordinator.append.linger.ms": 0,
        "broker.session.timeout.ms": 3000,  # how long a killed broker's successor must wait
        "broker.heartbeat.interval.ms": 500,
        "offsets.retention.minutes": 10 * 365 * 24 * 60,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "log.cleaner.dedupe.buffer.size": 16 << 20,
    }
    (directory / "server.properties").write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    java_command: list[str | Path] = [
        find_java(),
        *_JVM_OPTIONS,
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-cp",
        fetch_jars() / "*",
    ]
    if not (directory / "data" / "meta.properties").exists():
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ["format", f"--cluster-id={cluster_id}", "--config=server.properties"]
        run_setup_command([*java_command, "kafka.tools.StorageTool", *arguments], "format Kafka's storage", directory)
    return Service(
        "kafka",
        [*java_command, "kafka.Kafka", "server.properties"],
        lambda: is_listening(port),
        working_directory=directory,
    )
