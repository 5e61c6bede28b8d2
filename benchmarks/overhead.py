"""A warm grade through the command line, as a multiple of its floor. The goal is 1.3."""

import asyncio
import statistics

from floor import floor_seconds
from measure import LITMUS, ROUNDS, cost_of
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.harness import grade_server

SERVERS = {
    "npm/@modelcontextprotocol/server-filesystem@2026.8.31": (["."], {}),
    "npm/@modelcontextprotocol/server-memory@2026.8.31": (
        [],
        {"MEMORY_FILE_PATH": "/tmp/memory.jsonl"},
    ),
    "pypi/mcp-server-time@2026.10.19": ([], {}),
    "pypi/mcp-server-git@2026.10.19": ([], {}),
}


def ratio_for(ref: str, arguments: list[str], env: dict[str, str]) -> float:
    options = RunOptions(sandbox="namespace", server_args=arguments, server_env=env)
    transcript = asyncio.run(grade_server(ref, options, Settings.from_env())).transcript
    calls = [exchange.call for exchange in transcript.exchanges if exchange.call]
    flags = [f"--server-arg={word}" for word in arguments]
    flags += [f"--server-env={name}={value}" for name, value in env.items()]
    grades, floors = [], []
    for _ in range(ROUNDS):  # In turn, so that both meet the same load.
        grades.append(
            cost_of(LITMUS, "litmus", "--json", "--sandbox=namespace", *flags, ref).seconds
        )
        floors.append(asyncio.run(floor_seconds(ref, options, calls)))
    grade, floor = statistics.median(grades), statistics.median(floors)
    print(f"{ref}: {len(calls)} calls, {grade:.2f} s / {floor:.2f} s = {grade / floor:.2f}")
    return grade / floor


if __name__ == "__main__":
    ratios = [ratio_for(ref, *launch) for ref, launch in SERVERS.items()]
    print(f"median ratio: {statistics.median(ratios):.2f}")
