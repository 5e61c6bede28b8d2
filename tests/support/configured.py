"""Writing a project's files, and asking discovery about them."""

import json

from polygraphso_litmus.audit.discovery.search import discover


def write_files(folder, files):
    """A value that is not text is written as indented JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def found_in(folder, files):
    return discover(write_files(folder, files), {"HOME": "/home/nobody"}, user=False)


def found_entry(folder, entry, files=None):
    (found,) = found_in(folder, {".mcp.json": {"mcpServers": {"one": entry}}} | (files or {}))
    return found
