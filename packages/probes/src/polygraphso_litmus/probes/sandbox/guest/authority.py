"""The throw-away certificate authority of one session."""

import datetime
import ipaddress
from functools import cached_property

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_PEM = serialization.Encoding.PEM
_ISSUER = "Workstation Root CA"
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    key_cert_sign=True,
    crl_sign=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    """Its key is one number, which the harness draws and hands to the supervisor."""

    def __init__(self, secret: int) -> None:
        self._key = ec.derive_private_key(secret, ec.SECP256R1())

    def certificate(self) -> bytes:
        """What the target trusts, as PEM."""
        draft = self._draft(_ISSUER, self._key)
        draft = draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        draft = draft.add_extension(_SIGNS_CERTIFICATES, critical=True)
        return draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def issue(self, host: str) -> bytes:
        """A server's key and certificate, as PEM."""
        name: x509.GeneralName
        try:
            name = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host.encode("ascii", "replace").decode())
        draft = self._draft("Server", self._server_key)
        for extension in (
            x509.SubjectAlternativeName([name]),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            draft = draft.add_extension(extension, critical=False)
        key = self._server_key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return key + draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    @cached_property
    def _server_key(self) -> ec.EllipticCurvePrivateKey:
        return ec.generate_private_key(ec.SECP256R1())

    def _draft(self, subject: str, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.datetime.now(datetime.UTC)
        margin = datetime.timedelta(days=30)  # A Docker engine's clock may be far from ours.
        return (
            x509.CertificateBuilder()
            .issuer_name(_named(_ISSUER))
            .subject_name(_named(subject))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - margin)
            .not_valid_after(now + margin)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        )


def _named(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
