"""Client certificates. A certificate is a credential, so it is sent only to the site's own origins."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from har_to_tools.errors import InputError
from har_to_tools.secret import Secret

KEY_PASSWORD_VARIABLE = "HAR_TO_TOOLS_CLIENT_KEY_PASSWORD"


@dataclass(frozen=True)
class ClientCertificate:
    """The PEM files of a client certificate and its key."""

    cert: Path
    key: Path  # may be the same file as `cert`
    password: Secret | None

    def check(self) -> None:
        """Raise `InputError` if the files cannot be used."""
        self.load_into(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def load_into(self, context: ssl.SSLContext) -> None:
        """Make the TLS context present this certificate. Raises `InputError` if the files cannot be used."""
        is_encrypted = False

        def get_password() -> str:  # without a callback, OpenSSL would prompt at the terminal
            nonlocal is_encrypted
            is_encrypted = True
            if not self.password:
                raise InputError(
                    f"The key in {self.key} is encrypted. Set `client_key_password`, "
                    f"or with --client-cert set {KEY_PASSWORD_VARIABLE}."
                )
            return self.password.get_secret_value()

        if b"CERTIFICATE-----" not in _read_file(self.cert):
            raise InputError(f"{self.cert} holds no PEM certificate. Convert a .p12 or .pfx with `openssl pkcs12`.")
        if b"PRIVATE KEY-----" not in _read_file(self.key):
            raise InputError(f"{self.key} holds no PEM private key. Name the key in `client_key` or --client-key.")
        try:
            context.load_cert_chain(self.cert, self.key, get_password)
        except (ssl.SSLError, ValueError) as error:
            reason = getattr(error, "reason", None)
            if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise InputError(f"The key in {self.key} does not belong to the certificate in {self.cert}.") from None
            if is_encrypted:
                raise InputError(f"The password does not open the key in {self.key}.") from None
            raise InputError(f"{self.cert} or its key cannot be used ({reason or 'it is damaged'}).") from None

    def as_pem(self) -> tuple[bytes, bytes]:
        """The decrypted key and the certificate. This is for gRPC, which does not accept a password."""
        from cryptography.hazmat.primitives import serialization  # imported late: few calls need it

        key = _read_file(self.key)
        if self.password and b"ENCRYPTED" in key:
            private_key = serialization.load_pem_private_key(key, self.password.get_secret_value().encode())
            key = private_key.private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
        return key, _read_file(self.cert)


def make_client_certificate(cert: Path | None, key: Path | None, password: Secret | None) -> ClientCertificate | None:
    """The certificate for these settings, or None. Without `key`, the key must be in the certificate's file."""
    if key and not cert:
        raise InputError("A client key needs its certificate: set `client_cert` or pass --client-cert.")
    return ClientCertificate(Path(cert), Path(key or cert), password) if cert else None


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read for the client certificate: {error.strerror}.") from None
