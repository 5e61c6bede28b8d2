"""`bare_client.py REQUESTS COMMAND...`: the least that a client must do, one request at a time."""

import json
import subprocess
import sys

server = subprocess.Popen(
    sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
)
with open(sys.argv[1], "rb") as requests:
    for line in requests:
        server.stdin.write(line)
        server.stdin.flush()
        while line.startswith(b'{"id"'):
            reply = server.stdout.readline()
            if not reply:
                sys.exit("the server ended early")
            if reply.startswith(b"{") and "method" not in json.loads(reply):
                break
server.stdin.close()
try:
    server.wait(1)
except subprocess.TimeoutExpired:
    server.kill()
