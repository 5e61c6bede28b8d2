"""An npm registry and a Python index on loopback, and real git repositories, to stage from."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

# A build back end that needs nothing installed. It zips the top-level modules.
BUILD_BACKEND = """
import glob, tomllib, zipfile
def build_wheel(folder, *_):
    project = tomllib.load(open("pyproject.toml", "rb"))["project"]
    stem = f"{project['name'].replace('-', '_')}-{project['version']}"
    groups = {"console_scripts": project.get("scripts", {}), **project.get("entry-points", {})}
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        for module in glob.glob("*.py"):
            wheel.writestr(module, open(module).read())
        head = f"Metadata-Version: 2.1\\nName: {project['name']}\\nVersion: {project['version']}\\n"
        needs = "".join(f"Requires-Dist: {one}\\n" for one in project.get("dependencies", []))
        wheel.writestr(f"{stem}.dist-info/METADATA", head + needs)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
        wheel.writestr(f"{stem}.dist-info/entry_points.txt", "".join(
            f"[{group}]\\n" + "".join(f"{key} = {value}\\n" for key, value in entries.items())
            for group, entries in groups.items()))
"""


class Registry(ThreadingHTTPServer):
    """Serves npm under /npm and a simple index under /simple, and records every request."""

    def __init__(self, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.connections = 0
        self.today = "2020-01-01"  # The date of whatever is published next.
        self.pages = {}
        self.redirects = {}
        self.authorization = None  # If set, the header that every request must carry.
        self.may_serve_archives = threading.Event()
        self.may_serve_archives.set()
        self._packuments = {}
        self.add_wheel("pip", "1.0", {})
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.may_serve_archives.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """Killed clients hang up in mid-answer."""

    def environ(self, folder):
        """Settings that know no registry or repository but the test's own."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.lower().startswith(("npm_", "pip_", "uv_")) and "proxy" not in name.lower()
        }
        return kept | {
            "LITMUS_CACHE_DIR": str(folder / "cache"),
            "LITMUS_GITHUB_URL": (folder / "github").as_uri(),
            "NPM_CONFIG_USERCONFIG": str(folder / "npmrc"),
            "NPM_CONFIG_REGISTRY": f"{self.url}/npm/",
            "PIP_CONFIG_FILE": os.devnull,
            "UV_NO_CONFIG": "1",
            "UV_DEFAULT_INDEX": f"{self.url}/simple",
            "UV_HTTP_RETRIES": "0",
        }

    def add_npm(self, name, version, files, **manifest):
        manifest = {"name": name, "version": version, **manifest}
        data = _tarball("package", {"package.json": json.dumps(manifest), **files})
        path = f"/files/{name}-{version}.tgz"
        self.pages[path] = data
        dist = {"tarball": self.url + path, "shasum": hashlib.sha1(data).hexdigest()}
        packument = self._packuments.setdefault(name, {"name": name, "versions": {}})
        packument["versions"][version] = {**manifest, "dist": dist}
        packument.setdefault("time", {})[version] = f"{self.today}T12:00:00.000Z"
        packument["dist-tags"] = {"latest": version}
        self.pages[f"/npm/{name}"] = json.dumps(packument).encode()

    def add_wheel(self, name, version, files, requires=(), entry_points="", python="", tag="py3"):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {one}\n" for one in requires)
        metadata += f"Requires-Python: {python}\n" if python else ""
        about = {
            "METADATA": metadata,
            "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}-none-any\n",
            "entry_points.txt": entry_points,
        }
        files = {**files, **{f"{stem}.dist-info/{key}": text for key, text in about.items()}}
        files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        self._publish(name, f"{stem}-{tag}-none-any.whl", buffer.getvalue(), python)

    def add_sdist(self, name, version, files):
        stem = f"{name.replace('-', '_')}-{version}"
        self._publish(name, f"{stem}.tar.gz", _tarball(stem, files), "")

    def _publish(self, name, file, data, python):
        self.pages[f"/files/{file}"] = data
        needs = f' data-requires-python="{python.replace(">", "&gt;")}"' if python else ""
        needs += f' data-upload-time="{self.today}T12:00:00Z"'
        link = (
            f'<a href="/files/{file}#sha256={hashlib.sha256(data).hexdigest()}"{needs}>{file}</a>'
        )
        self.pages[f"/simple/{name}/"] = self.pages.get(f"/simple/{name}/", b"") + link.encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append(path)
        if path.startswith("/files/"):
            self.server.may_serve_archives.wait()
        body = self.server.pages.get(path)
        status = 404 if body is None else 200
        if self.server.authorization not in (None, self.headers["Authorization"]):
            status, body = 401, None
        if location := self.server.redirects.get(path):
            status, body = 302, None
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        kind = "text/html" if path.startswith("/simple") else "application/json"
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def write_files(folder, files):
    """A dict's value is written as JSON."""
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / path).write_bytes(text.encode())
    return folder


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.check_output(command, env=env, text=True).strip()


def commit_files(folder, files):
    """Make or extend a repository, and return the new commit."""
    git(write_files(folder, files), "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--message=Change")
    return git(folder, "rev-parse", "HEAD")


def _tarball(top, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()
