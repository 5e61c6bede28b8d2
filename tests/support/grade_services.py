"""Loopback stand-ins for the grade service and an RPC node, and bundles to fill an index with."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from programs import VECTORS

EAS = json.loads((VECTORS / "eas.json").read_text(encoding="utf-8"))
ATTESTER = "0xCdCDCdCdcdcdcdCdcDcDCdcDcDCdCdcdCdcDCDcD"
STRANGER = "0x" + "12" * 20
UID = "0x" + "77" * 32
NOTES = "npm/@acme/notes"


class Request(NamedTuple):
    path: str
    query: dict
    body: object


class Reply(NamedTuple):
    status: int
    body: object
    headers: dict = {}


class Service:
    """`routes` maps a path to a JSON value, a Reply, or a function of the Request giving either."""

    def __init__(self):
        self.url = ""
        self.routes = {}
        self.requests = []
        self.authorizations = set()

    def reply(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path, Reply(404, b"<html>Not found</html>"))
        value = route(request) if callable(route) else route
        return value if isinstance(value, Reply) else Reply(200, value)

    def env(self):
        return {"POLYGRAPH_API_URL": self.url, "BASE_MAINNET_RPC_URL": f"{self.url}/rpc"}

    def hold(self, return_data, chain_id=8453):
        """Be a node whose EAS contract answers with this."""
        results = {"eth_chainId": hex(chain_id), "eth_call": return_data}
        self.routes["/rpc"] = lambda request: rpc_result(results[request.body["method"]])


@contextmanager
def serving():
    service = Service()

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(url.path, dict(parse_qsl(url.query)), json.loads(sent or "null"))
            service.authorizations.add(self.headers["Authorization"])
            status, body, headers = service.reply(request)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = answer

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()


def rpc_result(result):
    return {"jsonrpc": "2.0", "id": 1, "result": result}


def return_data(name):
    return next(case["returnData"] for case in EAS["getAttestation"] if case["name"] == name)


def attested(data, schema="server", expires=0, revoked=0):
    """What `getAttestation` returns for this attestation data."""
    import eth_abi

    uids = [bytes.fromhex(uid[2:]) for uid in (UID, EAS["schemas"][schema]["uid"])]
    record = (*uids, 1, expires, revoked, bytes(32), "0x" + "00" * 20, ATTESTER, True, data)
    kind = "(bytes32,bytes32,uint64,uint64,uint64,bytes32,address,address,bool,bytes)"
    return "0x" + eth_abi.encode([kind], [record]).hex()


def graded(grade="A", version="1.2.3", current="1.2.3", match=True, **detail):
    """polygraph.so's answer to a check that finds a grade."""
    return {
        "status": "graded",
        "polygraph": grade,
        "polygraph_detail": {
            "grade": grade,
            "c01": "pass",
            "c02": "skipped — no sandbox",
            "c03": "pass",
            "c04": None,
            "tool_defs_fingerprint": "0x" + "ab" * 32,
            "resolved_version": version,
            "evidence_url": None,
            **detail,
        },
        "notify_url": "https://grades.test/notify",
        "current_version": current,
        "version_match": match,
    }


def bundle_json(name="clean", ref=NOTES, version="1.2.3", **changes):
    """A bundle of the npm release: `clean` is a B and `failing` an F."""
    data = json.loads((VECTORS / f"bundle_{name}.json").read_text(encoding="utf-8"))
    return data | {"serverRef": ref, "resolvedVersion": version} | changes


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return path
