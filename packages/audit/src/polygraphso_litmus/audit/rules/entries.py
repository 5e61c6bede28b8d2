"""Rules for a server's entry as it is written."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.discovery.containers import mounted_source
from polygraphso_litmus.audit.discovery.found import Found, Mention, WrittenEntry
from polygraphso_litmus.audit.discovery.values import changes_registry
from polygraphso_litmus.audit.rules import declared
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import host_of
from polygraphso_litmus.probes.knowledge.paths import Holds, place_of, plain_path

_TOO_WIDE = re.compile(
    r"(?:~|~/\.\.|~/\.config|/etc|/home|/Users|(?:[A-Za-z]:|/mnt/[a-z])(?:/Users)?|)/?\*{0,2}"
)
_ENGINE_SOCKET = re.compile(
    r"(?:docker|podman|containerd|crio)\.sock$|docker_engine$|^(?:/var)?/run$"
)
_OPENS_THE_HOST = re.compile(
    r"--privileged (?!false).*|--pid host|--cap-add (?:cap_)?(?:all|sys_admin|sys_module)",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(r"(?:^|[\s=:\"'])(?:[.~/$]|[A-Za-z]:|data:|file:|https?:)|\.so\b")
_EXACT = re.compile(
    r"npm/.+@v?\d+\.\d+\.\d+(?:[-+].+)?|pypi/.+@.+|github/.+@[0-9a-f]{7,40}"
    r"|oci/.+(?:@sha256:.+|:(?!latest$)[^/]+)"
)
# How each client reads a variable. One that is not listed has no way that we know of.
_FROM_ENVIRONMENT = {
    **dict.fromkeys(("Claude Code", "Gemini CLI", "Copilot CLI", "Kiro", "plugin"), "${NAME}"),
    **dict.fromkeys(("Cursor", "VS Code", "Windsurf", "Cline", "Roo Code"), "${env:NAME}"),
    "opencode": "{env:NAME}",
}


def entry_findings(found: Found, file: str, version: str | None) -> Iterator[SetupFinding]:
    """`version` is the one that was graded, if the entry is a package that was run."""
    written, who = found.written or WrittenEntry(), f"`{found.name}`"
    for path in filter(_is_too_wide, written.paths):
        fix = f"Replace {path.text} with the folders that it needs, such as one project."
        yield declared.WIDE_FOLDER.finding(f"{who} is given {path.text}", fix, file, path.line)
    for secret in written.secrets:
        problem = f"{who} has a secret written out, in {secret.text}"
        fix = secret_fix(secret.text, found.client)
        yield declared.PLAIN_SECRET.finding(problem, fix, file, secret.line, place=secret.text)
    for variable in written.code_variables:
        yield code_variable(variable, who, file)
    for option in filter(_opens_the_host, written.container_options):
        shown = f"{option.text} {option.meaning}".strip()
        problem, fix = f"{who} is started with {shown}", f"Delete {shown}."
        yield declared.OPEN_CONTAINER.finding(problem, fix, file, option.line)
    for url in written.urls:
        host = host_of(url.text)
        if url.text.lower().startswith("http://") and host and not is_loopback(host):
            problem, fix = f"{who} is reached at {url.text}", "Change http:// to https://."
            yield declared.PLAIN_HTTP.finding(problem, fix, file, url.line, host=host)
    for package in written.packages:
        if not _EXACT.fullmatch(package.meaning):
            is_graded = found.server and found.server.target == package.meaning
            fix = f"Change it to {with_version(package, version if is_graded else None)}."
            problem = f"{who} has no fixed version of {package.text}"
            yield declared.UNPINNED.finding(problem, fix, file, package.line)
    if key := written.trusted_by:
        problem, fix = f"Every tool of {who} runs unasked", f"Delete `{key.text}`."
        yield declared.APPROVALS_OFF.finding(problem, fix, file, key.line, "medium")


def code_variable(variable: Mention, who: str, file: str) -> SetupFinding:
    """Another registry, PATH or an installed package has everyday uses. A loose file has few."""
    is_everyday = variable.text == "PATH" or changes_registry(variable.text)
    is_loose = not is_everyday and _NAMES_A_FILE.search(variable.meaning)
    severity: Severity = "high" if is_loose else "medium"
    problem, fix = f"{who} sets {variable.text}={variable.meaning}", f"Delete {variable.text}."
    return declared.LOADS_CODE.finding(problem, fix, file, variable.line, severity)


def secret_fix(name: str, client: str | None) -> str:
    is_variable = re.fullmatch(r"[A-Z][A-Z0-9_]+", name)
    variable = name if is_variable else "THE_TOKEN"
    if spelling := _FROM_ENVIRONMENT.get(client or ""):
        return f"Write {spelling.replace('NAME', variable)} in its place, and export {variable}."
    if client == "Codex" and is_variable:
        return f'Delete it, add env_vars = ["{name}"], and export {name}.'
    return "Delete it, and start the server through a secret manager, such as `op run`."


def with_version(package: Mention, version: str | None) -> str:
    """The package as its launcher names one version of it."""
    registry, _, name = unpinned(package.meaning).partition("/")
    if registry == "oci":
        digest = version if version and version.startswith("sha256:") else "sha256:DIGEST"
        return f"{name.removesuffix(':latest')}@{digest}"
    if registry == "github":
        return f"{name} at the commit {version or 'that you have checked'}"
    return f"{name}{'==' if registry == 'pypi' else '@'}{version or 'VERSION'}"


def _is_too_wide(path: Mention) -> bool:
    plain = plain_path(path.meaning)
    place = place_of(PurePosixPath(plain).name)
    is_key_folder = place and place.holds is Holds.KEYS and plain.startswith("~/.")
    return bool(_TOO_WIDE.fullmatch(plain) or (is_key_folder and plain.count("/") == 1))


def _opens_the_host(option: Mention) -> bool:
    source = mounted_source(option.text, option.meaning) or ""
    return bool(
        _ENGINE_SOCKET.search(source)
        or _OPENS_THE_HOST.fullmatch(f"{option.text} {option.meaning}")
    )
