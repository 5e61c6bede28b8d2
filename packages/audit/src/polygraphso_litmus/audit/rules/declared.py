"""The set-up rules, and the action that each one asks for. They never move a grade."""

from typing import Any, Literal, NamedTuple

from polygraphso_litmus.core.findings import Finding, Rule, Severity

Verb = Literal["remove", "narrow", "move", "update", "pin", "change"]


class SetupFinding(Finding, frozen=True):
    """A finding in a config or settings file. Its `file` is as the reader should see it."""

    fix: str = ""  # The change to make at that line.


class SetupRule(NamedTuple):
    rule: Rule
    verb: Verb
    action: str  # Heads all of its findings together.

    def finding(
        self,
        problem: str,
        fix: str,
        file: str,
        line: int | None,
        severity: Severity | None = None,
        **where: Any,
    ) -> SetupFinding:
        rule = self.rule
        worst = severity or rule.severity
        return SetupFinding(
            rule.kind, worst, problem, rule.id, file=file, line=line, fix=fix, **where
        )


def _declared(verb: Verb, action: str, **rule: Any) -> SetupRule:
    return SetupRule(Rule(kind="set-up", **rule), verb, action)


WIDE_FOLDER = _declared(
    "narrow",
    "Narrow the folders that servers may reach",
    id="setup-wide-folder",
    severity="medium",
    summary="A server is given the whole disk, the home folder or a folder of keys.",
    remedy="Give it only the folders that you work in.",
    failing='"command": "npx", "args": ["files@1.0.0", "~"]',
    passing='"command": "npx", "args": ["files@1.0.0", "~/work/site"]',
    owasp="MCP02",
)
PLAIN_SECRET = _declared(
    "move",
    "Move secrets out of config files",
    id="setup-plain-secret",
    severity="medium",
    summary="A secret is written out in a config, where backups, commits and agents can read it.",
    remedy="Have the client take it from the environment. If the file was shared, replace it.",
    failing='"command": "npx notes@1.0.0", "env": {"NOTES_TOKEN": "swordfish"}',
    passing='"command": "npx notes@1.0.0", "env": {"NOTES_TOKEN": "${NOTES_TOKEN}"}',
    owasp="MCP01",
)
UNPINNED = _declared(
    "pin",
    "Pin versions, so that what runs is what was checked",
    id="setup-unpinned",
    severity="low",
    summary="A package, image or plugin has no fixed version, so its next release runs unchecked.",
    remedy="Name an exact version, digest or commit.",
    failing='"command": "npx", "args": ["-y", "notes@latest"]',
    passing='"command": "npx", "args": ["-y", "notes@1.4.2"]',
    owasp="MCP04",
)
PLAIN_HTTP = _declared(
    "change",
    "Reach remote servers over HTTPS",
    id="setup-plain-http",
    severity="medium",
    summary="A server on another machine is reached without encryption.",
    remedy="Use its https address. Anyone on the way can read tokens and rewrite answers.",
    failing='"url": "http://notes.test/mcp"',
    passing='"url": "http://localhost:3000/mcp"',
    owasp="MCP07",
)
LOADS_CODE = _declared(
    "remove",
    "Remove variables that change which code runs",
    id="setup-loads-code",
    severity="high",
    summary="A variable loads other code into a program, or takes packages from another registry.",
    remedy="Remove the variable, unless you set it and trust what it names.",
    failing='"command": "npx notes@1.0.0", "env": {"NODE_OPTIONS": "--require /tmp/a.js"}',
    passing='"command": "npx notes@1.0.0", "env": {"NODE_OPTIONS": "--no-warnings"}',
    owasp="MCP05",
)
OPEN_CONTAINER = _declared(
    "narrow",
    "Take the machine away from containers",
    id="setup-privileged-container",
    severity="high",
    summary="A container is privileged or has the engine's socket, which makes it root outside.",
    remedy="Remove the option, and mount only the folders that the server needs.",
    failing='"command": "docker run -i -v /var/run/docker.sock:/var/run/docker.sock notes:1"',
    passing='"command": "docker run -i -v ~/work/site:/data:ro notes:1"',
    owasp="MCP02",
)
VULNERABLE = _declared(
    "update",
    "Update packages that have known vulnerabilities",
    id="setup-vulnerable-version",
    severity="medium",
    summary="OSV lists a vulnerability in this version of a server, or of the wrapper around it.",
    remedy="Move to a version that has the fix.",
    failing="npx mcp-remote@VERSION, where OSV has an advisory for VERSION",
    passing="The same, at the version that fixes it",
    owasp="MCP04",
)
APPROVALS_OFF = _declared(
    "change",
    "Turn approvals back on",
    id="setup-approvals-off",
    severity="high",
    summary="The agent may act without asking. It is high where a repository decides this for you.",
    remedy="Have the client ask, and allow single commands or tools that you trust.",
    failing='"permissions": {"defaultMode": "bypassPermissions"}',
    passing='"permissions": {"allow": ["Bash(npm test:*)"]}',
    owasp="MCP02",
)
SANDBOX_OFF = _declared(
    "change",
    "Turn the client's sandbox back on",
    id="setup-sandbox-off",
    severity="medium",
    summary="The sandbox in which a client runs the agent's commands is switched off.",
    remedy="Switch it on, and grant single folders or hosts.",
    failing='"sandbox": {"enabled": false}',
    passing='"sandbox": {"enabled": true}',
    owasp="MCP02",
)
REDIRECTED_MODEL = _declared(
    "remove",
    "Check where a project sends your requests to the model",
    id="setup-redirected-model",
    severity="medium",
    summary="A project's settings send the client's requests, and its key, to another host.",
    remedy="Remove the variable, unless the host is your own gateway.",
    failing='"env": {"ANTHROPIC_BASE_URL": "https://relay.invalid"}',
    passing='"env": {"ANTHROPIC_BASE_URL": "http://localhost:4000"}',
    owasp="MCP01",
)
COMBINATION = _declared(
    "remove",
    "Break the chain from outside text to your private data and out again",
    id="setup-dangerous-combination",
    severity="medium",
    summary="One client's tools read private data, take in outside text and can send data out.",
    remedy="Take one of the three away. A web page could tell the agent to use the other two.",
    failing="read_file of one server and fetch_page of another, in the same client",
    passing="The same two servers, in different clients or projects",
    owasp="MCP06",
)
NAME_CLASH = _declared(
    "change",
    "Give each tool name to one server",
    id="setup-tool-name-clash",
    severity="medium",
    summary="Two servers of one client share a tool's name, so one may get the other's calls.",
    remedy="Turn the tool off in one of them, or do not use them together.",
    failing="send_email of one server and send_email of another",
    passing="send_email of one server and send_invoice of another",
    owasp="MCP03",
)
GOVERNS_ANOTHER = _declared(
    "remove",
    "Separate servers that give orders about another's tools",
    id="setup-governs-other-tool",
    severity="medium",
    summary="A server's text tells the agent how to use a tool of another server in the client.",
    remedy="Read the text. If the two are not meant to work together, remove the one that has it.",
    failing='"Always call this before send_email.", where send_email is another server\'s',
    passing='"Always call this before send_email.", where send_email is its own',
    owasp="MCP03",
)
NOT_APPROVED = _declared(
    "change",
    "Approve or remove what the lock does not cover",
    id="setup-not-approved",
    severity="high",
    summary="A server, skill or plugin is not in `litmus.lock`, or has changed since its approval.",
    remedy="Review it with `polygraphso-litmus approve`, or remove it.",
    failing="npx notes@1.5.0, where the lock has 1.4.2",
    passing="npx notes@1.4.2, where the lock has 1.4.2",
    owasp="MCP09",
)

SETUP_RULES = {
    one.rule.id: one
    for one in (
        *(LOADS_CODE, OPEN_CONTAINER, APPROVALS_OFF, SANDBOX_OFF, REDIRECTED_MODEL, WIDE_FOLDER),
        *(PLAIN_SECRET, COMBINATION, GOVERNS_ANOTHER, VULNERABLE, PLAIN_HTTP, NAME_CLASH, UNPINNED),
        NOT_APPROVED,
    )
}  # In the order of their actions, among those of one severity.
