"""The tools that read or ask a grade index. They run nothing, so HTTP serves them too."""

from typing import Annotated

from msgspec import Meta, structs

from polygraphso_litmus.agent import lookup
from polygraphso_litmus.agent.published import (
    GradeRequest,
    ListedServer,
    Listing,
    Lookup,
    Payment,
    PublishedCategory,
    PublishedDetail,
    PublishedFinding,
)
from polygraphso_litmus.core.bundle import GRADES, Grade
from polygraphso_litmus.mcp.tool import Answer, Arguments, Call, ServerRef, Tool, as_text
from polygraphso_litmus.mcp.untrusted import LINK, NOTICE, quoted, word

_SHOWN = 5
_SENTENCES = 400
_GRADE_FILTER = Meta(
    description="Only servers with this grade.", extra_json_schema={"type": "string"}
)


class _OneServer(Arguments, frozen=True):
    server_ref: ServerRef


class _Page(Arguments, frozen=True):
    grade: Annotated[Grade | None, _GRADE_FILTER] = None
    limit: Annotated[int, Meta(ge=1, le=100, description="How many servers to return.")] = 25
    offset: Annotated[int, Meta(ge=0, description="How many servers to skip.")] = 0


class _Checked(Lookup, frozen=True):
    answer: str = ""
    version_note: str | None = None
    notice: str = NOTICE


class _Listed(Listing, frozen=True):
    note: str | None = None
    notice: str = NOTICE


async def _check(arguments: _OneServer, call: Call) -> Answer:
    found = await lookup.check_server(arguments.server_ref, call.settings)
    shown = _Checked(
        status=found.status,
        server_ref=word(found.server_ref, LINK),
        polygraph=found.polygraph,
        polygraph_detail=_detail(found.polygraph_detail) if found.polygraph_detail else None,
        current_version=word(found.current_version),
        version_match=found.version_match,
        notify_url=word(found.notify_url, LINK),
        message=quoted(found.message, _SENTENCES),
        self_grade=quoted(found.self_grade, _SENTENCES),
        skipped=_skipped(found.skipped),
    )
    shown = structs.replace(shown, answer=_answer(shown), version_note=shown.version_caveat())
    # A reader takes the first letter that it meets for the answer, so the answer comes first.
    return Answer(shown, as_text({"answer": shown.answer} | shown.to_dict()))


def _answer(found: Lookup) -> str:
    asked = f"Version {found.current_version}" if found.current_version else "The current version"
    if found.exact_grade:
        return f"{asked} has the grade {found.exact_grade}."
    if found.status != "graded":
        return "No grade is published, which is neither good nor bad."
    if found.version_match is False:
        return f"{asked} has no grade. The letter in this result is another version's."
    return f"{asked} may have no grade. The letter in this result may be an older version's."


async def _list(page: _Page, call: Call) -> Answer:
    found = await lookup.list_servers(page.grade, page.limit, page.offset, call.settings)
    servers = [
        ListedServer(word(server.server_ref, LINK), server.polygraph, word(server.resolved_version))
        for server in found.servers
    ]
    summary = found.summary and structs.replace(
        found.summary, by_grade={grade: found.summary.by_grade.get(grade, 0) for grade in GRADES}
    )
    end = page.offset + len(servers)
    note = f"More servers follow, from offset {end}." if end < (found.total or 0) else None
    return Answer(_Listed(servers, found.total, summary, _skipped(found.skipped), note))


async def _request(arguments: _OneServer, call: Call) -> Answer:
    found = await lookup.request_grade(arguments.server_ref, call.settings)
    payment = found.payment and Payment(
        found.payment.required,
        _word_or_number(found.payment.usd_price),
        word(found.payment.pay_url, LINK),
        word(found.payment.x402_url, LINK),
    )
    request = structs.replace(
        found,
        status=word(found.status),
        request_id=None if found.request_id is None else word(str(found.request_id), LINK),
        payment=payment,
    )
    return Answer(request, " ".join([*request.sentences(), "litmus has paid nothing."]))


def _word_or_number(value: float | str | None) -> float | str | None:
    return word(value) if isinstance(value, str) else value


def _skipped(reasons: list[str]) -> list[str]:
    return [quoted(reason, _SENTENCES) for reason in reasons[:_SHOWN]]


def _detail(detail: PublishedDetail) -> PublishedDetail:
    status = detail.statuses().get
    return PublishedDetail(
        grade=detail.grade,
        c01=word(status("C-01")),
        c02=word(status("C-02")),
        c03=word(status("C-03")),
        c04=word(status("C-04")),
        tool_defs_fingerprint=word(detail.tool_defs_fingerprint, LINK),
        methodology_version=word(detail.methodology_version),
        resolved_version=word(detail.resolved_version),
        rationale=quoted(detail.rationale, _SENTENCES),
        evidence_url=word(detail.evidence_url, LINK),
        computed_at=word(detail.computed_at),
        categories=[_category(category) for category in (detail.categories or [])[:_SHOWN]],
        surface_hash=word(detail.surface_hash, LINK),
        default_launch=detail.default_launch,
        tools_reached=detail.tools_reached,
    )


def _category(category: PublishedCategory) -> PublishedCategory:
    worst_first = sorted(category.findings or [], key=lambda finding: finding.severity != "high")
    findings = [
        PublishedFinding(
            kind=word(finding.kind),
            severity=word(finding.severity),
            match=quoted(finding.match),
            tool=word(finding.tool),
            file=word(finding.file),
            host=word(finding.host),
        )
        for finding in worst_first[:_SHOWN]
    ]
    reason = quoted(category.reason, _SENTENCES)
    return PublishedCategory(word(category.code), word(category.status), reason, findings)


LOOKUP_TOOLS = (
    Tool(
        name="check_server",
        title="Check a server's published grade",
        description=(
            "Looks up the published safety grade, A to F, of an MCP server without running it. "
            "The grade is for the version asked about only when version_match is true. The status "
            "not_available means that nobody has published one, which is neither good nor bad."
        ),
        takes=_OneServer,
        gives=_Checked,
        run=_check,
        read_only=True,
        idempotent=True,
        failure="lookup_failed",
    ),
    Tool(
        name="list_servers",
        title="List graded servers",
        description="Lists the MCP servers that have a published safety grade, best grade first.",
        takes=_Page,
        gives=_Listed,
        run=_list,
        read_only=True,
        idempotent=True,
        failure="lookup_failed",
    ),
    Tool(
        name="request_grade",
        title="Request a published grade",
        description=(
            "Asks the grade service to grade an MCP server. It returns the payment link if there "
            "is one and never pays. polygraph.so has stopped grading and index folders take no "
            "requests; the result is then their explanation."
        ),
        takes=_OneServer,
        gives=GradeRequest,
        run=_request,
        read_only=False,
        idempotent=True,
    ),
)
