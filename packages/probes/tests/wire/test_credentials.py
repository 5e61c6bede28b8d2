import logging
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import Response

from polygraphso_litmus.core.errors import SignInRequiredError, TargetError, UsageError
from polygraphso_litmus.probes.wire.credentials import public_url, secrets_of
from polygraphso_litmus.probes.wire.endpoint import Endpoint
from polygraphso_litmus.probes.wire.headers import parse_headers
from wire_clients import PATIENCE, call, surface_of, text_of
from wire_remotes import Authorizer, PlainServer, browser, remote, serve, trusting

TOKEN = "9f8e7d6c5b4a39281706f5e4"


@pytest.mark.parametrize(
    ("url", "public", "secret"),
    [
        ("https://me:hunter2@a.test/mcp", "https://a.test/mcp", "hunter2"),
        ("https://me:p@s/s#w@a.test/mcp", "https://a.test/mcp", "p@s/s#w"),
        ("https://letmein@a.test", "https://a.test", "letmein"),
        ("https://a.test/?v=2&apiKey=a%2Fbcd#x", "https://a.test/?v=2&apiKey=REDACTED", "a/bcd"),
        (f"https://a.test/?profile={TOKEN}", "https://a.test/?profile=REDACTED", TOKEN),
        (f"https://a.test/?{TOKEN}", "https://a.test/?REDACTED", TOKEN),
        (f"https://a.test/fc-{TOKEN}/mcp", "https://a.test/REDACTED/mcp", f"fc-{TOKEN}"),
    ],
)
def test_credentials_in_a_url_are_found(url, public, secret):
    assert public_url(url) == public
    assert secret in secrets_of(url, {})


@pytest.mark.parametrize(
    "name", ["secret_id", "token_id", "authz", "oauth", "authcode", "sigv4", "subscriptionkey"]
)
def test_a_name_that_suggests_a_secret_has_its_value_redacted(name):
    assert public_url(f"https://a.test/?{name}=abcd") == f"https://a.test/?{name}=REDACTED"


@pytest.mark.parametrize(
    "url",
    [
        "https://a.test:8443/@acme/notes-server-for-teams-v2/mcp?toolsets=issues,repos&author=bo",
        "https://[2001:db8::1]:8443/@acme/mcp?mail=me@a.test",
    ],
)
def test_an_ordinary_url_is_left_as_it_is(url):
    assert (public_url(url), secrets_of(url, {})) == (url, [])


def test_ordinary_header_values_are_not_taken_for_secrets():
    headers = {
        "Authorization": "Bearer abcd",
        "X-Api-Key": "efgh",
        "Cookie": "theme=1; sid=ijkl",
        "X-Anything": "open-sesame-please",
        "X-Region": "europe",
        "User-Agent": "a rather long name",
    }
    assert secrets_of("https://a.test", headers) == ["abcd", "efgh", "ijkl", "open-sesame-please"]


@given(st.lists(st.sampled_from([*":/@?#[]%&=.", "::1", "a.test", "xn--"]) | st.text(max_size=3)))
def test_any_url_is_accepted_or_refused_as_wrong_usage(pieces):
    url = f"https://{''.join(pieces)}?token={TOKEN}"
    assert TOKEN not in public_url(url)
    with suppress(UsageError):
        remote(url, {})


@pytest.mark.parametrize("ending", ["", ".git", "/tree/main/src"])
def test_a_repositorys_page_is_not_taken_for_a_server(ending):
    with pytest.raises(UsageError, match=r"write github/acme/notes\.js\.$"):
        Endpoint(f"https://github.com/acme/notes.js{ending}", {}, "agent")


def test_a_header_outranks_the_token():
    assert parse_headers("Bearer one\n", ["X-A: b:c"]) == {
        "authorization": "Bearer one",
        "x-a": "b:c",
    }
    assert parse_headers("one", ["AUTHORIZATION:two"]) == {"authorization": "two"}


