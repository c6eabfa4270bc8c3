"""Client certificates. One is a credential, so it has a TLS context of its own, for the site's own origins."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from har_to_tools.errors import InputError

KEY_PASSWORD_VARIABLE = "HAR_TO_TOOLS_CLIENT_KEY_PASSWORD"


@dataclass(frozen=True)
class ClientCertificate:
    cert: Path
    key: Path  # may be the same file
    password: SecretStr | None

    def check(self) -> None:
        """Raises `InputError` if the files cannot be used."""
        self.load_into(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def load_into(self, context: ssl.SSLContext) -> None:
        is_encrypted = False

        def password() -> str:  # without a callback, OpenSSL would ask at the terminal
            nonlocal is_encrypted
            is_encrypted = True
            if not self.password:
                raise InputError(
                    f"The key in {self.key} is encrypted. Set `client_key_password`, "
                    f"or with --client-cert set {KEY_PASSWORD_VARIABLE}."
                )
            return self.password.get_secret_value()

        if b"CERTIFICATE-----" not in _read(self.cert):
            raise InputError(f"{self.cert} holds no PEM certificate. Convert a .p12 or .pfx with `openssl pkcs12`.")
        if b"PRIVATE KEY-----" not in _read(self.key):
            raise InputError(f"{self.key} holds no PEM private key. Name the key in `client_key` or --client-key.")
        try:
            context.load_cert_chain(self.cert, self.key, password)
        except (ssl.SSLError, ValueError) as error:
            reason = getattr(error, "reason", None)
            if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise InputError(f"The key in {self.key} does not belong to the certificate in {self.cert}.") from None
            if is_encrypted:
                raise InputError(f"The password does not open the key in {self.key}.") from None
            raise InputError(f"{self.cert} or its key cannot be used ({reason or 'it is damaged'}).") from None

    def as_pem(self) -> tuple[bytes, bytes]:
        """The key, decrypted, and the certificate. gRPC takes no password."""
        from cryptography.hazmat.primitives import serialization as forms  # late: few calls need it

        key = _read(self.key)
        if self.password and b"ENCRYPTED" in key:
            opened = forms.load_pem_private_key(key, self.password.get_secret_value().encode())
            key = opened.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        return key, _read(self.cert)


def client_certificate(cert: Path | None, key: Path | None, password: SecretStr | None) -> ClientCertificate | None:
    if key and not cert:
        raise InputError("A client key needs its certificate: set `client_cert` or pass --client-cert.")
    return ClientCertificate(Path(cert), Path(key or cert), password) if cert else None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read for the client certificate: {error.strerror}.") from None
