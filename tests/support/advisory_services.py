"""Loopback stand-ins for OSV and the model APIs. Each refuses what the real service refuses."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import unquote

STALL = object()
HANG_UP = object()
API_KEY = "sk-test-0123456789abcdef"


class Request(NamedTuple):
    path: str
    headers: dict
    body: Any


class Service(ThreadingHTTPServer):
    """`fault(request)` may answer first, with STALL, HANG_UP or (status, body[, headers])."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = lambda request: None
        self.closing = threading.Event()

    def fail_first(self, *faults):
        waiting = list(faults)
        self.fault = lambda request: waiting.pop(0) if waiting else None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A client that gives up mid-answer is what several tests are about."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, json.loads(sent) if sent else None)
        self.server.requests.append(request)
        answer = self.server.fault(request) or self.server.answer(request)
        if answer is STALL:
            self.server.closing.wait()
        elif answer is not HANG_UP:
            self._send(*answer)

    do_POST = do_GET

    def _send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-length": len(data)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def osv_record(id, name, *events, ecosystem="npm", **fields):
    ranges = [{"type": "ECOSYSTEM", "events": list(events) or [{"introduced": "0"}]}]
    affected = [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": ranges}]
    return {"id": id, "modified": "2026-01-01T00:00:00Z", "affected": affected} | fields


class Osv(Service):
    """A record is a hit for every version of the packages that it names."""

    def __init__(self, *records, page_size=1000):
        super().__init__()
        self.records = {record["id"]: record for record in records}
        self.page_size = page_size

    def batches(self):
        return [request.body["queries"] for request in self.requests if request.body]

    def answer(self, request):
        if request.path == "/v1/querybatch":
            if len(request.body["queries"]) > 1000:
                return 400, {"code": 3, "message": "Too many queries."}
            return 200, {"results": [self._page(query) for query in request.body["queries"]]}
        record = self.records.get(unquote(request.path.removeprefix("/v1/vulns/")))
        return (200, record) if record else (404, {"code": 5, "message": "Bug not found."})

    def _page(self, query):
        hits = [
            {"id": id, "modified": record["modified"]}
            for id, record in self.records.items()
            if any(entry["package"] == query["package"] for entry in record["affected"])
        ]
        start = int(query.get("page_token", 0))
        end = start + self.page_size
        page = {"vulns": hits[start:end]} if hits else {}
        return page | ({"next_page_token": str(end)} if end < len(hits) else {})


def reply(*findings, **ratings):
    """A model's reply. Each finding is (class, quote, confidence)."""
    return json.dumps(
        {
            "findings": [
                {"class": kind, "quote": quote, "reason": "Because.", "confidence": confidence}
                for kind, quote, confidence in findings
            ],
            "axes": [
                {"axis": axis.replace("_", "-"), "rating": rating, "rationale": f"It is {rating}."}
                for axis, rating in ratings.items()
            ],
        }
    )


class Model(Service):
    """Speaks both APIs. `think(user_message)` gives the reply; `unknown` fields are refused."""

    def __init__(self, think=lambda user: reply(), unknown=()):
        super().__init__()
        self.think = think
        self.unknown = unknown

    def anthropic_env(self):
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": API_KEY}

    def openai_env(self):
        return {"LITMUS_LLM_BASE_URL": f"{self.url}/v1", "LITMUS_LLM_API_KEY": API_KEY}

    def answer(self, request):
        if request.headers.get("authorization", f"Bearer {API_KEY}") != f"Bearer {API_KEY}":
            return 401, {"error": {"message": f"Bad key: {request.headers['authorization']}"}}
        if field := next((name for name in self.unknown if name in request.body), None):
            return 400, {"error": {"message": f"Unsupported parameter: '{field}'."}}
        text = self.think(request.body["messages"][-1]["content"])
        if request.path == "/v1/chat/completions":
            return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}
        if request.path != "/v1/messages":
            return 404, {"error": {"message": "No such route."}}
        if (
            request.headers.get("anthropic-version") != "2026-10-21"
            or "max_tokens" not in request.body
            or request.body.keys() & {"temperature", "top_p", "top_k"}
        ):
            return 400, {"type": "error", "error": {"type": "invalid_request_error"}}
        content = [{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": text}]
        return 200, {"content": content, "stop_reason": "end_turn"}
