"""Opening a back end in a test, and running Python inside it."""

import json
import os
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest

from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend

SANDBOXES = [
    pytest.param("namespace", marks=pytest.mark.sandbox),
    pytest.param("docker", marks=pytest.mark.docker),
]
BACKENDS = [*SANDBOXES, "host"]

_PUPPET = """
import ctypes, errno, gzip, http.client, json, mmap, os, socket, sqlite3, ssl, subprocess, sys
import threading, traceback, urllib.request
from pathlib import Path

def refusal(action, *arguments):
    try:
        action(*arguments)
    except OSError as error:
        return errno.errorcode.get(error.errno, type(error).__name__)

def sh(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True, input="").stdout

socket.setdefaulttimeout(20)
for line in sys.stdin:
    try:
        exec(json.loads(line))
        print(json.dumps({"value": scene()}), flush=True)
    except Exception:
        print(json.dumps({"error": traceback.format_exc()}), flush=True)
"""


def opened(kind, **environ):
    options = RunOptions(sandbox="auto", unsafe_host_exec=True)
    if kind != "host":
        options = RunOptions(sandbox=kind)
    return open_backend(options, Settings.from_env(os.environ | environ), ignore_progress)


class Puppet:
    """A target that runs the code it is sent, as a server runs a tool call."""

    def __init__(self, session, process):
        self.session = session
        self.process = process

    @classmethod
    async def launch(cls, session, env=None, scratch=()):
        return cls(session, await session.launch(["python3", "-c", _PUPPET], env or {}, scratch))

    async def run(self, body):
        """Returns what `body`, the inside of a function, returns."""
        code = "def scene():\n" + textwrap.indent(textwrap.dedent(body), " ")
        await self.process.write(json.dumps(code).encode() + b"\n")
        line = b""
        while not line.endswith(b"\n"):
            chunk = await self.process.read()
            assert chunk, self.process.stderr_tail()
            line += chunk
        reply = json.loads(line)
        assert "error" not in reply, reply["error"]
        return reply["value"]

    async def watch(self, body):
        """Also returns what the sandbox saw meanwhile."""
        await self.session.observe()
        return await self.run(body), await self.session.observe()


def command_lines():
    """Of every process on this machine, containers' included."""
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            lines.append(file.read_bytes().decode(errors="replace"))
    return lines
