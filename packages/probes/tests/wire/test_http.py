import time
from email.utils import formatdate

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polygraphso_litmus.core.errors import TargetError, UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.http import async_client, proxy_for, retry_after
from registries import Registry
from wire_clients import PATIENCE
from wire_remotes import PlainServer, remote, serve, trusting


@pytest.fixture(scope="module")
def origin():
    with serve(PlainServer()) as origin:
        yield origin


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
async def test_a_private_ca_is_trusted(origin, tmp_path, name):
    settings = Settings.from_env({name: trusting(tmp_path)["SSL_CERT_FILE"]})
    async with async_client(settings) as client:
        assert (await client.get(origin)).status_code == 405


async def test_an_unknown_ca_is_not(origin):
    async with remote(origin, {"POLYGRAPH_ALLOW_PRIVATE_TARGETS": "1"}).connect() as client:
        with pytest.raises(TargetError, match=r"certificate is not trusted.*SSL_CERT_FILE"):
            await client.handshake(PATIENCE)


async def test_the_wrong_scheme_is_pointed_out(origin, tmp_path):
    with Registry() as plain:
        for url in (origin.replace("https", "http"), plain.url.replace("http", "https")):
            async with remote(url, trusting(tmp_path)).connect() as client:
                with pytest.raises(TargetError, match="Check the URL's scheme"):
                    await client.handshake(30)


@pytest.mark.parametrize(("text", "why"), [(None, "No such file"), ("hello", "no PEM certificate")])
async def test_an_unusable_ca_file_is_named(origin, tmp_path, text, why):
    if text:
        (tmp_path / "ca.pem").write_text(text)
    async with async_client(Settings.from_env({"SSL_CERT_FILE": f"{tmp_path}/ca.pem"})) as client:
        with pytest.raises(UsageError, match=f"SSL_CERT_FILE=.*{why}"):
            await client.get(origin)


@pytest.mark.parametrize(
    ("url", "no_proxy", "proxied"),
    [
        ("https://a.test", "", True),
        ("http://a.test", "", False),
        ("https://localhost", "", False),
        ("https://[::1]", "", False),
        ("https://a.test", "*", False),
        ("https://api.a.test", "b.test, .A.test", False),
        ("https://banana.test", "a.test", True),
        ("https://a.test", "a.test:443", False),
        ("https://a.test:8443", "a.test:443", True),
        ("https://192.0.2.7", "192.0.2.0/24", False),
    ],
)
def test_the_proxy_is_chosen_as_curl_does(url, no_proxy, proxied):
    proxy = proxy_for(httpx.URL(url), {"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy})
    assert (proxy and str(proxy.url)) == ("http://proxy.test:3128" if proxied else None)


def test_an_unusable_proxy_is_named_without_its_password():
    with pytest.raises(UsageError, match="ALL_PROXY") as caught:
        proxy_for(httpx.URL("https://a.test"), {"ALL_PROXY": "socks5://me:hunter2@proxy.test"})
    assert "hunter2" not in str(caught.value)


def test_retry_after_reads_seconds_and_dates():
    assert retry_after({"retry-after": " 12 "}) == 12
    assert retry_after({"retry-after": formatdate(0, usegmt=True)}) == 0
    assert 500 < retry_after({"retry-after": formatdate(time.time() + 900, usegmt=True)}) <= 900
    assert retry_after({}) is retry_after({"retry-after": "-1"}) is None


@given(st.text() | st.from_regex(r"Mon, \d{1,3} Jan \d{1,30} \d\d:\d\d:\d\d GMT", fullmatch=True))
def test_any_retry_after_is_a_wait_or_nothing(value):
    assert (retry_after({"retry-after": value}) or 0) >= 0
