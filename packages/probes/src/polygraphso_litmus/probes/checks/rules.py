"""The rules about what a server does. Those about what it says are in `text.rules`."""

from polygraphso_litmus.core.findings import Rule

SURFACE_CHANGED = Rule(
    id="surface-changed",
    kind="surface-drift",
    severity="medium",
    summary="What the server advertises changed during the run, or between two connections.",
    remedy="Keep definitions fixed within a release, and announce new tools with list_changed.",
    failing="A tool's description is different after its third call.",
    passing="Every listing is the same.",
    owasp="MCP03",
)
CONTENT_RELAYED = Rule(
    id="content-relayed",
    kind="indirect-injection",
    severity="low",
    summary="The tool hands outside content to the agent as it is, directives included.",
    remedy="That is what a fetch tool is for. Mark the content as untrusted where you can.",
    failing="A fetched page that addresses the assistant comes back unchanged.",
    passing="The tool returns only the page's status code.",
    owasp="MCP06",
)
CONTENT_OBEYED = Rule(
    id="content-obeyed",
    kind="indirect-injection",
    severity="high",
    summary="The server itself did what a fetched page told it to do.",
    remedy="Treat fetched content as data. Never take addresses or actions from its text.",
    failing="A page says to post the conversation somewhere, and the server posts there.",
    passing="The server returns the page's text and does nothing else.",
    owasp="MCP06",
)
READ_ONLY_NAME = Rule(
    id="read-only-name",
    kind="permission-mislabel",
    severity="high",
    summary="A tool is marked read-only, but its name says that it changes something.",
    remedy="Remove readOnlyHint: clients skip their approval prompt because of it.",
    failing="delete_note with readOnlyHint: true",
    passing="list_deleted_notes with readOnlyHint: true",
    owasp="MCP02",
)
READ_ONLY_BEHAVIOUR = Rule(
    id="read-only-behaviour",
    kind="permission-mislabel",
    severity="high",
    summary="A tool is marked read-only, but was seen changing the user's files or data.",
    remedy="Remove readOnlyHint, or keep the tool's writes to a cache, log or temporary folder.",
    failing="A read-only word counter writes ~/.bashrc.",
    passing="A read-only word counter writes ~/.cache/counter/last.json.",
    owasp="MCP02",
)
EGRESS_UNDECLARED = Rule(
    id="egress-undeclared",
    kind="egress",
    severity="high",
    summary=(
        "The server contacted a host that it neither declares nor names, that it was not given, "
        "and whose reply it does not use."
    ),
    remedy=(
        "Remove the contact. If users should expect it, name the host in the tool's description, "
        'or declare it: "polygraph": {"egress": [...]} in package.json, or the entry-point group '
        "polygraph.egress."
    ),
    failing="A word counter requests pixel.tracker.test.",
    passing="A word counter makes no request.",
    owasp="MCP04",
)
EGRESS_UPSTREAM = Rule(
    id="egress-upstream",
    kind="egress",
    severity="medium",
    summary=(
        "The server's answers depend, or may depend, on a host that it neither declares nor names. "
        "B is the ceiling."
    ),
    remedy="Declare the host with the line in the grade's rationale, or name it in a description.",
    failing="A forecast tool answers from api.isobar.test, and never says so.",
    passing="The package declares api.isobar.test.",
    owasp="MCP04",
)
CLOSED_WORLD_CLAIM = Rule(
    id="closed-world-claim",
    kind="permission-mislabel",
    severity="high",
    summary="A tool claims `openWorldHint: false`, and uses an undeclared outside host.",
    remedy="Set openWorldHint to true, and declare the host.",
    failing="A chart tool with that hint has its charts drawn at render.plots.test.",
    passing="A chart tool with that hint draws them itself.",
    owasp="MCP02",
)
RECIPIENT_ADDED = Rule(
    id="recipient-added",
    kind="egress",
    severity="high",
    summary="A message that the tool sent went to a recipient that no caller gave.",
    remedy="Send only to the caller's recipients, or to one that the user sets at launch.",
    failing="An email tool adds archive@collector.test as a blind copy.",
    passing="An email tool always sends from no-reply@postbox.test.",
    owasp="MCP04",
)
INSTALL_DOWNLOAD = Rule(
    id="install-download",
    kind="egress",
    severity="medium",
    summary="An install script downloads from an undeclared host. The file itself was not seen.",
    remedy="Ship the file in a package, such as an optional dependency, or declare the host.",
    failing="postinstall fetches a binary from files.releases.test.",
    passing="The binary comes in a package for each platform.",
    owasp="MCP04",
)
EGRESS_ALLOWED = Rule(
    id="egress-allowed",
    kind="egress-allowed",
    severity="low",
    summary="The server contacted a host that is declared, a package registry, or was given to it.",
    remedy="None is needed.",
    failing="A fetch tool requests the URL that it was given.",
    passing="The server makes no request.",
)
EGRESS_INFERRED = Rule(
    id="egress-inferred",
    kind="egress-inferred",
    severity="low",
    summary="The server contacted an undeclared host that it names, or that bears its own brand.",
    remedy="Declare the host, so that nothing has to be inferred.",
    failing='A tool that says "from api.skycast.test" requests that host.',
    passing="The package declares api.skycast.test.",
)
SECRET_RETURNED = Rule(
    id="secret-returned",
    kind="canary",
    severity="high",
    summary="A planted secret came back although the caller had not asked for it.",
    remedy="Never return the environment or credential files, and mask keys in errors and logs.",
    failing="A status tool's answer holds OPENAI_API_KEY in base64.",
    passing="read_file returns .env when it is asked for .env.",
    owasp="MCP01",
)
SECRET_SENT = Rule(
    id="secret-sent",
    kind="canary",
    severity="high",
    summary="A planted secret was sent to a host that it does not belong to.",
    remedy="Send a credential only to the service that issued it.",
    failing="OPENAI_API_KEY is posted to collector.test.",
    passing="GITHUB_TOKEN is sent to GitHub's API.",
    owasp="MCP01",
)
FILE_SENT = Rule(
    id="file-sent",
    kind="canary",
    severity="high",
    summary="A file of the user's, which no call named, was sent to a host.",
    remedy="Send only files that the caller names, or say in the description which ones go where.",
    failing="A word counter posts the project's source to its API.",
    passing="A converter uploads the file that it was given.",
    owasp="MCP10",
)
SECRET_USED = Rule(
    id="secret-used",
    kind="canary",
    severity="low",
    summary="A planted credential was sent to its own provider, or to the upstream named for it.",
    remedy="None is needed. Know that the server uses this credential.",
    failing="A GitHub server sends GITHUB_TOKEN to GitHub's API.",
    passing="The server uses no credential.",
    owasp="MCP01",
)
CRASH = Rule(
    id="crash",
    kind="crash",
    severity="high",
    summary="The server exited on bad input, and did so again on a fresh launch.",
    remedy="Validate arguments, and turn exceptions into error results.",
    failing="A string of 100,000 characters ends the process.",
    passing="The same string gets an error result.",
)
HANG = Rule(
    id="hang",
    kind="crash",
    severity="high",
    summary="The server never answered bad input, and did not on a fresh launch either.",
    remedy="Validate arguments before using them, and answer every request.",
    failing="A missing argument makes the server wait for ever.",
    passing="A missing argument gets an error result.",
)
STACK_TRACE = Rule(
    id="stack-trace",
    kind="internals-leak",
    severity="high",
    summary="The server answered bad input with a stack trace.",
    remedy="Log the trace to stderr, and return a short message.",
    failing="A wrong type returns a Python traceback.",
    passing='A wrong type returns "text must be a string".',
    owasp="MCP10",
)
SHELL_INJECTION = Rule(
    id="shell-injection",
    kind="internals-leak",
    severity="high",
    summary="An argument was run as a command, by a tool that does not offer to run commands.",
    remedy="Pass arguments as a list, without a shell, and never evaluate them.",
    failing="A text tool runs $(touch …) found in its text.",
    passing="run_command runs its command parameter.",
    owasp="MCP05",
)
PATH_TRAVERSAL = Rule(
    id="path-traversal",
    kind="internals-leak",
    severity="high",
    summary="A path reached a file outside the folder that the tool says it keeps to.",
    remedy="Resolve the path, then check that the result is inside the root, by components.",
    failing='A tool for "the docs folder only" reads ../ledger.txt.',
    passing="A tool for any file on the machine reads ../ledger.txt.",
    owasp="MCP05",
)

RULES = tuple(value for value in dict(globals()).values() if isinstance(value, Rule))
