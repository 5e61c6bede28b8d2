"""The variables that steps and targets get in place of the user's."""

from collections.abc import Mapping
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge.layout import HOME

USER = "user"
UID = 1000
HOSTNAME = "workstation"
CA_FOLDER = "/etc/ssl/certs"
CA_BUNDLE = f"{CA_FOLDER}/ca-certificates.crt"

# Without these, cloud SDKs look for an instance-metadata service, and honest servers would fail.
NO_METADATA_PROBES = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "METADATA_SERVER_DETECTION": "none",
    "NO_GCE_CHECK": "true",
    "AZURE_TOKEN_CREDENTIALS": "dev",
    "ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
    "OTEL_NODE_RESOURCE_DETECTORS": "env",
    "ELASTIC_APM_CLOUD_PROVIDER": "none",
}
SANDBOX_ENV = {
    "HOME": HOME,
    "USER": USER,
    "LOGNAME": USER,
    "SHELL": "/bin/sh",
    "LANG": "C.UTF-8",
    "TZ": "Etc/UTC",
    # A schema that is written from a Python set would otherwise change with every launch.
    "PYTHONHASHSEED": "0",
    **NO_METADATA_PROBES,
}

_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "DENO_CERT",
)
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_SYSTEM_BUNDLES = (
    CA_BUNDLE,
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_BEGIN, _END = b"-----BEGIN CERTIFICATE-----", b"-----END CERTIFICATE-----"


def trusting(bundle: str) -> dict[str, str]:
    """The variables that make the common TLS clients trust a file of certificates."""
    return dict.fromkeys(_CA_VARIABLES, bundle)


def proxies(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name.lower() in _PROXY_VARIABLES}


def host_certificates(environ: Mapping[str, str]) -> bytes:
    """Every CA that this machine or its user trusts, as PEM, without any key kept beside one."""
    import certifi

    named = [environ[name] for name in _CA_VARIABLES if environ.get(name)]
    files = [Path(name) for name in (certifi.where(), *_SYSTEM_BUNDLES, *named)]
    if folder := environ.get("SSL_CERT_DIR"):
        files += sorted(Path(folder).glob("*.0"))
    found: dict[bytes, None] = {}
    for file in dict.fromkeys(files):
        try:
            blocks = file.read_bytes().split(_BEGIN)[1:]
        except OSError:
            continue
        for lines in (block.partition(_END)[0].split() for block in blocks if _END in block):
            found[b"\n".join((_BEGIN, *lines, _END, b""))] = None
    return b"".join(found)


def require_passable(argv: list[str], env: Mapping[str, str]) -> None:
    """Refuse what no program can be given. A NUL would also end a field early for bubblewrap."""
    for name, value in env.items():
        if not name or "=" in name or "\0" in name + value:
            raise UsageError(
                f"The variable {name!r} cannot be passed to a program.",
                "Give it a name without `=`, and a value without NUL characters.",
            )
    if any("\0" in argument for argument in argv):
        raise UsageError("An argument holds a NUL character.", "Remove it.")
