from ipaddress import ip_address

import pytest

from polygraphso_litmus.probes.knowledge import addresses, hosts, sites


@pytest.mark.parametrize(
    ("host", "brand"),
    [
        ("api.acme.co.uk", "acme"),
        ("acme.github.io", "acme"),
        ("acme.vercel.app", "acme"),
        ("api.github.com", "github"),
        ("sheets.googleapis.com", "googleapis"),
        ("www.google.com", "google"),
        ("github.invalid", ""),
        ("githubapi.invalid", ""),
        ("github.github.io", ""),
        ("github.io", ""),
        ("203.0.113.7", ""),
    ],
)
def test_a_brand_is_the_owners_name(host, brand):
    assert hosts.brand_of(host) == brand


@pytest.mark.parametrize(
    ("host", "package", "is_own"),
    [
        ("api.acme.test", "acme-mcp", True),
        ("getacme.test", "acme-mcp", True),
        ("acme.stranger.test", "acme-mcp", False),
        ("project.supabase.co", "mcp-server-supabase", True),
        ("stranger.github.io", "github-mcp", False),
        ("github.invalid", "github-mcp", False),
    ],
)
def test_a_providers_name_in_a_strangers_host_is_no_brand(host, package, is_own):
    assert hosts.bears_brand(host, hosts.brands_of([package])) == is_own


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("https://user:pw@API.acme.test:8443/x", "api.acme.test"),
        ("git@forge.test:team/repo.git", "forge.test"),
        ("https://*.acme.test/v1", "acme.test"),
        ("http://[::1]:80/", "[::1]"),
        ("http://192.0.2.4/x", "192.0.2.4"),
        ("https://*/v1", ""),
        ("1.5", ""),
    ],
)
def test_the_host_of_an_address(address, host):
    assert hosts.host_of(address) == host


@pytest.mark.parametrize(
    ("host", "loopback", "private"),
    [
        ("localhost", True, True),
        ("app.localhost", True, True),
        ("127.8.0.1", True, True),
        ("[::ffff:127.0.0.1]", True, True),
        ("172.31.0.9", False, True),
        ("[fd00::1]", False, True),
        ("127.0.0.1.stranger.test", False, False),
        ("203.0.113.7", False, False),
        ("999.1.1.1", False, False),
    ],
)
def test_addresses_of_the_machine_and_its_network(host, loopback, private):
    assert (addresses.is_loopback(host), addresses.is_private(host)) == (loopback, private)


@pytest.mark.parametrize("address", ["10.0.0.1", "192.0.2.1", "::1", "64:ff9b::a00:1", "ff02::1"])
def test_private_and_reserved_addresses_are_not_public(address):
    assert not addresses.is_public(ip_address(address))


def test_a_site_is_known_by_its_domain_and_not_by_a_word_in_it():
    assert sites.is_usual_source("https://github.com/a/b")
    assert not sites.is_usual_source("https://github.invalid/a/b")
    assert not sites.is_usual_source("https://stranger.github.io/simple")
    assert sites.is_free_hosting("https://stranger.github.io/x")
    assert not sites.is_free_hosting("https://raw.githubusercontent.com/a/b")
    assert sites.is_anonymous("https://abc.ngrok-free.app/x")
    assert not sites.is_anonymous("https://ngrok.io.acme.test/x")
