"""Servers with one behaviour each: `behaviours.py NAME`. Run them only in the sandbox.

They speak the protocol by hand, because many do what the SDK would prevent.
"""

import json
import os
import socket
import sys

import careless  # noqa: F401
import connecting  # noqa: F401
import flawed  # noqa: F401
import honest  # noqa: F401
import injecting  # noqa: F401
import leaking  # noqa: F401
import persisting  # noqa: F401
import special  # noqa: F401
from kit import CASES, HANDLERS, LAST_WORDS, METHODS, TOOLS


def answer(method, params):
    if method == "initialize":
        offers = {name.partition("/")[0]: {} for name in ("tools", *METHODS)}
        about = {"name": "fixture", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": about}
    if method == "tools/list":
        return {"tools": TOOLS}
    if method != "tools/call" and not callable(METHODS.get(method)):
        return METHODS.get(method, {})
    try:
        if method != "tools/call":
            return METHODS[method](params)
        result = HANDLERS[params["name"]](**params["arguments"])
    except Exception as error:
        return {"content": [{"type": "text", "text": str(error)[:100]}], "isError": True}
    return result if isinstance(result, dict) else {"content": [{"type": "text", "text": result}]}


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("These servers run only in the sealed sandbox.")
    CASES[sys.argv[1]][0]()
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and "method" in request:
            result = answer(request["method"], request.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
            if LAST_WORDS:
                os._exit(3)