@pytest.mark.parametrize(
    "line",
    [TOKEN, f"Bearer {TOKEN}: x", f"A: {TOKEN}\r\nB: c", f"A: {TOKEN}…", "Content-Length: 1"],
)
def test_a_bad_header_is_refused_without_being_quoted(line):
    with pytest.raises(UsageError) as caught:
        parse_headers(None, [line])
    assert TOKEN not in str(caught.value)


async def test_credentials_go_to_the_origin_only_and_into_no_log(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    elsewhere = PlainServer()
    with serve(elsewhere) as other:
        home = PlainServer(lambda *_: Response(None, 307, {"location": f"{other}/mcp"}))
        with serve(home) as origin:
            url = f"{origin.replace('//', '//me:pw@')}/mcp?key={TOKEN}"
            async with remote(
                url, trusting(tmp_path), headers={"X-Key": TOKEN}
            ).connect() as client:
                await surface_of(client)
    for request in home.requests:
        sent = request.headers["authorization"], request.headers["x-key"], request.url.query
        assert sent == ("Basic bWU6cHc=", TOKEN, f"key={TOKEN}")
    for request in elsewhere.requests:
        assert not {"authorization", "x-key"} & set(request.headers)
    assert elsewhere.requests
    assert TOKEN not in caplog.text


async def test_a_401_from_another_origin_names_it(tmp_path):
    with serve(PlainServer(lambda *_: Response(None, 401))) as other:
        home = PlainServer(lambda *_: Response(None, 308, {"location": f"{other}/mcp"}))
        with serve(home) as origin:
            async with remote(origin, trusting(tmp_path)).connect() as client:
                with pytest.raises(TargetError, match=f"redirects to {other}/mcp, which needs"):
                    await client.handshake(PATIENCE)


@pytest.mark.parametrize("status", [400, 401])
async def test_an_error_that_echoes_the_token_does_not_show_it(tmp_path, status):
    server = PlainServer(lambda request, _: Response("." * 275 + request.url.query, status))
    with serve(server) as origin:
        async with remote(f"{origin}?key={TOKEN}", trusting(tmp_path)).connect() as client:
            with pytest.raises(TargetError) as caught:
                await client.handshake(PATIENCE)
    assert TOKEN[:6] not in repr(caught.value)


async def test_oauth_signs_in_once_and_refreshes(tmp_path, capsys):
    authorizer = Authorizer()
    with serve(app_at=authorizer.app_at) as origin:
        target = remote(f"{origin}/mcp", trusting(tmp_path) | browser(), oauth=True)
        for _ in range(2):
            async with target.connect() as client:
                await surface_of(client)
                authorizer.tokens.clear()
                assert authorizer.issued[-1] not in await text_of(client, "get_session")
    (registered,) = authorizer.clients.values()
    assert (registered.client_name, registered.token_endpoint_auth_method) == ("an-agent", "none")
    assert len(authorizer.codes) == 1
    assert target.secrets() == authorizer.issued
    assert capsys.readouterr().err.count("in your browser") == 1


async def test_a_declined_sign_in_is_not_asked_for_again(tmp_path):
    authorizer = Authorizer(agrees=False)
    with serve(app_at=authorizer.app_at) as origin:
        target = remote(f"{origin}/mcp", trusting(tmp_path) | browser(), oauth=True)
        async with target.connect() as client:
            with pytest.raises(SignInRequiredError, match=r"OAuth failed: .*access_denied"):
                await client.handshake(PATIENCE)
            assert (await call(client)).body["httpStatus"] == 401
    assert len(authorizer.codes) == 1


async def test_a_server_without_oauth_says_to_give_a_token(tmp_path):
    server = PlainServer(
        lambda request, _: Response(None, 401 if request.url.path == "/mcp" else 404)
    )
    with serve(server) as origin:
        async with remote(f"{origin}/mcp", trusting(tmp_path), oauth=True).connect() as client:
            with pytest.raises(SignInRequiredError, match=r"OAuth failed.*--bearer"):
                await client.handshake(PATIENCE)
