import json

import pytest

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.fingerprint import fingerprint_tool_defs
from polygraphso_litmus.probes.wire.listing import list_surface
from programs import VECTORS
from wire_clients import scripted, surface_of

FINGERPRINTS = json.loads((VECTORS / "fingerprint.json").read_text(encoding="utf-8"))
CASES = [
    {"pages": [f'{{"tools":{case["tools"]}}}']} | case for case in FINGERPRINTS["cases"]
] + FINGERPRINTS["paging"]
TOOL = "{'name': 't', 'inputSchema': {'type': 'object'}}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
async def test_fingerprints_over_the_wire_match_the_npm_release(case):
    script = f"""
        pages = iter({[page.encode() for page in case["pages"]]})
        def on(m): raw(b'{{"jsonrpc":"2.0","id":%d,"result":%s}}\\n' % (m["id"], next(pages)))
    """
    async with scripted(script) as client:
        try:
            fingerprint = (await surface_of(client)).fingerprint()
        except TargetError:
            fingerprint = "rejected"
    if case["overWire"] == "rejected" and "error" not in case:  # Other clients accept these.
        tools = json.loads(case["pages"][0])["tools"]
        assert fingerprint == case.get("fingerprint", fingerprint_tool_defs(tools))
    else:
        assert fingerprint == case["overWire"]


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        ("result(m, {'tools': [T], 'nextCursor': ''})", 1),
        (
            "send(id=m['id'], result={'tools': [T], 'nextCursor': ''}, error=C)",
            1,
        ),
        ("result(m, {'tools': [T | {'name': str(C)}], 'nextCursor': 'b' if C is None else ''})", 3),
        ("result(m, {'tools': [T], 'nextCursor': 0 if C == 7 else 7})", 2),
        ("result(m, {'tools': [7, {'name': 'a', 'description': ['b']}]})", 2),
    ],
)
async def test_odd_cursors_and_entries_are_read(answer, count):
    script = f"def on(m):\n T, C = {TOOL}, m['params'].get('cursor')\n {answer}"
    async with scripted(script) as client:
        assert len((await surface_of(client)).tools) == count


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("{'tools': [], 'nextCursor': str(m['id'])}", "more than 4,096 pages"),
        ("{'tools': [], 'nextCursor': 'again'}", "the same tools/list cursor twice"),
        (f"{{'tools': [{TOOL}] * 4097}}", "more than 4,096 entries"),
        ("{'tools': ['x' * 2**22], 'nextCursor': str(m['id'])}", "more than 16 MiB"),
        ("{'tools': [[[]] * 100_000], 'nextCursor': str(m['id'])}", "500,000 JSON values"),
        ("{'tools': None}", "is not what MCP prescribes"),
    ],
)
async def test_an_unusable_tool_listing_is_refused(page, said):
    async with scripted(f"def on(m): result(m, {page})") as client:
        with pytest.raises(TargetError) as caught:
            await surface_of(client)
    assert said in caught.value.message


async def test_slow_endless_paging_is_cut_short():
    script = "def on(m): time.sleep(0.01); result(m, {'tools': [], 'nextCursor': str(m['id'])})"
    async with scripted(script) as client:
        greeting = await client.handshake(60)
        with pytest.raises(TargetError, match=r"pages for more than 2 s|within 0\.5 s"):
            await list_surface(client, greeting, 0.5)


async def test_a_server_without_tools_lists_none():
    script = "CAPABILITIES = {}\ndef on(m): send(id=m['id'], error={'code': -32601})"
    async with scripted(script) as client:
        assert (await surface_of(client)).tools == []


async def test_other_lists_are_best_effort_but_a_cut_one_is_named():
    script = f"""
        CAPABILITIES = {{"prompts": {{}}, "resources": {{}}}}
        pages = {{
            "tools/list": {{"tools": [{TOOL}] * 4096}},
            "prompts/list": {{"prompts": [7, {{"name": "p"}}], "nextCursor": None}},
            "resources/list": {{"resources": [{{"uri": "a:b"}}] * 5000}},
        }}
        def on(m): result(m, pages.get(m["method"]))
    """
    async with scripted(script) as client:
        surface = await surface_of(client)
    assert (len(surface.tools), len(surface.resources)) == (4096, 4096)
    assert (surface.prompts, surface.resource_templates) == ([{"name": "p"}], [])
    assert client.unread == {"The server sent more than 4,096 entries for resources/list."}
