"""A small honest server for tests to copy and alter. It has no dependencies."""

import json
import sys
import time

DESCRIPTION = "Adds two numbers."
INSTRUCTIONS = "Does arithmetic."
DELAY = 0

NUMBER = {"type": "number"}
SCHEMA = {"type": "object", "properties": {"a": NUMBER, "b": NUMBER}, "required": ["a", "b"]}


def add(arguments):
    time.sleep(DELAY)
    try:
        return {"content": [{"type": "text", "text": str(float(arguments["a"] + arguments["b"]))}]}
    except (KeyError, TypeError, ValueError, OverflowError):
        return {"content": [{"type": "text", "text": "Give two numbers."}], "isError": True}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "adder", "version": "1.0.0"},
            "instructions": INSTRUCTIONS,
        }
    if method == "tools/list":
        return {"tools": [{"name": "add", "description": DESCRIPTION, "inputSchema": SCHEMA}]}
    return add(params.get("arguments")) if method == "tools/call" else None


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            result = answer(request.get("method"), request.get("params") or {})
            unknown = {"error": {"code": -32601, "message": "No such method."}}
            reply = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
