"""Saves a source archive. Usage: download.py FILE SHA256, with its address in ARCHIVE_URL."""

import base64
import hashlib
import netrc
import os
import re
import shutil
import sys
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen


def credentials(host: str) -> str | None:
    """What the user configured for this very host, in the places where uv looks."""
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL"):
        for name, url in re.findall(r"(?:([\w.-]+)=)?(https?://\S+)", os.environ.get(variable, "")):
            info, _, index_host = urlsplit(url).netloc.rpartition("@")
            prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
            named = [os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD")]
            if index_host == host and (info or any(named)):
                return unquote(info) or ":".join(named)
    with suppress(KeyError, OSError, netrc.NetrcParseError):
        login, _, password = netrc.netrc(os.environ["NETRC"]).hosts[host.partition(":")[0]]
        return f"{login}:{password}"
    return None


def main(destination: str, expected: str) -> None:
    address = urlsplit(os.environ["ARCHIVE_URL"])
    host = address.netloc.rpartition("@")[2]
    request = Request(address._replace(netloc=host).geturl())
    if secret := credentials(host):
        encoded = base64.b64encode(secret.encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {encoded}")
    with urlopen(request, timeout=60) as response, open(destination, "wb") as file:
        shutil.copyfileobj(response, file)
    with open(destination, "rb") as saved:
        if expected and hashlib.sha256(saved.read()).hexdigest() != expected:
            sys.exit("The archive does not match the checksum that the index gives.")


if __name__ == "__main__":
    main(*sys.argv[1:])
