from ipaddress import IPv6Address, ip_address

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import JSONResponse, Response

from polygraphso_litmus.core.errors import SignInRequiredError, TargetError, UsageError
from polygraphso_litmus.probes.knowledge.addresses import is_public
from polygraphso_litmus.probes.wire import address_filter
from polygraphso_litmus.probes.wire.address_filter import require_allowed
from wire_clients import PATIENCE, surface_of
from wire_remotes import PlainServer, proxy_to, remote, serve, trusting

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.169.254 172.31.255.255 192.0.0.8 192.0.2.1
    192.168.1.1 198.19.0.1 203.0.113.9 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::127.0.0.1
    fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 2001:db8::1 2001::1 64:ff9b:1::1 ::ffff:0:7f00:1
"""
PUBLIC = ip_address("172.32.0.1")  # Only ever judged, never dialled.


@pytest.fixture
def lookups(monkeypatch):
    """Stands in for DNS: `lookups[name]` is a name's address, and other names have none."""
    known, resolve = {}, address_filter.resolve

    async def stand_in(host):
        if not host.endswith(".test"):
            return await resolve(host)
        return [ip_address(known.pop(host))] if host in known else []

    monkeypatch.setattr(address_filter, "resolve", stand_in)
    return known


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_special_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["172.32.0.1", "100.128.0.1", "223.255.255.255", "2600::1"])
def test_their_neighbours_are(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_alike_in_every_ipv6_form(address):
    sixtofour = IPv6Address(0x2002 << 112 | int(address) << 80)
    forms = [IPv6Address(f"::ffff:{address}"), IPv6Address(f"64:ff9b::{address}"), sixtofour]
    assert [is_public(form) for form in forms] == [is_public(address)] * 3


@pytest.mark.parametrize(
    ("url", "addresses"),
    [
        ("https://notes.test", [PUBLIC, ip_address("10.0.0.1")]),
        ("http://notes.test", [PUBLIC]),
        ("https://app.localhost.", []),
    ],
)
def test_one_private_address_or_plain_http_is_enough_to_refuse(url, addresses):
    require_allowed(httpx.URL("https://notes.test"), [PUBLIC])
    with pytest.raises(UsageError, match="POLYGRAPH_ALLOW_PRIVATE_TARGETS=1"):
        require_allowed(httpx.URL(url), addresses)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433", "127.1", "notes.test"]
)
async def test_loopback_is_never_dialled_however_it_is_written(host, lookups):
    lookups["notes.test"] = "127.0.0.1"
    server = PlainServer()
    with serve(server) as origin:
        async with remote(origin.replace("127.0.0.1", host), {}).connect() as client:
            with pytest.raises(UsageError, match="is not a public address"):
                await client.handshake(PATIENCE)
    assert server.requests == []


async def test_the_address_dialled_is_the_one_looked_up_once(tmp_path, lookups):
    lookups["notes.test"] = "127.0.0.1"
    server = PlainServer()
    with serve(server) as origin:
        url = origin.replace("127.0.0.1", "notes.test")
        async with remote(url, trusting(tmp_path)).connect() as client:
            await surface_of(client)
    assert {f"https://{request.headers['host']}" for request in server.requests} == {url}


async def test_the_certificate_must_bear_the_name_and_not_just_the_address(tmp_path, lookups):
    lookups["other.test"] = "127.0.0.1"
    with serve(PlainServer()) as origin:
        url = origin.replace("127.0.0.1", "other.test")
        async with remote(url, trusting(tmp_path)).connect() as client:
            with pytest.raises(TargetError, match="certificate is not trusted"):
                await client.handshake(PATIENCE)


async def through_a_proxy(app, folder, **options):
    """Reach `app` as https://notes.test with the filter on. Returns what the proxy was told."""
    with serve(app) as origin:
        async with proxy_to(origin) as (proxy, heads):
            environ = {
                "SSL_CERT_FILE": trusting(folder)["SSL_CERT_FILE"],
                "HTTPS_PROXY": proxy.replace("//", "//me:pw@"),
            }
            async with remote("https://notes.test/mcp", environ, **options).connect() as client:
                await surface_of(client)
    return heads


async def test_a_proxy_is_used_and_is_not_shown_the_token(tmp_path, lookups):
    heads = await through_a_proxy(
        PlainServer(), tmp_path, headers={"Authorization": "Bearer t0ken"}
    )
    assert heads[0].startswith("CONNECT notes.test:443 ")
    assert "Proxy-Authorization: Basic" in heads[0]
    assert "t0ken" not in "".join(heads)


@pytest.mark.parametrize(
    "location", ["https://127.0.0.1:9/", "https://[::ffff:7f00:1]:9/", "http://notes.test/mcp"]
)
async def test_a_redirect_is_guarded(tmp_path, lookups, location):
    server = PlainServer(lambda *_: Response(None, 307, {"location": location}))
    with pytest.raises(TargetError, match=r"The server redirects\. Refused"):
        await through_a_proxy(server, tmp_path)


@pytest.mark.parametrize("inner", ["issuer", "authorization_endpoint", "registration_endpoint"])
async def test_oauth_endpoints_are_guarded(tmp_path, lookups, inner):
    lookups["inner.test"] = "127.0.0.1"
    names = ("issuer", "authorization_endpoint", "registration_endpoint", "token_endpoint")
    places = dict.fromkeys(names, "https://notes.test") | {inner: "https://inner.test:9"}
    metadata = places | {
        "resource": "https://notes.test/mcp",
        "authorization_servers": [places["issuer"]],
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    }
    server = PlainServer(lambda _, message: JSONResponse(metadata, 401 if message else 200))
    with pytest.raises(SignInRequiredError, match=r"inner\.test:9: 127\.0\.0\.1 is not a public"):
        await through_a_proxy(server, tmp_path, oauth=True)
