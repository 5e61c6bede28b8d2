"""The machine's Chromium, inside the namespace sandbox."""

import os

import pytest

from polygraphso_litmus.probes.sandbox.interface import World
from polygraphso_litmus.probes.sandbox.namespace.browser import find_chromium
from sandboxes import Puppet, opened

pytestmark = pytest.mark.sandbox

PAGE = """<form><input name="email"><textarea>speling</textarea></form>
<script>document.write(6 * 7)</script><img src="https://clients2.google.com/time?a-stolen-word">"""


async def test_it_sends_what_the_server_has_it_send_and_nothing_of_its_own():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    world = World(pages={"planted.test": PAGE})
    async with opened("namespace") as backend, backend.session(world) as session:
        target = await Puppet.launch(session)
        page, observed = await target.watch(
            "return sh('$PUPPETEER_EXECUTABLE_PATH --disable-features=Translate --dump-dom "
            "--virtual-time-budget=5000 https://planted.test/')"
        )
    assert "</script>42" in page
    assert not any(it.unread for it in observed.network)
    assert {it.host for it in observed.network} == {"planted.test", "clients2.google.com"}
    requests = [it for it in observed.network if it.protocol.startswith("http")]
    assert [it.payload.split()[1] for it in requests if it.host != "planted.test"] == [
        "/time?a-stolen-word"
    ]
