"""Make a trial's passwords and certificate, unless they exist. The Helm chart runs this as a Job.

Usage: python -m barncount.server.app.trial_secrets NAMESPACE PREFIX, where PREFIX starts the name
of each of the chart's resources.
"""

import base64
import secrets
import sys
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from kubernetes import client, config

_CERTIFICATE_DAYS = 825  # Apple's systems refuse a longer one.


def new_secrets(namespace: str, prefix: str) -> dict[str, dict[str, str]]:
    """The content of each Secret, by its name."""
    entry = f"{prefix}-entry"
    return {
        f"{prefix}-trial": _passwords(prefix),
        f"{prefix}-trial-tls": _certificate(["localhost", entry, f"{entry}.{namespace}.svc"]),
    }


def _passwords(prefix: str) -> dict[str, str]:
    database, redis = secrets.token_hex(16), secrets.token_hex(16)
    return {
        "database-password": database,
        "database-url": f"postgresql://barncount:{database}@{prefix}-postgres/barncount",
        "redis.conf": f'requirepass {redis}\nsave ""\n',
        "redis-url": f"redis://:{redis}@{prefix}-redis",
        "access-key-id": secrets.token_hex(10),
        "secret-access-key": secrets.token_hex(20),
        "encryption-key": base64.b64encode(secrets.token_bytes(32)).decode(),
    }


def _certificate(hosts: list[str]) -> dict[str, str]:
    """It is self-signed, so clients that trust it trust nothing else by it."""
    key = ec.generate_private_key(ec.SECP256R1())
    name, start = x509.Name.from_rfc4514_string("CN=barncount"), datetime.now(UTC) - timedelta(1)
    names = [*map(x509.DNSName, hosts), x509.IPAddress(ip_address("127.0.0.1"))]
    serial, end = x509.random_serial_number(), start + timedelta(_CERTIFICATE_DAYS)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial, start, end)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
        .decode()
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    return {"ca.crt": certificate, "tls.crt": certificate, "tls.key": private}


def main(namespace: str, prefix: str) -> None:
    config.load_config()
    for name, content in new_secrets(namespace, prefix).items():
        secret = {"metadata": {"name": name}, "stringData": content}
        try:
            client.CoreV1Api().create_namespaced_secret(namespace, secret, _request_timeout=30)
            print(f"{name} is made")
        except client.ApiException as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            print(f"{name} is kept")


if __name__ == "__main__":
    main(*sys.argv[1:])
