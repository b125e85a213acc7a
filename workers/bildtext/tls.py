"""The TLS configuration for one server. The server's certificate and host name are always verified."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from bildtext.errors import BildtextError


@dataclass(frozen=True, slots=True)
class TlsConfig:
    """The files for TLS connections to one server. Without `ca_file`, the system's trust store is used."""

    server: str
    """The prefix of the settings that name these files, such as `kafka`. Error messages use it."""
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None

    @property
    def files(self) -> tuple[str | None, str | None, str | None]:
        """The paths of the CA certificate, the client certificate and its key (default: the certificate file)."""
        paths = self.ca_file, self.certificate_file, self.key_file or self.certificate_file
        ca_path, certificate_path, key_path = (str(path) if path else None for path in paths)
        return ca_path, certificate_path, key_path

    def create_ssl_context(self) -> ssl.SSLContext:
        """Load the files into a client `SSLContext`. Raises `BildtextError`, naming the setting, if one is unusable."""
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise BildtextError(
                f"wrong setting {self.server}_ca_file: {_describe_load_error(error, 'PEM certificate')}"
            ) from None
        if self.certificate_file:
            try:
                # Without a password, OpenSSL would block on a terminal prompt for an encrypted key.
                context.load_cert_chain(self.certificate_file, self.key_file, password="")
            except OSError as error:
                error_message = _describe_load_error(error, "PEM certificate with its own, unencrypted key")
                setting_names = f"{self.server}_certificate_file or {self.server}_key_file"
                raise BildtextError(f"wrong setting {setting_names}: {error_message}") from None
        return context


def _describe_load_error(error: OSError, expected_content: str) -> str:
    """Return an error message saying that a file is unreadable, or does not hold `expected_content`."""
    return f"this is no {expected_content}" if isinstance(error, ssl.SSLError) else f"cannot read it: {error.strerror}"
