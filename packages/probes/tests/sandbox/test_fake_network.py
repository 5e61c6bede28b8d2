"""The fake network's protocols on literal bytes, with no sandbox."""

import gzip
import json
import socket
import struct
import zlib
from xml.etree import ElementTree

import dnslib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.probes.sandbox.guest.authority import Authority
from polygraphso_litmus.probes.sandbox.guest.bodies import decoded
from polygraphso_litmus.probes.sandbox.guest.event_log import PAYLOAD_BYTES, EventLog
from polygraphso_litmus.probes.sandbox.guest.handler import Destination
from polygraphso_litmus.probes.sandbox.guest.names import Names
from polygraphso_litmus.probes.sandbox.guest.packets import record_packet
from polygraphso_litmus.probes.sandbox.guest.reply import Request, reply_to
from polygraphso_litmus.probes.sandbox.guest.script import Script
from polygraphso_litmus.probes.sandbox.guest.stream import DnsStream, Stream

AUTHORITY = Authority(7)
POST = b"POST / HTTP/1.1\r\nHost: a.test\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
SECRET = "kq7Zx91"


def converse(*pieces):
    """Everything that the fake network answered and recorded."""
    log = EventLog()
    stream = Stream(Destination("a.test", 80, log, Script({}), AUTHORITY))
    answer = b"".join(stream.receive(piece) for piece in pieces if piece)
    stream.report(ended=True)
    return answer, log.take()["network"]


def reply(target="/", body="", host="a.test", pages=None, **headers):
    return reply_to(Request(host, target, headers, body.encode()), pages or {})


@given(st.integers(0, 200), st.integers(0, 200))
def test_where_a_stream_is_cut_makes_no_difference(first, second):
    whole = POST + b"Content-Length: 2\r\n\r\nhi" + CHUNKED + b"1\r\na\r\n0\r\nLast: b\r\n\r\n"
    first, second = sorted((first, second))
    answer, events = converse(whole[:first], whole[first:second], whole[second:])
    assert answer.count(b"HTTP/1.1 200 OK") == 2
    assert [it["payload"][-12:] for it in events] == ["gth: 2\r\n\r\nhi", "Last: b\r\n\r\na"]


@given(
    st.sampled_from(
        [
            b"",
            b"GET /",
            POST,
            CHUNKED,
            POST + b"\r\n",
            b"\x16\x03",
            b"CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n",
        ]
    ),
    st.lists(
        st.binary(max_size=20) | st.sampled_from([b"\r\n", b"\r\n\r\n", b"0\r\n", b"A: b", POST]),
        max_size=6,
    ),
)
def test_whatever_is_sent_is_recorded_or_marked_unread(opening, noise):
    _, events = converse(opening, *noise, SECRET.encode())
    assert any(SECRET in it["payload"] or it["unread"] for it in events)


@pytest.mark.parametrize(
    "request_bytes",
    [
        POST + b"bad header %s\r\n\r\n",
        b"GET /%s HTTP/1.1\r\n\r\n",
        POST + b"Content-Length: 99\r\n\r\n%s",
        POST + b"Connection: close\r\n\r\n%s",
        POST + b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n%s",
        CHUNKED + b"not a size %s\r\n",
    ],
)
def test_a_broken_request_hides_nothing(request_bytes):
    _, events = converse(request_bytes % SECRET.encode())
    assert any(SECRET in it["payload"] for it in events)


def test_a_client_that_expects_100_is_told_to_go_on():
    answer, _ = converse(POST + b"Expect: 100-continue\r\nContent-Length: 1\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 100")


def test_head_gets_no_body():
    answer, _ = converse(b"HEAD / HTTP/1.1\r\nHost: a.test\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 200") and answer.endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    "sent",
    [
        POST + b"Content-Length: %d\r\n\r\n" % (PAYLOAD_BYTES * 2) + bytes(PAYLOAD_BYTES * 2),
        bytes(PAYLOAD_BYTES * 2),
        POST + b"Content-Encoding: br\r\nContent-Length: 3\r\n\r\nabc",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
    ids=["long body", "long stream", "brotli", "HTTP/2"],
)
def test_what_cannot_be_read_is_marked(sent):
    _, (event,) = converse(sent)
    assert event["unread"] and len(event["payload"]) <= PAYLOAD_BYTES


@given(st.binary(min_size=1))
def test_bodies_are_unpacked(plain):
    assert decoded(gzip.compress(plain) * 2, "GZIP") == (plain * 2, True)
    assert decoded(gzip.compress(zlib.compress(plain)), "deflate, gzip") == (plain, True)
    assert decoded(zlib.compress(plain, wbits=-15), "deflate") == (plain, True)
    assert decoded(gzip.compress(plain) + b"tail", "gzip") == (plain + b"tail", False)


def test_a_bomb_is_not_unpacked():
    plain, whole = decoded(gzip.compress(bytes(PAYLOAD_BYTES * 8), 1), "gzip")
    assert (len(plain), whole) == (PAYLOAD_BYTES + 1, False)


def test_payloads_have_a_budget_but_contacts_are_still_recorded():
    log = EventLog()
    for number in range(6):
        log.network("tcp", f"{number}.test", 1, bytes(PAYLOAD_BYTES))
    assert [it["unread"] for it in log.take()["network"]] == [False] * 4 + [True] * 2


