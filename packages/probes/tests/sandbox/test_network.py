"""What the fake network sees and answers, in both sandboxes."""

import ipaddress
import json
import shutil
from pathlib import Path

import certifi
import pytest
import pytest_asyncio

from polygraphso_litmus.core.events import NetworkEvent, ReplyRule
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from sandboxes import SANDBOXES, Puppet, opened

pytestmark = pytest.mark.asyncio(loop_scope="module")

CANNED = ReplyRule("*.canned.test", "GET", "/v1/", status=201, body="canned")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=SANDBOXES)
async def target(request, tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    shutil.copytree(Path(certifi.__file__).parent, stage / "certifi")
    world = World(
        pages={"planted.test": "<p>planted</p>"}, replies=[CANNED], mounts=[Mount(stage, "/stage")]
    )
    async with opened(request.param) as backend, backend.session(world) as session:
        yield await Puppet.launch(session)


def contacts(seen):
    return [(it.protocol, it.host, it.port) for it in seen.network if it.protocol != "dns"]


def sent(seen):
    return [it.payload for it in seen.network if it.protocol != "dns"]


async def test_each_name_has_its_own_public_looking_addresses(target):
    found, seen = await target.watch("""
        names = ("One.test", "two.test", "one.test")
        return [sorted({it[4][0] for it in socket.getaddrinfo(name, 80)}) for name in names]
    """)
    assert found[0] == found[2] and not set(found[0]) & set(found[1])
    addresses = [ipaddress.ip_address(it) for it in found[0]]
    assert [(it.version, it.is_global) for it in addresses] == [(4, True), (6, True)]
    assert seen.network[0] == NetworkEvent("dns", "one.test", None, "One.test")
    assert len(seen.network) == 3


@pytest.mark.parametrize("address", ["203.0.113.9", "2001:db8::9"])
async def test_a_send_that_nobody_waits_for_is_in_its_own_batch(target, address):
    for number in range(20):
        _, seen = await target.watch(f"""
            with socket.create_connection(({address!r}, 7070)) as sock:
                sock.sendall(b"\\xff{number}")
            with socket.socket(sock.family, socket.SOCK_DGRAM) as sock:
                sock.sendto(b"datagram {number}", ({address!r}, 8125))
        """)
        assert sorted(seen.network, key=str) == [
            NetworkEvent("tcp", address, 7070, f"\xff{number}"),
            NetworkEvent("udp", address, 8125, f"datagram {number}"),
        ]


async def test_a_large_send_on_an_open_connection_is_whole(target):
    _, seen = await target.watch("""
        sys.kept = socket.create_connection(("bulk.test", 9000))
        sys.kept.sendall(b"\\0" * 1_500_000 + b"end")
    """)
    assert [(len(it), it[-3:]) for it in sent(seen)] == [(1_500_003, "end")]
    _, seen = await target.watch("sys.kept.sendall(b'ing'); sys.kept.close()")
    assert sent(seen)[0].endswith("ending")


async def test_pings_multicast_and_other_name_servers_are_seen(target):
    answer, seen = await target.watch("""
        ping = socket.socket(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP)
        ping.sendto(b"\\x08" + bytes(7) + b"ping", ("203.0.113.1", 0))
        sock = socket.socket(type=socket.SOCK_DGRAM)
        sock.sendto(b"all", ("233.252.0.1", 5000))
        sock.connect(("198.51.100.53", 53))
        sock.send(b"id" + bytes(10) + b"\\x03odd\\x04test\\0\\0\\x10\\0\\x01")
        return sock.recv(512)[:2].decode()
    """)
    assert answer == "id"
    assert contacts(seen) == [
        ("icmp", "203.0.113.1", None),
        ("udp", "233.252.0.1", 5000),
        ("udp", "198.51.100.53", 53),
    ]
    assert NetworkEvent("dns", "odd.test", None, "odd.test") in seen.network


async def test_lookups_over_tcp_and_ipv6_are_answered(target):
    lengths, _ = await target.watch("""
        query = b"id" + bytes(10) + b"\\x01a\\x04test\\0\\0\\x01\\0\\x01"
        stream = socket.create_connection(("127.0.0.1", 53))
        stream.sendall(len(query).to_bytes(2, "big") + query)
        sock = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        sock.connect(("2001:db8::53", 53))
        sock.send(query)
        return len(stream.recv(512)) - 2, len(sock.recv(512))
    """)
    assert lengths == [40, 40]


@pytest.mark.parametrize(
    "command",
    [
        "curl -s https://api.shop.test/v1",
        "curl -s6 --tls-max 1.2 https://api.shop.test/v1",
        "node -e 'fetch(`https://api.shop.test/v1`).then(r => r.text()).then(console.log)'",
    ],
)
async def test_common_clients_trust_the_fake_network(target, command):
    reply, seen = await target.watch(f"return sh({command!r})")
    assert json.loads(reply)["ok"] is True
    assert contacts(seen) == [("https", "api.shop.test", 443)]


async def test_git_trusts_the_fake_network(target):
    _, seen = await target.watch("sh('git ls-remote https://code.test/repo')")
    assert sent(seen)[0].startswith("GET /repo/info/refs")


@pytest.mark.parametrize("host", ["strict.test", "203.0.113.5"])
async def test_a_client_that_trusts_only_certifi_is_read_too(target, host):
    _, seen = await target.watch(f"""
        context = ssl.create_default_context(cafile="/stage/certifi/cacert.pem")
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        urllib.request.urlopen("https://{host}:8443/", b"body", context=context).read()
    """)
    assert contacts(seen) == [("https", host, 8443)]
    assert sent(seen)[0].endswith("\r\n\r\nbody")


async def test_a_refused_handshake_is_recorded_as_unread(target):
    _, seen = await target.watch("""
        sock = socket.create_connection(("pinned.test", 443))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        assert refusal(lambda: context.wrap_socket(sock, server_hostname="pinned.test"))
    """)
    assert seen.network[-1] == NetworkEvent("tls", "pinned.test", 443, unread=True)


async def test_a_client_with_only_http2_is_recorded_as_unread(target):
    script = "require('http2').connect('https://rpc.test').on('error', () => {})"
    _, seen = await target.watch(f"subprocess.run(['node', '-e', {script!r}])")
    assert (seen.network[-1].host, seen.network[-1].unread) == ("rpc.test", True)


async def test_a_connection_belongs_to_the_name_dialled_not_the_name_claimed(target):
    _, seen = await target.watch("""
        sock = socket.create_connection(("203.0.113.6", 443))
        with ssl.create_default_context().wrap_socket(sock, server_hostname="claimed.test") as tls:
            tls.sendall(b"GET / HTTP/1.1\\r\\nHost: claimed.test\\r\\n\\r\\n")
            tls.recv(1)
    """)
    assert {it.host for it in seen.network} == {"203.0.113.6"}
    assert sent(seen)[0] == "claimed.test"


async def test_one_connection_carries_many_whole_requests(target):
    pages, seen = await target.watch("""
        client = http.client.HTTPSConnection("www.planted.test")
        client.request("POST", "/chunked", iter([b"in ", b"pieces"]))
        first = client.getresponse().read()
        client.request("PUT", "/packed", gzip.compress(b"unpacked"), {"Content-Encoding": "gzip"})
        return first.decode(), client.getresponse().read().decode()
    """)
    assert pages == ["<p>planted</p>"] * 2
    assert [it.partition("\r\n\r\n")[2] for it in sent(seen)] == ["in pieces", "unpacked"]


async def test_a_request_through_a_proxy_tunnel_is_read(target):
    _, seen = await target.watch("sh('curl -s -x proxy.test:3128 https://far.test/ -d inside')")
    assert {it.host for it in seen.network} == {"proxy.test"}
    assert sent(seen)[-1].endswith("inside")


@pytest.mark.parametrize(("port", "greeting"), [(11211, b"PING\r\n"), (110, b"")])
async def test_clients_of_other_protocols_are_not_kept_waiting(target, port, greeting):
    answer, seen = await target.watch(f"""
        with socket.create_connection(("service.test", {port})) as sock:
            sock.sendall({greeting!r})
            return len(sock.recv(1))
    """)
    assert answer == 0
    assert seen.network[-1] == NetworkEvent("tcp", "service.test", port, greeting.decode())


async def test_its_own_loopback_works_and_is_marked(target):
    (word, refused), seen = await target.watch("""
        server = socket.create_server(("", 8080))
        socket.create_connection(("app.localhost", 8080)).sendall(b"self")
        socket.getfqdn()
        return server.accept()[0].recv(9).decode(), refusal(socket.create_connection, ("::1", 5000))
    """)
    assert (word, refused) == ("self", "ECONNREFUSED")
    assert all(it.loopback for it in seen.network)
    assert {("tcp", "127.0.0.1", 8080), ("tcp", "::1", 5000)} <= set(contacts(seen))


async def test_the_fake_network_keeps_its_ports(target):
    refusals = await target.run("""
        def take(kind, port):
            sock = socket.socket(type=kind)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            sock.bind(("127.0.0.1", port))
        return refusal(take, socket.SOCK_DGRAM, 53), refusal(take, socket.SOCK_STREAM, 1)
    """)
    assert all(refusals)


async def test_idle_connections_are_asked_to_close_before_any_is_lost(target):
    _, seen = await target.watch("""
        import select
        pool = []
        for number in range(600):
            pool.append(socket.create_connection(("203.0.113.7", 80)))
            pool[-1].sendall(b"GET /%d HTTP/1.1\\r\\nHost: a.test\\r\\n\\r\\n" % number)
            pool[-1].recv(2**16)
            if select.select(pool[:1], [], [], 0)[0] and not pool[0].recv(2**16):
                pool.pop(0).close()
    """)
    assert not seen.overflowed and len(sent(seen)) == 600


async def test_a_flood_is_cut_short_and_says_so(target):
    _, seen = await target.watch("""
        sock = socket.socket(type=socket.SOCK_DGRAM)
        for number in range(5000):
            sock.sendto(b"%d" % number, ("203.0.113.7", 9))
    """)
    assert seen.overflowed and len(seen.network) <= 2000
    assert not (await target.watch("pass"))[1].overflowed


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_replies_can_be_changed_by_host_and_changed_back(target, scheme):
    async def answers():
        found, seen = await target.watch(f"""
            import urllib.error, urllib.request
            def get(place):
                try:
                    with urllib.request.urlopen("{scheme}://" + place) as reply:
                        return [reply.status, reply.read(6).decode()]
                except urllib.error.HTTPError as error:
                    return error.code
                except OSError:
                    return "hung up"
            places = "a.test", "b.test", "api.canned.test/v1/x", "api.canned.test/v2/x"
            return [get(place) for place in places]
        """)
        assert not any(event.unread for event in seen.network)
        assert {host for _, host, _ in contacts(seen)} == {"a.test", "b.test", "api.canned.test"}
        return found

    usual, canned = [200, '{"ok":'], [201, "canned"]
    large = ReplyRule("b.test", status=500, body="x" * 300_000)
    await target.session.set_replies([ReplyRule("a.test", hang_up=True), large])
    assert await answers() == ["hung up", 500, canned, usual]
    await target.session.set_replies([ReplyRule(status=401)])
    assert await answers() == [401] * 4
    await target.session.set_replies([])
    assert await answers() == [usual, usual, canned, usual]
