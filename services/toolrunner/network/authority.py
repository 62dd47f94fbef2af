"""Certificates with which the proxy poses as a secret's host. Only commands in the sandbox trust them."""

import os
import ssl
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway.common.files import write_atomically
from gateway.common.hosts import LOCALHOST

_PEM = serialization.Encoding.PEM
_ISSUER = x509.Name.from_rfc4514_string("CN=Agent Gateway sandbox")
_LIFETIME = timedelta(days=3650)


class Authority:
    """Its key exists only in this process's memory."""

    def __init__(self, bundle: Path, env: Mapping[str, str]) -> None:
        """Writes `bundle`: the certificates that the owner trusts, and ours."""
        self._key = ec.generate_private_key(ec.SECP256R1())
        only_signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        own = self._signed(_ISSUER, self._key, x509.BasicConstraints(ca=True, path_length=0), only_signs)
        stores = (
            env.get("SSL_CERT_FILE") or ssl.get_default_verify_paths().cafile,
            env.get("NODE_EXTRA_CA_CERTS"),
        )
        trusted = [Path(each).read_bytes() for each in dict.fromkeys(stores) if each and os.path.isfile(each)]
        write_atomically(bundle, b"\n".join([*trusted, own]))
        self.posing_as = lru_cache(100)(self._posing_as)

    def _posing_as(self, name: str) -> ssl.SSLContext:
        names: list[x509.GeneralName] = []
        for each in (name, "127.0.0.1", "::1") if name == LOCALHOST else (name,):
            try:
                names.append(x509.IPAddress(ip_address(each)))
            except ValueError:
                names.append(x509.DNSName(each))
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._signed(x509.Name([]), key, x509.SubjectAlternativeName(names))
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with open(os.memfd_create("certificate"), "wb", buffering=0) as file:  # `ssl` reads only files.
            file.write(private + certificate)
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _signed(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *facts: x509.ExtensionType
    ) -> bytes:
        now, public = datetime.now(UTC), key.public_key()
        builder = x509.CertificateBuilder(
            _ISSUER, subject, public, x509.random_serial_number(), now - timedelta(days=1), now + _LIFETIME
        )
        for fact in facts:
            builder = builder.add_extension(fact, critical=True)
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            builder.add_extension(signer, critical=False).sign(self._key, hashes.SHA256()).public_bytes(_PEM)
        )