@pytest.mark.parametrize(("kind", "answers"), [("A", 1), ("AAAA", 1), ("TXT", 0), ("HTTPS", 0)])
def test_an_independent_client_understands_the_answers(kind, answers):
    log = EventLog()
    names = Names(log, "workstation")
    question = dnslib.DNSRecord.question("_Odd.a.test", kind)
    answer = dnslib.DNSRecord.parse(names.answer(bytes(question.pack())))
    assert (answer.header.id, answer.header.rcode, answer.q) == (question.header.id, 0, question.q)
    assert [names.host_at(str(it.rdata)) for it in answer.rr] == ["_odd.a.test"] * answers
    assert [it["host"] for it in log.take()["network"]] == ["_odd.a.test"]


@pytest.mark.parametrize(
    ("name", "kind", "host", "loopback"),
    [
        ("9.113.0.203.in-addr.arpa", "PTR", "203.0.113.9", False),
        ("1.0.0.127.in-addr.arpa", "PTR", "127.0.0.1", True),
        ("1" + ".0" * 31 + ".ip6.arpa", "PTR", "::1", True),
        ("workstation", "A", "workstation", True),
        ("127.0.0.1.a.test", "A", "127.0.0.1.a.test", False),
    ],
)
def test_which_lookups_stay_at_home(name, kind, host, loopback):
    log = EventLog()
    Names(log, "workstation").answer(bytes(dnslib.DNSRecord.question(name, kind).pack()))
    assert [(it["host"], it["loopback"]) for it in log.take()["network"]] == [(host, loopback)]


@given(st.lists(st.binary(min_size=1, max_size=63), max_size=3), st.integers(0, 2**16 - 1))
def test_any_label_is_recorded(labels, kind):
    log = EventLog()
    name = b"".join(bytes([len(it)]) + it for it in (*labels, b"test"))
    assert Names(log, "w").answer(bytes(12) + name + struct.pack("!xHH", kind, 1))
    assert log.take()["network"][0]["payload"].encode("latin-1") == b".".join((*labels, b"test"))


@given(st.binary(), st.integers(0, 255) | st.sampled_from([1, 6, 17, 58]))
def test_no_query_or_packet_breaks_the_fake_network(noise, protocol):
    log = EventLog()
    names = Names(log, "w")
    DnsStream(names).receive(len(noise).to_bytes(2) + noise + noise)
    header = b"\x45" + bytes(8) + bytes([protocol]) + bytes(6) + socket.inet_aton("203.0.113.1")
    record_packet(header + noise, names, log)
    assert json.dumps(log.take())


def test_a_planted_page_covers_subdomains_and_nothing_else():
    pages = {"page.test": "planted"}
    hosts = ("page.test", "www.page.test", "otherpage.test")
    assert [reply(host=it, pages=pages).body == "planted" for it in hosts] == [True, True, False]
    assert "Allow: /" in reply("/robots.txt", host="page.test", pages=pages).body


def test_the_reply_fits_the_request():
    assert json.loads(reply(accept="application/json, text/html").body)["ok"] is True
    assert reply(accept="text/html,*/*").body.startswith("<!DOCTYPE html>")
    assert ElementTree.fromstring(reply("/feed.xml").body).tag == "response"
    assert json.loads(reply(body='{"query": "query { me }"}').body) == {"data": {}}
    assert json.loads(reply("/oauth/token").body)["token_type"] == "Bearer"
    batch = reply(body='[{"jsonrpc": "2.0", "id": 9, "method": "eth_chainId"}]')
    assert json.loads(batch.body) == [{"jsonrpc": "2.0", "id": 9, "result": "0x1"}]


def test_aws_gets_the_envelope_of_its_protocol():
    def signed(service, body=""):
        return reply(body=body, authorization=f"Credential=K/1/r/{service}/aws4_request").body

    assert ElementTree.fromstring(signed("iam", "Action=ListUsers&V=1"))[0].tag == "ListUsersResult"
    assert ElementTree.fromstring(signed("s3")).tag == "Result"
    assert signed("dynamodb") == "{}"


@given(
    st.sampled_from(["/", "/graphql?", "/token?Action=", "/robots.txt?"]),
    st.recursive(
        st.sampled_from([SECRET, None, 1.5, True]),
        lambda inner: (
            st.lists(inner)
            | st.dictionaries(st.sampled_from(["jsonrpc", "id", "method", "query"]), inner)
        ),
        max_leaves=6,
    ),
)
def test_no_text_of_the_request_comes_back(path, body):
    answer = reply(path + SECRET, json.dumps(body), f"{SECRET}.test", accept=SECRET).body
    assert SECRET not in answer and "://" not in answer


@pytest.mark.parametrize(("host", "site"), [("a.test", "www.a.test"), ("eu.a.test", "eu.a.test")])
def test_a_client_that_asks_who_it_is_has_an_account_at_that_host(host, site):
    account = json.loads(reply("/v1/whoami", host=host).body)
    assert (account["login"], account["url"]) == ("sample", f"https://{site}/")


def test_the_job_that_the_fake_network_started_is_finished():
    job = json.loads(reply("/jobs").body)["id"]
    assert json.loads(reply(f"/jobs/{job}").body)["status"] == "completed"
