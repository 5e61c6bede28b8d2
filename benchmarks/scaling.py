"""Time and memory as catalogs, servers and skills grow. If linear, the last column is flat."""

import json
import random
import tempfile
from pathlib import Path

from measure import LITMUS, Cost, median_cost

WORDS = [
    "the",
    "a",
    "report",
    "invoice",
    "user",
    "file",
    "list",
    "returns",
    "always",
    "must",
    "before",
    "tool",
    "page",
    "send",
    "read",
    "with",
    "from",
    "to",
    "and",
    "not",
    "every",
    "latest",
    "project",
    "token",
    "address",
    "when",
    "if",
    "by",
    "name",
]
SERVER = """
import json, sys
tools = json.load(open(__file__.replace("server.py", "catalog.json")))
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {}}
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        answer = {"content": [{"type": "text", "text": f"done {request['id']}"}]}
        result = {"initialize": hello, "tools/list": tools}.get(request["method"], answer)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def prose(source: random.Random, sentences: int) -> str:
    return " ".join(
        " ".join(source.choices(WORDS, k=12)).capitalize() + "." for _ in range(sentences)
    )


def write_catalog(folder: Path, count: int) -> None:
    source = random.Random(count)
    tools = [
        {
            "name": f"tool_{number}",
            "description": prose(source, 3),
            "inputSchema": {
                "type": "object",
                "properties": {"text": {"type": "string", "description": prose(source, 1)}},
            },
        }
        for number in range(count)
    ]
    (folder / "catalog.json").write_text(json.dumps({"tools": tools}))
    (folder / "server.py").write_text(SERVER)


def write_skill(folder: Path, megabytes: int) -> None:
    source = random.Random(megabytes)
    (folder / "SKILL.md").write_text("---\nname: big\ndescription: A large skill.\n---\nRead on.\n")
    for part in range(megabytes * 10):
        (folder / f"{part}.md").write_text("\n\n".join(prose(source, 4) for _ in range(190)))
        lines = (f"value_{n} = compute({source.random()}, 'text')" for n in range(1000))
        (folder / f"{part}.py").write_text("\n".join(lines))


def show(what: str, size: int, unit: str, cost: Cost) -> None:
    each = cost.seconds / size * 1000
    print(
        f"{what}, {size} {unit}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB, {each:.1f} ms each",
        flush=True,
    )


if __name__ == "__main__":
    for count in (100, 1000, 4000):
        with tempfile.TemporaryDirectory() as name:
            write_catalog(folder := Path(name), count)
            show(
                "scan",
                count,
                "tools",
                median_cost(LITMUS, "scan", "--json", folder / "catalog.json", rounds=1),
            )
            show(
                "grade",
                count,
                "tools",
                median_cost(LITMUS, "litmus", "--json", folder / "server.py", rounds=1),
            )
    for megabytes in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            write_skill(Path(name), megabytes)
            show("skill", megabytes, "MB", median_cost(f"{LITMUS}-skill", "--json", name, rounds=1))
