"""Runs a package manager behind an HTTP proxy that connects only to listed origins.

Usage: registry_proxy.py PROGRAM [ARGUMENT...], with its settings as JSON in REGISTRY_PROXY:

    routes   each allowed `scheme://host:port`, and the user's own proxy for it, or ""
    token    the proxy's password. It also starts the last line of stderr, which lists the refusals.
    stop     whether the first refusal ends the program

This runs inside the step, because a container may not share litmus's loopback, and so uses the
standard library only. TLS is tunnelled unread, so the program still checks certificates itself.
"""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit

_PORTS = {"http": 80, "https": 443}
_SOCKS_PORT = 1080
_CONNECT_SECONDS = 30
_LONGEST_HEAD = 2**16
_MOST_REFUSALS = 20
_PROXY_VARIABLES = (
    *("http_proxy", "https_proxy", "ftp_proxy", "all_proxy"),
    *("npm_config_proxy", "npm_config_https_proxy"),
)
_EXEMPTING_VARIABLES = ("no_proxy", "npm_config_noproxy", "npm_config_no_proxy")


def origin_of(url: str) -> str | None:
    """An HTTP URL's `scheme://host:port`."""
    try:
        parts = urlsplit(url)
        port = parts.port or _PORTS.get(parts.scheme)
    except ValueError:
        return None
    if not parts.hostname or parts.scheme not in _PORTS:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}:{port}"


class Proxy:
    def __init__(self, routes: dict[str, str], token: str, stop: bool) -> None:
        self._routes = routes
        self._token = token
        self._stop = stop
        self._refused: set[str] = set()

    def run(self, program: str, *arguments: str) -> int:
        listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        address = f"http://litmus:{self._token}@127.0.0.1:{listener.getsockname()[1]}"
        ours = {
            **dict.fromkeys(_PROXY_VARIABLES, address),
            **dict.fromkeys(_EXEMPTING_VARIABLES, "none.invalid"),  # npm ignores an empty value.
            "GIT_ALLOW_PROTOCOL": "none",  # git:// and ssh:// would not use the proxy.
        }
        env = {
            name: text for name, text in os.environ.items() if not name.lower().endswith("proxy")
        }
        self._tool = subprocess.Popen(
            [shutil.which(program) or program, *arguments], env=env | ours
        )
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        code = self._tool.wait()
        print(f"\n{self._token}", *sorted(self._refused)[:_MOST_REFUSALS], file=sys.stderr)
        return code

    def _accept(self, listener: socket.socket) -> None:
        while True:
            with suppress(OSError):
                threading.Thread(
                    target=self._serve, args=listener.accept()[:1], daemon=True
                ).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request, *headers = _read_head(client)
            method, target, _ = request.split(" ")
            origin = origin_of(f"https://{target}" if method == "CONNECT" else target) or ""
            if not any(line.endswith(_basic("litmus", self._token)) for line in headers):
                _answer(client, "407 Proxy Authentication Required")
            elif origin not in self._routes:
                self._refused.add(origin[:300])
                if self._stop:
                    self._tool.kill()
                _answer(client, "403 Forbidden")
            else:
                self._relay(client, method, target, headers, origin)

    def _relay(
        self, client: socket.socket, method: str, target: str, headers: list[str], origin: str
    ) -> None:
        via = urlsplit(self._routes[origin])
        try:
            server = _connect(urlsplit(origin), via, tunnel=method == "CONNECT")
        except (OSError, ValueError) as error:
            print(f"Cannot connect to {origin}: {error}", file=sys.stderr)
            _answer(client, "502 Bad Gateway")
            return
        with server:
            server.settimeout(None)
            if method == "CONNECT":
                _send_head(client, ["HTTP/1.1 200 OK"])
                threading.Thread(target=_copy, args=(client, server), daemon=True).start()
            else:
                # One request to a connection: the next could be for another origin.
                path = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
                path = origin + path if via.scheme in _PORTS else path
                _send_head(server, [f"{method} {path} HTTP/1.1", *_closing(headers), *_login(via)])
                _send_head(client, _closing(_read_head(server)))
            _copy(server, client)


def _connect(origin: SplitResult, via: SplitResult, tunnel: bool) -> socket.socket:
    first = via if via.scheme else origin
    port = first.port or _PORTS.get(first.scheme, _SOCKS_PORT)
    server = socket.create_connection((first.hostname, port), _CONNECT_SECONDS)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if via.scheme == "https":
        import ssl

        server = ssl.create_default_context().wrap_socket(server, server_hostname=via.hostname)
    if via.scheme.startswith("socks"):
        _socks_handshake(server, origin, via)
    elif via.scheme and tunnel:
        request = [f"CONNECT {origin.netloc} HTTP/1.1", f"Host: {origin.netloc}", *_login(via)]
        _send_head(server, request)
        if " 200" not in (status := _read_head(server)[0]):
            raise OSError(f"your proxy answered {status}")
    return server


def _socks_handshake(server: socket.socket, origin: SplitResult, via: SplitResult) -> None:
    """SOCKS 5 (RFC 1928), with a password (RFC 1929) if the proxy's URL has one."""

    def counted(text: str | None) -> bytes:
        data = unquote(text or "").encode()
        return bytes([len(data)]) + data

    def ask(message: bytes, length: int) -> bytes:
        server.sendall(message)
        return _receive(server, length)

    if ask(b"\5\2\0\2" if via.username else b"\5\1\0", 2)[1] == 2:
        ask(b"\1" + counted(via.username) + counted(via.password), 2)
    reply = ask(b"\5\1\0\3" + counted(origin.hostname) + (origin.port or 0).to_bytes(2, "big"), 5)
    if reply[1]:
        raise OSError(f"your SOCKS proxy answered with error {reply[1]}")
    _receive(server, {1: 3, 4: 15}.get(reply[3], reply[4]) + 2)  # The rest of its own address.


def _basic(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def _login(via: SplitResult) -> list[str]:
    if not via.username or via.scheme not in _PORTS:
        return []
    secret = _basic(unquote(via.username), unquote(via.password or ""))
    return [f"Proxy-Authorization: Basic {secret}"]


def _closing(lines: list[str]) -> list[str]:
    kept = [line for line in lines if not line.lower().startswith(("proxy-", "connection:"))]
    return [*kept, "Connection: close"]


def _receive(source: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        if not (more := source.recv(length - len(data))):
            raise OSError("the connection was closed")
        data += more
    return data


def _read_head(source: socket.socket) -> list[str]:
    """Byte by byte, so that nothing after the head is taken."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _LONGEST_HEAD:
            raise OSError("the headers are too long")
        head += _receive(source, 1)
    return head[:-4].decode("latin-1").split("\r\n")


def _send_head(destination: socket.socket, lines: list[str]) -> None:
    destination.sendall("\r\n".join([*lines, "", ""]).encode("latin-1"))


def _answer(client: socket.socket, status: str) -> None:
    _send_head(client, [f"HTTP/1.1 {status}", "Content-Length: 0", "Connection: close"])


def _copy(source: socket.socket, destination: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**16):
            destination.sendall(chunk)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    sys.exit(Proxy(**json.loads(os.environ.pop("REGISTRY_PROXY"))).run(*sys.argv[1:]))
