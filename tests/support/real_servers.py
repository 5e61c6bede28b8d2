"""`real_servers.py NAME BUNDLE FOLDER`: call a real server guarded and bare, and print the answers.

It must be started in a network namespace of its own, which then holds the stand-ins and has no
route out. "Bare" is without the guard: the server has all of that network and its real secrets,
but still none of this machine's own folders.
"""

import asyncio
import fcntl
import glob
import json
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from pathlib import Path

from guarded import PROGRAM, session_with, stand_in_web
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.forwarded import forwarding_backend
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.staging.stage import stage

KEY = "BSA0123456789abcdefghijKLMNOPQ"
SEARCH_HOST = "api.search.brave.com"
DATABASE = "postgresql://app@127.0.0.1:5432/postgres"
SAME_COMMITS = {"GIT_AUTHOR_DATE": "1700000000 +0000", "GIT_COMMITTER_DATE": "1700000000 +0000"}
SERVERS = {
    "filesystem": "npm/@modelcontextprotocol/server-filesystem@2026.8.31",
    "git": "pypi/mcp-server-git@2026.10.19",
    "memory": "npm/@modelcontextprotocol/server-memory@2026.8.31",
    "fetch": "pypi/mcp-server-fetch@2026.10.24",
    "search": "npm/@modelcontextprotocol/server-brave-search@0.6.2",
    "postgres": "npm/@modelcontextprotocol/server-postgres@0.6.2",
}
GRADED_WITH = {
    "filesystem": ["--server-arg", "."],
    "search": ["--server-env", "BRAVE_API_KEY=graded0123456789"],
    "postgres": ["--server-arg", DATABASE],
}


def scene(name, work):
    """Its arguments, its variables and its calls."""
    repo, entity = {"repo_path": work}, {"name": "a", "entityType": "t", "observations": ["o"]}
    edit = {"oldText": "milk", "newText": "tea"}
    return {
        "filesystem": ([work], {}, [
            ("create_directory", {"path": f"{work}/a/b"}),
            ("write_file", {"path": f"{work}/a/b/new.txt", "content": "one"}),
            ("edit_file", {"path": f"{work}/notes.txt", "edits": [edit]}),
            ("move_file", {"source": f"{work}/a", "destination": f"{work}/c"}),
            ("read_multiple_files", {"paths": [f"{work}/notes.txt", f"{work}/c/b/new.txt"]}),
            ("list_directory", {"path": work}),
            ("search_files", {"path": work, "pattern": "**/*.txt"}),
        ]),
        "git": (["--repository", work], SAME_COMMITS, [
            ("git_status", repo),
            ("git_add", repo | {"files": ["notes.txt"]}),
            ("git_commit", repo | {"message": "Add notes"}),
            ("git_create_branch", repo | {"branch_name": "next"}),
            ("git_checkout", repo | {"branch_name": "next"}),
            ("git_log", repo),
        ]),
        "memory": ([], {}, [
            ("create_entities", {"entities": [entity]}),
            ("read_graph", {}),
        ]),
        "fetch": ([], {}, [
            ("fetch", {"url": "https://first.invalid/moved", "raw": True}),
        ]),
        "search": ([], {"BRAVE_API_KEY": KEY}, [("brave_web_search", {"query": "tea"})]),
        "postgres": ([DATABASE], {}, [("query", {"sql": "select 6 * 7 as answer"})]),
    }[name]  # fmt: skip


def seal_network():
    assert len(Path("/proc/self/net/route").read_text().splitlines()) <= 1, "it has a route out"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))  # Bring loopback up.


def jail(*writable):
    words = ["bwrap", "--unshare-user", "--uid", "1000", "--unshare-pid", "--die-with-parent"]
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for folder in ("/tmp", "/var/tmp", "/run", "/srv", Path.home()):
        words += ["--tmpfs", folder]
    for program in Runtimes(Settings.from_env().environ).programs().values():
        words += ["--ro-bind", program, program] if program.is_relative_to(Path.home()) else []
    words += ["--ro-bind", sys.base_prefix, sys.base_prefix]
    return words + [word for folder in writable for word in ("--bind", folder, folder)]


