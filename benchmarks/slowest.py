"""`slowest.py FILE...`: each warm grade against 20 times the server's boot, or 30 s if more.

Each file is JSON with the `ref`, `args` and `env` of one server, and optionally `with`.
"""

import asyncio
import json
import sys
from pathlib import Path

from floor import floor_seconds
from measure import LITMUS, cost_of
from polygraphso_litmus.core.options import RunOptions


def share_of_allowance(server: dict) -> float:
    ref, arguments, env, extra = (
        server["ref"],
        server["args"],
        server["env"],
        server.get("with", []),
    )
    options = RunOptions(
        sandbox="namespace", server_args=arguments, server_env=env, requirements=extra
    )
    boot = asyncio.run(floor_seconds(ref, options, []))
    flags = [f"--server-arg={word}" for word in arguments] + [f"--with={pin}" for pin in extra]
    flags += [f"--server-env={name}={value}" for name, value in env.items()]
    seconds = cost_of(LITMUS, "litmus", "--json", "--sandbox=namespace", *flags, ref).seconds
    allowance = max(20 * boot, 30)
    print(f"{ref}: boot {boot:.1f} s, grade {seconds:.1f} s, allowed {allowance:.0f} s", flush=True)
    return seconds / allowance


if __name__ == "__main__":
    shares = {name: share_of_allowance(json.loads(Path(name).read_text())) for name in sys.argv[1:]}
    worst = max(shares, key=shares.get)
    print(f"slowest: {Path(worst).stem}, at {shares[worst]:.0%} of its allowance")
