import os
import shutil
from pathlib import Path

import msgspec
import pytest
from playwright.async_api import async_playwright

from polygraphso_litmus.audit.reports.grid import tool_grid
from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.reports.subject import Origin, Subject
from polygraphso_litmus.core.bundle import Capability, Contact, Reach, Unreached
from polygraphso_litmus.core.findings import Call, Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.advisories import types
from polygraphso_litmus.probes.evidence.catalog import CatalogScan
from report_checks import server_bundle, skill_bundle

MARKUP = '"></title></style><script>window.ran=1</script><img src="https://a.test/x">{{7*7}}'
HOSTILE = f"{MARKUP}\u202e\ud800"
QUIET = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def hostile_subjects():
    text = HOSTILE
    call = Call(text, {text: text})
    finding = Finding(
        text, "high", text, text, text, context=f"{text}!", tool=text, host=text, call=call
    )
    advisory = types.DependencyAdvisory(text, text, text, "high", text, fixed_in=text, url=text)
    advisories = types.Advisories(
        types.DependencyAudit("ok", text, text, text, 1, 1, [advisory], text),
        types.JudgeReport(
            text,
            2,
            [types.JudgeFinding(text, "pitch", text, text, "low")],
            [types.JudgeError(text, text)],
            True,
            [types.Axis(text, "bad", text)],
            1,
            1.0,
            text,
        ),
    )
    server = server_bundle(
        {"1.1": [finding]},
        server_ref=text,
        grade="F",
        grade_rationale=text,
        tool_defs=[{"name": text}],
        reach=Reach(0, 1, [Unreached(text, text)]),
        hosts=[Contact(text, [443], text, False)],
        capabilities=[Capability(text, [text])],
    )
    skill = skill_bundle(advisories=[finding], unread=[UnreadFile(text, text, True)])
    gated = {"verdict": "warn", "warnings": [text], "origin": Origin(Path(MARKUP), 3, text)}
    return [
        msgspec.structs.replace(Subject.of_server(server, advisories), waived={0: text}),
        Subject.of_skill(skill),
        Subject.of_scan(CatalogScan(text, "fail", text, [finding])),
        Subject(kind="server", name=text, grade=None, summary=text, **gated),
    ]


@pytest.fixture
async def browser():
    found = filter(None, map(shutil.which, ("google-chrome", "chromium", "chromium-browser")))
    if not (program := next(found, None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program, args=QUIET)


async def test_in_a_browser_a_targets_markup_stays_text(browser, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(Report(hostile_subjects()).page(), encoding="utf-8")
    page = await browser.new_page(offline=True, viewport={"width": 400, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    await page.goto(file.as_uri())

    assert (requests, complaints) == ([file.as_uri()], [])
    assert await page.locator("script, img, [src], [href]:not([href^='#target-'])").count() == 0
    assert await page.locator("#target-1 pre").first.inner_text() == f"{MARKUP}<U+202E><U+D800>"
    assert await page.locator("#target-1 mark").first.inner_text() == "<U+202E><U+D800>"
    assert "\u202e" not in await page.content()
    assert (
        await page.locator("aside h3").all_inner_texts() == ["Advisories not part of the grade"] * 2
    )
    assert await page.evaluate("document.documentElement.scrollWidth") == 400

    backgrounds = []
    for scheme in ("light", "dark"):
        await page.emulate_media(color_scheme=scheme)
        backgrounds.append(await page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(244, 245, 247)", "rgb(15, 18, 23)"]

    # Should escaping ever fail, the page's policy still stops a script.
    await page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran=1'}))"
    )
    assert await page.evaluate("window.ran") is None


def test_the_grid_tells_failed_from_clean_from_unreached():
    findings = {
        "1.1": [Finding("x", "medium", "x")],
        "1.2": [Finding("x", "high", "x", tool="c"), Finding("x", "low", "x", tool="a")],
    }
    tools = [{"name": name} for name in "abc"]
    bundle = server_bundle(findings, tool_defs=tools, reach=Reach(2, 3, [Unreached("b", "why")]))
    assert [
        (row.tool, row.unreached, *row.cells[:2], row.cells[5]) for row in tool_grid(bundle)
    ] == [
        ("c", None, "clean", "fail", "skipped"),
        (None, None, "concern", "clean", "skipped"),
        ("b", "why", "clean", "unreached", "skipped"),
        ("a", None, "clean", "clean", "skipped"),
    ]


def test_an_unwatched_network_is_not_shown_as_a_quiet_one():
    page = Report([Subject.of_server(server_bundle())]).page()
    assert "the network was not watched" in page