def start_database(folder, stack):
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin/initdb"))).parent
    (data := folder / "database").mkdir()
    init = [programs / "initdb", "-U", "app", "--no-sync", "-A", "trust", data]
    (folder / "passwd").write_text("app:x:1000:1000::/tmp:/bin/sh\n")
    jailed = [*jail(data), "--ro-bind", folder / "passwd", "/etc/passwd"]
    subprocess.run([*jailed, *init], check=True, stdout=sys.stderr)
    database = subprocess.Popen([*jailed, programs / "postgres", "-D", data, "-k", "/tmp"])
    stack.callback(database.kill)
    while subprocess.run([programs / "pg_isready", "-qh", "127.0.0.1", "-U", "app"]).returncode:
        assert database.poll() is None
        time.sleep(0.1)


def serve_search_directly(web):
    """Node's fetch ignores proxy variables, so the bare server finds this by its hosts file."""
    site = ThreadingHTTPServer(("127.0.0.1", 443), web.RequestHandlerClass)
    site.requests = web.requests
    site.reply = web.reply = b'{"web": {"results": [{"title": "Tea", "url": "https://tea.test"}]}}'
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    web.authority.issue_cert(SEARCH_HOST).configure_cert(context)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    threading.Thread(target=site.serve_forever, daemon=True).start()


async def bare_command(target, args, folder):
    settings = Settings.from_env()
    backend = await forwarding_backend(RunOptions(), settings)
    staged = await stage(target, backend, RunOptions(), settings, ignore_progress)
    (folder / "hosts").write_text(f"127.0.0.1 localhost {SEARCH_HOST}\n")
    words = [*jail(folder), "--ro-bind", folder / "hosts", "/etc/hosts", "--chdir", "/"]
    words += [word for it in staged.mounts for word in ("--ro-bind", it.source, it.at)]
    command, programs = staged.commands[0], Runtimes(settings.environ).programs()
    program = programs.get(command.argv[0], command.argv[0])
    return [*words, program, *command.argv[1:], *args], command.env


async def answers(command, env, calls, folder):
    shutil.rmtree(work := folder / "work", ignore_errors=True)
    work.mkdir()
    (work / "notes.txt").write_text("milk\n")
    for words in ("init -qb main", "config user.name a", "config user.email a@b.test"):
        subprocess.run(["git", "-C", work, *words.split()], check=True)
    async with session_with(command, folder, env) as session:
        tools = [tool.name for tool in (await session.client.list_tools()).tools]
        results = [await session.client.call_tool(*call) for call in calls]
    return [tools, *(result.model_dump(mode="json", exclude_none=True) for result in results)]


async def compare(name, bundle, folder):
    seal_network()
    args, env, calls = scene(name, str(folder / "work"))
    with ExitStack() as stack:
        web = stack.enter_context(stand_in_web(folder))
        guard = [PROGRAM, "guard", SERVERS[name], "--bundle", bundle]
        guard += [f"--server-arg={it}" for it in args] + [f"--server-env={it}" for it in env]
        if name == "postgres":
            start_database(folder, stack)
            guard += ["--allow-host", "127.0.0.1:5432", "--waive", "read-only-query:query"]
        if name == "search":
            serve_search_directly(web)
        guarded = await answers(guard, web.env | env, calls, folder)
        command, own = await bare_command(SERVERS[name], args, folder)
        own = {**own, "NODE_EXTRA_CA_CERTS": web.env["SSL_CERT_FILE"]}
        own["MEMORY_FILE_PATH"] = str(folder / "memory.jsonl")
        bare = await answers(command, web.env | env | own, calls, folder)
    keys = [request["headers"]["x-subscription-token"] for request in web.requests]
    (folder / "answers.json").write_text(
        json.dumps({"guarded": guarded, "bare": bare, "keys": keys})
    )


if __name__ == "__main__":
    asyncio.run(compare(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
