"""The settings. A flag overrides a `BILDTEXT_*` variable, which overrides the TOML file."""

import os
import re
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from platformdirs import user_state_path
from pydantic import AfterValidator, DirectoryPath, Field, FilePath, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from bildtext.errors import BildtextError
from bildtext.language.registry import LanguageCode
from bildtext.tls import TlsConfig

type Server = Literal["kafka", "redis", "triton"]

TOPIC_NAME_PATTERN = r"^[A-Za-z0-9._-]{1,200}$"
_VARIABLE_PREFIX = "BILDTEXT_"
_RESERVED_PREFIXES = ("kafka_", "redis_", "triton_", "topic_")
"""An unknown `BILDTEXT_*` variable whose name continues with one of these is always an error."""
# Kubernetes sets such variables for each service in the namespace, such as one named bildtext-triton.
_SERVICE_LINK = re.compile(r"(^|_)(service_(host|port)|port_\d+_)")


def _validate_addresses(value: str) -> str:
    """Return a comma-separated list of `host:port` without whitespace. Raises `ValueError` if an address is invalid."""
    addresses = [address.strip() for address in value.split(",")]
    matches = (re.fullmatch(r"[^\s/@]+:(\d{1,5})", address) for address in addresses)
    if not all(match and 0 < int(match[1]) < 65536 for match in matches):
        raise ValueError("give host:port, without a scheme or a user")
    return ",".join(addresses)


def _validate_redis_url(secret: SecretStr) -> SecretStr:
    """Return `secret` if it is a valid redis, rediss or unix URL, and raise `ValueError` otherwise.

    An unescaped / or # in the password ends the host early. Part of the password would then be parsed as the address,
    which error messages quote, so such a URL is rejected.
    """
    try:
        url = urlsplit(secret.get_secret_value())
        is_host_intact = url.scheme == "unix" or (url.hostname and url.port != 0 and "@" not in url.path + url.query)
        if url.scheme in ("redis", "rediss", "unix") and is_host_intact and not url.fragment:
            return secret
    except ValueError:
        pass
    raise ValueError("give redis://host:port or rediss://host:port; a password with / ? or # goes in redis_password")


TopicName = Annotated[str, Field(pattern=TOPIC_NAME_PATTERN)]
Address = Annotated[str, AfterValidator(_validate_addresses)]
Port = Annotated[int, Field(ge=1, le=65535)]
Duration = Annotated[float, Field(gt=0, le=1e6)]


