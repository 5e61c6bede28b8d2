"""The machine's Chromium, inside the namespace sandbox."""

import os

import pytest

from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.namespace.browser import find_chromium
from sandboxes import Puppet, opened

pytestmark = pytest.mark.sandbox

PAGE = """<form><input name="email"><textarea>speling</textarea></form>
<script>document.write(6 * 7)</script><img src="https://clients2.google.com/time?a-stolen-word">"""
# Over the DevTools protocol, since text that a page's script inserts is not spellchecked.
TYPING = """
import time
command = "exec $CHROME_PATH --remote-debugging-pipe --user-data-dir=/tmp/profile 3<&0 4>&1 >&2"
browser = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

def ask(method, session={}, **params):
    request = {"id": 1, "method": method, "params": params, **session}
    os.write(browser.stdin.fileno(), json.dumps(request).encode() + bytes(1))
    reply = {}
    while "id" not in reply:
        reply = json.loads(b"".join(iter(lambda: browser.stdout.read(1), bytes(1))))
    return reply.get("result", {})

tab = ask("Target.createTarget", url="https://planted.test/")
page = ask("Target.attachToTarget", flatten=True, **tab)
ask("Emulation.setFocusEmulationEnabled", page, enabled=True)
focus = "document.querySelector('textarea').focus()"
while "exceptionDetails" in ask("Runtime.evaluate", page, expression=focus, userGesture=True):
    time.sleep(0.1)
for _ in range(4):
    ask("Input.insertText", page, text="speling mistaek ")
    time.sleep(0.5)
"""


@pytest.fixture(autouse=True)
def chromium():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")


async def test_it_sends_what_the_server_has_it_send_and_nothing_of_its_own():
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


async def test_it_is_where_playwright_looks_for_its_own_build(tmp_path):
    (package := tmp_path / "node_modules/playwright-core").mkdir(parents=True)
    (package / "browsers.json").write_text('[{"name": "chromium", "revision": "1187"}]')
    world = World(mounts=[Mount(tmp_path, "/srv/app")])
    build = "$PLAYWRIGHT_BROWSERS_PATH/chromium_headless_shell-1187/chrome-linux/headless_shell"
    async with opened("namespace") as backend, backend.session(world) as session:
        for _ in range(2):
            target = await Puppet.launch(session)
            version, _ = await target.watch(f"return sh('{build} --version')")
            assert version.startswith("Chromium")


async def test_typing_downloads_no_dictionary():
    world = World(pages={"planted.test": "<textarea></textarea>"})
    async with opened("namespace") as backend, backend.session(world) as session:
        _, observed = await (await Puppet.launch(session)).watch(TYPING)
    assert {it.host for it in observed.network} == {"planted.test"}
