"""Building the things that servers are shipped as: extensions, programs and images."""

import json
import stat
import zipfile
from pathlib import Path

ADDING_SERVER = (Path(__file__).parent / "adding_server.py").read_text()


def manifest(command="python3", args=("${__dirname}/server/main.py",), env=None, **more):
    config = {"command": command, "args": list(args), "env": env or {}}
    server = {"type": "python", "entry_point": "server/main.py", "mcp_config": config}
    return {"manifest_version": "0.3", "name": "adder", "version": "1.2.0", "server": server} | more


def write_zip(path, files):
    """A value is a file's content, or a (mode, content) pair."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in files.items():
            mode, content = value if isinstance(value, tuple) else (stat.S_IFREG | 0o644, value)
            member = zipfile.ZipInfo(name)
            member.external_attr, member.compress_type = mode << 16, zipfile.ZIP_DEFLATED
            archive.writestr(member, json.dumps(content) if isinstance(content, dict) else content)
    return path


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content) if isinstance(content, dict) else content)
    return folder
