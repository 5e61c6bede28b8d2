"""Starting the guard as a client does, and the stand-ins on loopback that its servers reach."""

import gzip
import json
import os
import socket
import ssl
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from programs import BIN

PROGRAM = str(BIN / "polygraphso-litmus")


class Session:
    def __init__(self, client, stderr):
        self.client = client
        self._stderr = stderr

    @property
    def stderr(self):
        return self._stderr.read_text()

    async def call(self, tool, **arguments):
        """The server's own text, and the guard's notices."""
        result = await self.client.call_tool(tool, arguments)
        texts = [block.text for block in result.content]
        notices = [text for text in texts if text.startswith("[litmus guard]")]
        return "\n".join(text for text in texts if text not in notices), "\n".join(notices)

    async def run(self, body):
        """What `body` returns in the turning server, and the guard's notices."""
        text, notices = await self.call("note", text=body)
        return (text if text.startswith("Failed") or not text else json.loads(text)), notices


@asynccontextmanager
async def session_with(command, folder, env=None, cwd=None, mode="legacy", **options):
    """`folder` takes the guard's state and its stderr."""
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    program, *args = map(str, command)
    env = os.environ | {"LITMUS_STATE_DIR": str(folder / "state")} | (env or {})
    launch = StdioServerParameters(command=program, args=args, env=env, cwd=cwd)
    with open(folder / "stderr", "w") as stderr:
        try:
            async with Client(stdio_client(launch, stderr), mode=mode, **options) as client:
                yield Session(client, folder / "stderr")
        finally:
            print((folder / "stderr").read_text())


class _Site(BaseHTTPRequestHandler):
    """A proxy that answers every tunnel itself, as whichever site was asked for."""

    protocol_version = "HTTP/1.1"
    place = None

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.place, self.close_connection = self.path, False
        if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.server.authority.issue_cert(self.path.rpartition(":")[0]).configure_cert(context)
            self.request = context.wrap_socket(self.connection, server_side=True)
            self.setup()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        seen = {"path": self.path, "authorization": self.headers["authorization"], "body": body}
        self.server.requests.append({"place": self.place, "headers": self.headers, **seen})
        path = self.path.partition("?")[0]
        reply = json.dumps(seen).encode() if "echo" in path else self.server.reply
        self.send_response(302 if path == "/moved" else 200)
        self.send_header("Location", "https://second.invalid/page")
        self.send_header("Content-Type", "text/plain")
        if "gzip" in path:
            reply = gzip.compress(reply)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_GET

    def handle(self):
        with suppress(OSError), self.request:
            try:
                super().handle()
            finally:
                self.request.close()

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_web(folder):
    """Its `env` sends a program's connections to it, and has the program trust it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Site) as web:
        web.tunnels, web.requests, web.authority = [], [], trustme.CA()
        web.reply = b"Sunny."
        web.authority.cert_pem.write_to_path(folder / "ca.pem")
        proxy = f"http://127.0.0.1:{web.server_port}"
        web.env = {"https_proxy": proxy, "http_proxy": proxy, "no_proxy": ""}
        web.env |= {"SSL_CERT_FILE": str(folder / "ca.pem")}
        threading.Thread(target=web.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield web
        finally:
            web.shutdown()
