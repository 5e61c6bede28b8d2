"""`polygraphso-litmus-mcp --http`, read by our own lookup client and by the SDK's."""

import httpx
import pytest
from mcp import Client, MCPError

from agent_programs import GENERATIONS, MCP_PROGRAM, served_index
from grade_services import NOTES, bundle_json, write_json
from polygraphso_litmus.agent.library import check_server, list_servers, request_grade
from polygraphso_litmus.core.errors import ServiceError
from polygraphso_litmus.core.settings import Settings
from programs import run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    write_json(folder / "notes.json", bundle_json())
    write_json(folder / "bad.json", bundle_json("failing", "pypi/bad"))
    write_json(folder / "stray.json", {})
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with served_index(folder) as url:
        yield url


def test_the_lookup_client_gets_what_the_folder_gives(folder, url):
    direct = Settings.from_env({"LITMUS_INDEX": str(folder)})
    served = Settings.from_env({"POLYGRAPH_API_URL": url})
    for ref in (NOTES, f"{NOTES}@1.2.3", f"{NOTES}@9.0.0", "pypi/bad", "npm/unknown"):
        assert check_server(ref, settings=served) == check_server(ref, settings=direct)
    for page in ({}, {"grade": "F"}, {"limit": 1, "offset": 1}):
        assert list_servers(**page, settings=served) == list_servers(**page, settings=direct)
    assert (
        httpx.get(f"{url}/api/cli/list?grade=&limit=&offset=").json()["total"]
        == list_servers(settings=direct).total
    )
    assert str(folder) not in list_servers(settings=served).skipped[0]
    with pytest.raises(ServiceError, match="takes no requests"):
        request_grade(NOTES, settings=served)


def test_a_new_bundle_is_served_without_a_restart(folder, url):
    served = Settings.from_env({"POLYGRAPH_API_URL": url})
    for name, grade in (("clean", "B"), ("failing", "F")):
        write_json(folder / "new.json", bundle_json(name, "npm/new"))
        assert check_server("npm/new@1.2.3", settings=served).exact_grade == grade


@pytest.mark.parametrize("mode", GENERATIONS)
async def test_only_the_lookup_tools_exist(url, mode):
    async with Client(f"{url}/api/mcp", mode=mode) as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["check_server", "list_servers", "request_grade"]
        found = await client.call_tool("check_server", {"server_ref": f"{NOTES}@1.2.3"})
        assert found.structured_content["polygraph"] == "B"
        with pytest.raises(MCPError):
            await client.call_tool("run_litmus", {"server_ref": NOTES})


def test_bad_requests_get_400(url):
    bodies = (b"{", b"[]", b'{"server_ref": 1}', b'{"server_ref": "\\ud800"}', b" " * 70_000)
    with httpx.Client(base_url=url, trust_env=False) as client:
        answers = [client.post("/api/cli/check", content=body) for body in bodies]
        for query in ("grade=E", "limit=0", "limit=x", "offset=-1"):
            answers.append(client.get(f"/api/cli/list?{query}"))
    assert [(answer.status_code, list(answer.json())) for answer in answers] == [
        (400, ["error"])
    ] * 9


@pytest.mark.parametrize("path", ["/api/cli/check", "/api/mcp"])
def test_web_pages_are_kept_out(url, path):
    with httpx.Client(base_url=url, trust_env=False) as client:
        assert client.post(path, json={}, headers={"host": "page.test"}).status_code == 421
        assert client.post(path, json={}, headers={"origin": "http://page.test"}).status_code == 403


def test_wrong_usage_is_one_clear_error(folder, url):
    for flags, message in (
        (["--http"], "--index DIR"),
        (["--port", "1"], "need --http"),
        (["--index", folder / "nowhere"], "not a folder"),
        (["--http", "--index", folder, "--port", url.rpartition(":")[2]], "Cannot listen"),
    ):
        refused = run(*flags, program=MCP_PROGRAM)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert message in refused.stderr