class Settings(BaseSettings):
    """The immutable configuration of a process. docs/running.md and docs/deploying.md describe each setting.

    A field with an alias is set and documented under that alias only.
    """

    model_config = SettingsConfigDict(
        env_prefix=_VARIABLE_PREFIX,
        env_prefix_target="all",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    home: Path = Field(default_factory=lambda: user_state_path("bildtext"))
    language: LanguageCode = "de"
    max_caption_length: PositiveInt | None = None
    model_repository: DirectoryPath | None = None
    model: Annotated[str, Field(pattern=r"^[a-z0-9-]{1,40}$")] | None = None
    model_version: PositiveInt | None = None

    kafka: Address | None = None
    kafka_tls: bool | None = None
    kafka_ca_file: FilePath | None = None
    kafka_certificate_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_sasl_mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = "SCRAM-SHA-512"

    redis: Annotated[SecretStr, AfterValidator(_validate_redis_url)] | None = None
    redis_password: SecretStr | None = None
    redis_ca_file: FilePath | None = None
    redis_certificate_file: FilePath | None = None
    redis_key_file: FilePath | None = None

    triton: Address | None = None
    triton_tls: bool | None = None
    triton_ca_file: FilePath | None = None
    triton_certificate_file: FilePath | None = None
    triton_key_file: FilePath | None = None

    topic_prefix: TopicName = "wire"
    topic_articles: TopicName | None = None
    topic_photos: TopicName | None = None
    topic_jobs: TopicName | None = None
    topic_state: TopicName | None = None
    topic_captions: TopicName | None = None
    topic_newsml: TopicName | None = None
    topic_dead_letters: TopicName | None = None
    topic_reviews: TopicName | None = None
    create_topics: bool = True
    partitions: PositiveInt = 6
    replication_factor: Annotated[int, Field(ge=1, le=100)] | None = None
    group: TopicName = "bildtext"
    retention_days: Duration = 30

    metrics_host: str = "127.0.0.1"
    metrics_port: Port | None = None

    desk_host: str = "127.0.0.1"
    desk_port: Port = 8400
    desk_editors: Path | None = None
    desk_certificate: FilePath | None = None
    desk_key: FilePath | None = None

    settle_seconds: Annotated[float, Field(ge=0, le=1e6)] = 5
    startup_seconds: Duration = 5
    stall_timeout_seconds: Duration = Field(default=600, alias="patience_seconds")
    session_timeout_seconds: Duration = 10
    dead_letter_limit: PositiveInt = 200

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Return the sources in order of precedence: keyword arguments, environment variables, the TOML file."""
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_configuration_file())

    def get_tls_config(self, server: Server) -> TlsConfig | None:
        """Return the TLS configuration for connections to `server`, or None if they are plaintext.

        A certificate or `kafka_username` enables TLS unless it is disabled explicitly, so that no password is sent
        unencrypted by accident.
        """
        tls_config = self._get_certificate_files(server)
        if server == "redis":
            return tls_config if self.redis and urlsplit(self.redis.get_secret_value()).scheme == "rediss" else None
        is_enabled = self.kafka_tls if server == "kafka" else self.triton_tls
        is_implied = any(tls_config.files) or (server == "kafka" and self.kafka_username)
        return tls_config if is_enabled or (is_enabled is None and is_implied) else None

    def copy_for_local_stack(self) -> Self:
        """Return a copy in which the settings that describe an external cluster have their defaults.

        `startup_seconds` becomes the stall timeout: the local stack's addresses are known to be correct, so a server
        that does not respond is still starting.
        """
        field_names = [name for name in Settings.model_fields if name.startswith(("kafka", "redis", "triton"))]
        field_names += ["create_topics", "replication_factor"]
        defaults = {name: Settings.model_fields[name].default for name in field_names}
        return self.model_copy(update=defaults | {"startup_seconds": self.stall_timeout_seconds})

    def to_environment(self) -> dict[str, str]:
        """Return the `BILDTEXT_*` variables that give a child process exactly these settings, secrets included.

        They override every variable and configuration file that the child would otherwise inherit.
        """
        environment = {f"{_VARIABLE_PREFIX}CONFIG": os.devnull}
        for setting_name, field_name in SETTING_NAMES.items():
            value = getattr(self, field_name)
            if isinstance(value, SecretStr):
                value = value.get_secret_value()
            environment[f"{_VARIABLE_PREFIX}{setting_name.upper()}"] = "" if value is None else str(value)
        return environment

    def find_conflicts(self) -> Iterator[str]:
        """Yield an error message for each combination of settings that cannot work."""
        if bool(self.kafka_username) != bool(self.kafka_password):
            yield "kafka_username or kafka_password: give both or neither"
        if self.kafka_sasl_mechanism == "PLAIN" and self.kafka_tls is False:
            yield "kafka_sasl_mechanism: PLAIN sends the password unencrypted, so it needs kafka_tls"
        if self.redis and self.redis_password and urlsplit(self.redis.get_secret_value()).password:
            yield "redis_password: the URL in redis has a password too"
        tls_settings: dict[Server, str] = {"kafka": "kafka_tls", "redis": "redis", "triton": "triton_tls"}
        for server, tls_setting in tls_settings.items():
            tls_config = self._get_certificate_files(server)
            if tls_config.key_file and not tls_config.certificate_file:
                yield f"{server}_key_file: it needs {server}_certificate_file"
            elif getattr(self, server) and any(tls_config.files) and not self.get_tls_config(server):
                hint = "the URL must begin with rediss://" if server == "redis" else "it cannot be false"
                yield f"{tls_setting}: with {server}_ca_file or {server}_certificate_file, {hint}"

    def _get_certificate_files(self, server: Server) -> TlsConfig:
        """Return the certificate files that are set for `server`, whether or not TLS is enabled."""
        return TlsConfig(server, *(getattr(self, f"{server}_{kind}_file") for kind in ("ca", "certificate", "key")))


SETTING_NAMES = frozendict((field.alias or name, name) for name, field in Settings.model_fields.items())
"""Maps each setting's documented name, which variables, TOML keys and error messages use, to its field name."""


def load_settings(**flags: object) -> Settings:
    """Load and validate the settings from `flags`, the environment and the TOML file. Flags that are None are ignored.

    Raises `BildtextError`, naming every invalid setting. It quotes no value, because any may be a misplaced secret.
    """
    error_messages = list(_find_misspelled_variables())
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})  # type: ignore[arg-type]
        error_messages += settings.find_conflicts()
    except ValidationError as error:
        for details in error.errors():
            name = str(details["loc"][0])
            if details["type"] == "extra_forbidden":
                error_messages.append(f"{name}: {_describe_unknown_setting(name)}")
            else:
                error_messages.append(f"{name}: {details['msg'].removeprefix('Value error, ')}")
    if error_messages:
        raise BildtextError(f"wrong setting {'; '.join(error_messages)}")
    return settings


def _describe_unknown_setting(name: str) -> str:
    """Return the error message for an unknown setting, with the most similar valid name if there is one."""
    suggestions = get_close_matches(name.lower(), SETTING_NAMES, n=1)
    return "there is no such setting" + "".join(f" (did you mean {suggestion}?)" for suggestion in suggestions)


def _find_misspelled_variables() -> Iterator[str]:
    """Yield an error message for each `BILDTEXT_*` variable that is no setting but resembles one.

    Other variables are ignored, because commands and users' scripts define their own.
    """
    for variable, value in os.environ.items():
        name = variable.removeprefix(_VARIABLE_PREFIX).lower()
        if not variable.startswith(_VARIABLE_PREFIX) or name in SETTING_NAMES:
            continue
        if value.startswith("tcp://") or _SERVICE_LINK.search(name):
            continue
        if name.startswith(_RESERVED_PREFIXES) or get_close_matches(name, SETTING_NAMES, n=1, cutoff=0.75):
            yield f"{variable}: {_describe_unknown_setting(name)}"


def _read_configuration_file() -> dict[str, Any]:
    """Parse the TOML file that `BILDTEXT_CONFIG` names, or else ./bildtext.toml if it exists.

    Raises `BildtextError` if the file is unreadable or invalid.
    """
    configured_path = os.environ.get("BILDTEXT_CONFIG")
    path = Path(configured_path or "bildtext.toml")
    if not configured_path and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BildtextError(f"cannot read the settings in {path}: {error}") from None
