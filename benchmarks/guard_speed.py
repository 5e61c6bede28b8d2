"""What the guard costs, beside the bare server and @anthropic-ai/sandbox-runtime.

    guard_speed.py [--peer PATH/TO/srt] [--calls 100000]

The server is a few lines of Python with no network. Each answer differs, so that no cache helps.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from measure import LITMUS, ROUNDS

SERVER = """
import json, sys
TOOL = {"name": "count", "description": "Counts.", "inputSchema": {"type": "object"}}
for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": f"The count is now {number}."}]},
    }.get(request.get("method"), {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
PEER_SETTINGS = {
    "network": {"allowedDomains": [], "deniedDomains": []},
    "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []},
}
TIMED_CALLS = 2000
BATCH, REPORT_EVERY = 100, 20_000


class Client:
    def __init__(self, command, folder):
        env = os.environ | {"LITMUS_STATE_DIR": str(folder / "state")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        pipe, began = subprocess.PIPE, time.perf_counter()
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, cwd=folder)
        self.sent = 0
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}})
        assert self.ask("tools/list", {})["tools"]
        self.start_seconds = time.perf_counter() - began

    def ask(self, method, params):
        self.sent += 1
        request = {"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["result"]

    def call(self):
        began = time.perf_counter()
        assert "isError" not in self.ask("tools/call", {"name": "count", "arguments": {}})
        return time.perf_counter() - began

    def call_many(self, count):
        """All at once, which takes less time on a busy machine."""
        call = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "count"}}
        numbers, self.sent = range(self.sent + 1, self.sent + 1 + count), self.sent + count
        self.process.stdin.write(
            "".join(f"{json.dumps(call | {'id': n})}\n" for n in numbers).encode()
        )
        self.process.stdin.flush()
        assert all(b"The count" in self.process.stdout.readline() for _ in numbers)

    def processes(self):
        top = psutil.Process(self.process.pid)
        return [top, *top.children(recursive=True)]

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:4]) for process in self.processes())

    def size(self):
        """Resident megabytes and open files, of all its processes, the server's included."""
        processes = self.processes()
        megabytes = sum(process.memory_info().rss for process in processes) / 2**20
        return f"{megabytes:.1f} MB, {sum(process.num_fds() for process in processes)} open files"

    def close(self):
        self.process.communicate()


def measure(name, command, folder, calls):
    starts = []
    for _ in range(ROUNDS + 1):
        client = Client(command, folder)
        starts.append((client.start_seconds, client.cpu_seconds()))
        client.close()
    wall, cpu = map(statistics.median, zip(*starts[1:], strict=True))
    client = Client(command, folder)
    client.call()
    cpu_before = client.cpu_seconds()
    median = statistics.median(client.call() for _ in range(TIMED_CALLS))
    cpu_each = (client.cpu_seconds() - cpu_before) / TIMED_CALLS
    print(
        f"{name:6} start {wall:.2f} s (CPU {cpu:.2f}), "
        f"call {median * 1000:.2f} ms (CPU {cpu_each * 1000:.2f}), {client.size()}",
        flush=True,
    )
    for done in range(BATCH, calls + 1, BATCH):
        client.call_many(BATCH)
        if done % REPORT_EVERY == 0:
            print(f"       after {done:,} more calls: {client.size()}", flush=True)
    client.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="The srt program. It needs socat and ripgrep.")
    parser.add_argument("--calls", type=int, default=100_000, help="For the test of growth.")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "app").mkdir()
        (server := folder / "app/server.py").write_text(SERVER)
        (settings := folder / "srt.json").write_text(json.dumps(PEER_SETTINGS))
        grade = [LITMUS, "litmus", server, "--no-deps-audit", "--out", folder / "bundle.json"]
        subprocess.run(grade, check=True, capture_output=True)
        bare = [os.path.realpath(sys.executable), server]
        measure("bare", bare, folder, 0)
        if flags.peer:
            measure("peer", [flags.peer.absolute(), "--settings", settings, *bare], folder, 0)
        guard = [LITMUS, "guard", server, "--bundle", folder / "bundle.json"]
        measure("guard", guard, folder, flags.calls)


if __name__ == "__main__":
    main()
