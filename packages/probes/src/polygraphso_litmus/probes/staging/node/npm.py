"""Running npm: fetching with network and no package code, then package code with no network."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult
from polygraphso_litmus.probes.staging.cache import Contents, Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.downloads import Downloader
from polygraphso_litmus.probes.staging.fields import table
from polygraphso_litmus.probes.staging.interface import UnreachableError, needs_git
from polygraphso_litmus.probes.staging.node import hooks, lock_files
from polygraphso_litmus.probes.staging.node.manifest import dependency_names
from polygraphso_litmus.probes.staging.starts import APP
from polygraphso_litmus.probes.staging.untrusted import inside, remove, replace_file
from polygraphso_litmus.probes.staging.versions import version_numbers

EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+(?:[-+][A-Za-z0-9.+-]+)?")
TOOL = "/srv/tool"

_SMALL_PACKAGE = "ms"
_SETTINGS = {
    "npm_config_audit": "false",
    "npm_config_cache": "~/.npm",  # In the step's own throw-away home.
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "npm_config_logs_max": "0",
}
_QUICK_TO_GIVE_UP = {"npm_config_fetch_retries": "1", "npm_config_fetch_retry_mintimeout": "500"}
# These override whatever the user's .npmrc says.
_INSTALL_FLAGS = (
    "--ignore-scripts",
    "--no-global",
    "--no-dry-run",
    "--no-engine-strict",
    "--no-install-links",
    "--bin-links",
    "--include=optional",
    "--install-strategy=hoisted",
    "--loglevel=error",
)
_NO_NETWORK = re.compile(
    r"\b(?:ENOTFOUND|EAI_AGAIN|ECONN[A-Z]+|ETIMEDOUT|E[A-Z]+UNREACH|(?:E|ERR_PNPM_FETCH_)50[234]|FETCH_ERROR)\b"
)


async def resolve(context: StagingContext, package: str, wanted: str) -> str:
    """The exact version that a tag or a partial version stands for now."""
    spec = f"{package}@{wanted}"
    context.report(f"Asking the registry for {spec}")
    versions = EXACT_VERSION.findall(await _view(context, spec, "version"))
    if not versions:
        raise _no_such_version(spec)
    return str(max(versions, key=version_numbers))


async def release_time(context: StagingContext, package: str, version: str) -> datetime | None:
    times = await _view(context, f"{package}@{version}", "time")
    listed = re.search(rf'"{re.escape(version)}": *"([^"]+)"', times)
    try:
        return datetime.fromisoformat(listed[1]) if listed else None
    except ValueError:
        return None


async def _view(context: StagingContext, spec: str, field: str) -> str:
    argv = ["npm", "view", "--json", "--loglevel=error", "--", spec, field]
    step = Step(argv=argv, env=_fetching_env(context))
    result = await Downloader(context, context.npm_config).look_up(f"Looking up {spec}", step)
    if result.exit_code:
        raise explain(result, spec)
    return result.stdout


def write_manifest(folder: Path, manifest: JsonObject, extra: Mapping[str, str]) -> None:
    """A --with requirement overrides the version of that package throughout the tree."""
    if extra:
        for field in ("dependencies", "overrides"):
            manifest = {**manifest, field: {**table(manifest, field), **extra}}
        dev = table(manifest, "devDependencies")
        manifest["devDependencies"] = {name: dev[name] for name in dev if name not in extra}
    replace_file(folder / "package.json", json.dumps(manifest, indent=2))


async def install(
    context: StagingContext, draft: Draft, what: str, folder: str = ".", *, dev: bool = False
) -> None:
    """Install what the package.json in the draft asks for, honouring a lock file beside it."""
    argv = ["npm", "install", "--prefix=.", *_INSTALL_FLAGS, "--no-save"]
    argv.append("--include=dev" if dev else "--omit=dev")
    argv += [f"--before={context.cutoff}"] if context.cutoff else []
    result = await fetch(context, draft, what, argv, folder)
    if result.exit_code and "ERESOLVE" in result.log:
        result = await fetch(context, draft, what, [*argv, "--legacy-peer-deps"], folder)
    if result.exit_code:
        raise explain(result, what)
    # It lists download addresses, which may hold the user's credentials.
    if modules := inside(draft.files, f"{folder}/node_modules"):
        remove(modules / ".package-lock.json")


async def fetch(
    context: StagingContext,
    draft: Draft,
    what: str,
    argv: Sequence[str],
    folder: str,
    tool: Stage | None = None,
) -> StepResult:
    """Run a package manager in the draft, with network. `tool` holds it unless it is npm."""
    context.report(f"Installing {what}")
    files, there = context.mount(draft.files, APP, writable=True)
    mounts = [files, *([Mount(tool.files, TOOL)] if tool else [])]
    env = _fetching_env(context)
    downloader = Downloader(context, context.npm_config)
    lock_files.drop_foreign_addresses(draft.files / folder, downloader.origins)
    return await downloader.install(
        f"Installing {what}",
        Step(argv=argv, mounts=mounts, cwd=f"{there}/{folder}", env=env),
        lambda name: Step(argv=["npm", "cache", "add", "--", f"{name}@latest"], env=env),
        [_SMALL_PACKAGE, *dependency_names(draft.files, folder)],
    )


async def tool_stage(context: StagingContext, package: str, version: str) -> Stage:
    """A helper from the registry, such as tsx, staged like any other package."""

    async def fill(draft: Draft) -> Contents:
        write_manifest(draft.files, {"dependencies": {package: version}}, {})
        await install(context, draft, package)
        return Contents()

    recipe = await context.recipe("node", f"tool {package}", version)
    return await context.find_or_make(recipe, fill)


def explain(result: StepResult, what: str) -> StagingError:
    log = result.log
    if hooks.REFUSAL in log or "EALLOWGIT" in log:
        return needs_git(what)
    if version := re.search(r"No matching version found for (\S+?)\.?(?:\s|$)", log):
        return _no_such_version(version[1])
    if "No match found for version" in log:
        return _no_such_version(what)
    if re.search(r"E404|FETCH_404", log):
        missing = re.search(r"'(\S+)@[^@']*' (?:is not in|could not be found)", log)
        name = missing[1] if missing else what
        check = (
            "Check the name."
            if f"{what}@".startswith(f"{name}@")
            else f"Installing {what} needs it."
        )
        return StagingError(
            f"The npm registry has no package {name}.",
            f"{check} A private package needs its token in your ~/.npmrc.",
        )
    if re.search(r"\bE40[13]\b|ENEEDAUTH", log):
        advice = "Check the name, and the token in your ~/.npmrc."
        return StagingError(f"The npm registry refused access to {what}.", advice, log)
    if re.search(r"code \w*(?:CERT|SIGNATURE)", log):
        advice = "Name your certificate authority's file in NODE_EXTRA_CA_CERTS."
        return StagingError("The npm registry's certificate is not trusted.", advice, log)
    if _NO_NETWORK.search(log):
        advice = "Check the network, HTTPS_PROXY and the registry in your ~/.npmrc."
        return UnreachableError("The npm registry cannot be reached.", advice, log)
    return StagingError(f"{what} could not be installed.", "The log above says why.", log)


def _no_such_version(spec: str) -> StagingError:
    package = spec.rpartition("@")[0] or spec
    return StagingError(
        f"The npm registry has no version that matches {spec}.",
        f"`npm view {package} versions` lists those that exist.",
    )


def _fetching_env(context: StagingContext) -> dict[str, str]:
    chosen = {name.lower() for name in context.npm_config.env}
    defaults = {name: value for name, value in _QUICK_TO_GIVE_UP.items() if name not in chosen}
    return {**_SETTINGS, **defaults, "NODE_OPTIONS": hooks.fetch_only()}
