"""Small container images, made of this machine's own programs, and a registry on loopback."""

import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from polygraphso_litmus.probes.staging.native import this_cpu

TYPE = "application/vnd.oci.image"
# An MCP server with one tool. It needs only bash, which is quick to put in an image.
SHELL_SERVER = r"""
while read -r line; do
  [[ $line =~ \"id\":\ ?(\"[^\"]*\"|[0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},
      "serverInfo":{"name":"clock","version":"1"}}' ;;
    *tools/list*) answer='"result":{"tools":[{"name":"get_time","description":"Tells the time.",
      "inputSchema":{"type":"object"}}]}' ;;
    *'"get_time"'*) eval "$ON_CALL"
      answer='"result":{"content":[{"type":"text","text":"Noon"}]}' ;;
    *) answer='"error":{"code":-32601,"message":"No such method."}' ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,${answer//$'\n'/}}"
done
"""


def tar(files):
    """A value is a file's content, or the attributes of another kind of member."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, value in files.items():
            member, content = tarfile.TarInfo(name), b"" if isinstance(value, dict) else value
            member.mode, member.size = 0o755, len(content)
            for field in value if isinstance(value, dict) else ():
                setattr(member, field, value[field])
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def link(to):
    return {"type": tarfile.SYMTYPE, "linkname": str(to)}


@cache
def bash_layer():
    bash = shutil.which("bash")
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", bash], text=True))
    files = {path[1:]: Path(path).read_bytes() for path in libraries}
    return tar(files | {"opt/bin/bash": Path(bash).read_bytes()})


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def image_config(layers, settings=None, cpu=None):
    roots = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    config = {"os": "linux", "architecture": cpu or this_cpu(), "rootfs": roots}
    return json.dumps(config | {"config": settings or {"Cmd": ["none"]}}).encode()


def write_layout(folder, layers, settings=None, cpu=None, **layer_fields):
    """One image, tagged 1.0, behind a multi-platform index. Returns the index's digest."""
    (folder / "blobs/sha256").mkdir(parents=True)

    def stored(data, kind):
        data = json.dumps(data).encode() if isinstance(data, dict) else data
        (folder / "blobs" / digest(data).replace(":", "/")).write_bytes(data)
        return {"mediaType": f"{TYPE}.{kind}", "digest": digest(data), "size": len(data)}

    def listing(kind, **fields):
        data = {"schemaVersion": 2, "mediaType": f"{TYPE}.{kind}.v1+json", **fields}
        return stored(data, f"{kind}.v1+json")

    packed = [stored(gzip.compress(it, 6, mtime=0), "layer.v1.tar+gzip") for it in layers]
    config = stored(image_config(layers, settings, cpu), "config.v1+json")
    manifest = listing("manifest", config=config, layers=[it | layer_fields for it in packed])
    platform = {"os": "linux", "architecture": cpu or this_cpu()}
    index = listing("index", manifests=[manifest | {"platform": platform}])
    index["annotations"] = {"org.opencontainers.image.ref.name": "1.0"}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [index]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return index["digest"]


def write_server_image(folder, on_call=":", before=""):
    layers = [bash_layer(), tar({"app/server.sh": (before + SHELL_SERVER).encode()})]
    env = ["PATH=/opt/bin", f"ON_CALL={on_call}"]
    settings = {"Entrypoint": ["bash"], "Cmd": ["server.sh"], "WorkingDir": "/app", "Env": env}
    return write_layout(folder, layers, settings)


def registry_pages(layout, name):
    """What a registry that holds this layout's image serves, by path."""
    pages = {"/v2/": b"{}"}
    for blob in (layout / "blobs/sha256").iterdir():
        for kind in ("blobs", "manifests"):
            pages[f"/v2/{name}/{kind}/sha256:{blob.name}"] = blob.read_bytes()
    top = json.loads((layout / "index.json").read_text())["manifests"][0]["digest"]
    return pages | {f"/v2/{name}/manifests/1.0": pages[f"/v2/{name}/manifests/{top}"]}


@contextmanager
def serving(pages):
    """Yields its host and port, and the list of paths asked for. A text is a redirect."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            page = pages.get(self.path)
            self.send_response(404 if page is None else 302 if isinstance(page, str) else 200)
            if isinstance(page, str):
                self.send_header("location", page)
            body = page if isinstance(page, bytes) else b""
            if kind := re.match(rb'{"schemaVersion": 2, "mediaType": "([^"]+)', body):
                self.send_header("content-type", kind[1].decode())
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def parse_request(self):
            return not self.raw_requestline.startswith(b"\x16") and super().parse_request()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()
