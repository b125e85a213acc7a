"""Kafka, Redis and Triton with TLS certificates from a private CA, passwords and ACLs."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace

import trustme
from cryptography.hazmat.primitives import serialization
from kafka import admin as acl
from pydantic import SecretStr

from bildtext.local import kafka, redis, triton
from bildtext.local.service import LOOPBACK, ProcessId, find_free_ports, is_listening, stop_process_groups
from bildtext.models.repository import get_default_repository
from bildtext.settings import Settings
from bildtext.stream.clients import open_admin_client
from bildtext.stream.kafka.topics import Topics
from support.servers import wait_until

PASSWORD = "geheim/#ü?@:1"
USERS = ("captions", "intern")


class SecuredServers:
    """Writes certificates and server configurations into `directory`, and runs the servers on free loopback ports."""

    def __init__(self, directory):
        self.directory = directory
        (
            self.ca_file,
            self.untrusted_ca_file,
            self.server_pem_file,
            self.client_certificate_file,
            self.client_key_file,
        ) = (directory / f"{name}.pem" for name in ("ca", "other-ca", "server", "client", "client-key"))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        trustme.CA().cert_pem.write_to_path(self.untrusted_ca_file)
        server_certificate, client_certificate = (
            authority.issue_cert(LOOPBACK),
            authority.issue_cert("client.example", common_name="captions"),
        )
        self.server_pem_file.write_bytes(
            _convert_to_pkcs8(server_certificate.private_key_pem.bytes())
            + server_certificate.cert_chain_pems[0].bytes()
        )
        client_certificate.cert_chain_pems[0].write_to_path(self.client_certificate_file)
        client_certificate.private_key_pem.write_to_path(self.client_key_file)

        names = ("plain", "sasl", "mutual", "misadvertised", "controller", "redis", "triton", "metrics", "closed")
        self.ports = dict(zip(names, find_free_ports(len(names)), strict=True))
        self.addresses = {name: f"{LOOPBACK}:{port}" for name, port in self.ports.items()}
        self.admin_settings = Settings(kafka=self.addresses["plain"])
        self._services = {
            "kafka": self._build_kafka_service(),
            "redis": self._build_redis_service(),
            "triton": self._build_triton_service(),
        }
        self._processes = {}

    @classmethod
    @contextmanager
    def run_servers(cls, directory):
        """Start all servers, create the SCRAM users and yield the instance. Stop the servers on exit."""
        servers = cls(directory)
        with ExitStack() as exit_stack:
            for name in servers._services:
                servers.start_server(name)
                exit_stack.callback(servers.stop_server, name)
            for name in ("sasl", "redis", "triton"):
                wait_until(lambda name=name: servers._is_listening(name), 300)
            with open_admin_client(servers.admin_settings) as admin_client:
                mechanism = acl.ScramMechanism.SCRAM_SHA_512
                users = [acl.UserScramCredentialUpsertion(user, mechanism, PASSWORD) for user in USERS]
                admin_client.alter_user_scram_credentials(users)
            yield servers

    def start_server(self, name):
        """Start "kafka", "redis" or "triton" without waiting for it to listen."""
        self._processes[name] = self._services[name].start(self.directory / f"{name}.log")

    def stop_server(self, name):
        """Kill the server `name` if it is running, and remove its leftovers."""
        if (process := self._processes[name]).poll() is None:
            stop_process_groups([ProcessId.from_pid(process.pid)], grace_seconds=0)
        if remove_leftovers := self._services[name].remove_leftovers:
            remove_leftovers()

    def build_settings(self, **changes):
        """Return valid settings for these servers, with `changes` applied without validation."""
        valid_settings = Settings(
            home=self.directory / "not" / "yet",
            kafka=self.addresses["sasl"],
            kafka_ca_file=self.ca_file,
            kafka_username=USERS[0],
            kafka_password=SecretStr(PASSWORD),
            redis=SecretStr(f"rediss://{self.addresses['redis']}"),
            redis_password=SecretStr(PASSWORD),
            redis_ca_file=self.ca_file,
            redis_certificate_file=self.client_certificate_file,
            redis_key_file=self.client_key_file,
            triton=self.addresses["triton"],
            triton_ca_file=self.ca_file,
            triton_certificate_file=self.client_certificate_file,
            triton_key_file=self.client_key_file,
            partitions=2,
            session_timeout_seconds=4,
        )
        return valid_settings.model_copy(update=changes)

    def create_topics(self, settings, **config_overrides):
        """Create the topics of `settings`. `config_overrides` replaces a config by topic role; None omits the topic."""
        topics = Topics.from_settings(settings)
        configs = topics.configs | {getattr(topics, role): config for role, config in config_overrides.items()}
        new_topics = {
            name: {"num_partitions": 2, "configs": config} for name, config in configs.items() if config is not None
        }
        with open_admin_client(self.admin_settings) as admin_client:
            admin_client.create_topics(new_topics, wait_for_metadata=True)

    def grant_acls(self, user, acls):
        """Allow `user` the operations that `acls` lists by (resource type, name). A name that ends in * is a prefix."""
        patterns = acl.ACLResourcePatternType
        rules = [
            acl.ACL(
                f"User:{user}",
                "*",
                acl.ACLOperation[operation],
                acl.ACLPermissionType.ALLOW,
                acl.ResourcePattern(
                    acl.ResourceType[kind], name.rstrip("*"), patterns.PREFIXED if "*" in name else patterns.LITERAL
                ),
            )
            for (kind, name), operations in acls.items()
            for operation in operations.split()
        ]
        with open_admin_client(self.admin_settings) as admin_client:
            assert not admin_client.create_acls(rules)["failed"]

    def _is_listening(self, port_name):
        """Return True if the port `port_name` accepts connections. Fail if any server has exited."""
        for name, process in self._processes.items():
            assert process.poll() is None, (self.directory / f"{name}.log").read_text()[-2000:]
        return is_listening(self.ports[port_name])

    def _build_kafka_service(self):
        service = kafka.build_service(self.directory / "kafka", self.ports["plain"], self.ports["controller"])
        protocols = {"plain": "PLAINTEXT", "sasl": "SASL_SSL", "mutual": "SSL", "misadvertised": "PLAINTEXT"}
        listeners = [f"{name.upper()}://{self.addresses[name]}" for name in protocols]
        properties = {
            "listeners": ",".join([*listeners, f"CONTROLLER://{self.addresses['controller']}"]),
            "advertised.listeners": ",".join(listeners).replace(
                self.addresses["misadvertised"], self.addresses["closed"]
            ),
            "listener.security.protocol.map": ",".join(
                f"{name.upper()}:{protocol}" for name, protocol in (protocols | {"controller": "PLAINTEXT"}).items()
            ),
            "inter.broker.listener.name": "PLAIN",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": f"../{self.server_pem_file.name}",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": f"../{self.ca_file.name}",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        with (service.working_directory / "server.properties").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in properties.items())
        return service

    def _build_redis_service(self):
        service = redis.build_service(self.directory / "redis", 0, f'"{PASSWORD}"')
        files = {"cert": self.server_pem_file, "key": self.server_pem_file, "ca-cert": self.ca_file}
        with (service.working_directory / "redis.conf").open("a") as file:
            file.write(f"tls-port {self.ports['redis']}\n")
            file.writelines(f"tls-{name}-file ../{path.name}\n" for name, path in files.items())
        return service

    def _build_triton_service(self):
        service = triton.build_service(
            self.directory / "triton", get_default_repository(), self.ports["triton"], self.ports["metrics"]
        )
        files = {"server-cert": self.server_pem_file, "server-key": self.server_pem_file, "root-cert": self.ca_file}
        flags = [f"--grpc-{name}={path}" for name, path in files.items()]
        return replace(service, command=[*service.command, "--grpc-use-ssl-mutual=true", *flags])


def build_worker_acls(settings):
    """Return the ACLs that a worker needs according to docs/deploying.md."""
    topics = Topics.from_settings(settings)
    acls = dict.fromkeys(topics.configs, "READ WRITE DESCRIBE_CONFIGS") | {topics.newsml: "WRITE DESCRIBE_CONFIGS"}
    acls |= (
        dict.fromkeys(topics.inputs, "READ") | {topics.jobs: "READ WRITE"} | {topics.reviews: "READ DESCRIBE_CONFIGS"}
    )
    other_acls = {("GROUP", settings.group): "READ", ("TRANSACTIONAL_ID", f"{settings.group}.*"): "WRITE"}
    return {("TOPIC", name): operations for name, operations in acls.items()} | other_acls


def _convert_to_pkcs8(key):
    """Convert the PEM private `key` to PKCS #8, the only form that Java reads."""
    return serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
