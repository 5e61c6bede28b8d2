"""The source of an honest server with one tool, to put after some start-up code."""

NODE_SERVER = """
const methods = {
  initialize: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: "t"}},
  "tools/list": {tools: [{name: "greet", description: "Greets.", inputSchema: {type: "object"}}]},
  "tools/call": {content: [{type: "text", text: "Hello."}]},
};
require("node:readline").createInterface({input: process.stdin}).on("line", (line) => {
  const {id, method} = JSON.parse(line), result = methods[method] ?? {};
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}));
});
"""

# The start-up code may define `greet` and `tools`.
PYTHON_SERVER = """
import json, sys

def answer(method):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "t"}}
        return {"protocolVersion": "2025-06-18", **about}
    if method == "tools/list":
        tool = {"name": "greet", "description": "Greets.", "inputSchema": {"type": "object"}}
        return {"tools": globals().get("tools", [tool])}
    try:
        return {"content": [{"type": "text", "text": globals().get("greet", lambda: "Hello.")()}]}
    except ValueError as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}

def main():
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], "result": answer(request["method"])}
            print(json.dumps(reply), flush=True)

if __name__ == "__main__":
    main()
"""
