"""Installing a repository's dependencies with pnpm, which reads lock files that npm cannot."""

import json
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.staging.cache import Draft, Stage
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.fields import string_table, strings, table
from polygraphso_litmus.probes.staging.node import npm
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    remove,
    replace_file,
    text_inside,
    walk,
)

WORKSPACE_FILE = "pnpm-workspace.yaml"
_VERSION = "10"  # The last that runs on Node 20.
_SHORTEST_TOKEN = 12  # A shorter one may turn up by chance.
_FLAGS = (
    "--config.ignore-scripts=true",
    "--config.ignore-pnpmfile=true",
    "--config.manage-package-manager-versions=false",
    "--config.package-manager-strict=false",
    "--config.link-workspace-packages=true",  # Never a stranger's package of the same name.
    "--config.node-linker=hoisted",
    "--config.package-import-method=copy",
    "--config.store-dir=~/.pnpm-store",
    "--reporter=append-only",
)


def workspace_settings(root: Path, folder: str) -> JsonObject:
    """Only the settings that say what to install. Others can load code or pick a registry."""
    text = text_inside(root, f"{folder}/{WORKSPACE_FILE}")
    if not text:
        return {}
    import yaml

    try:
        data = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise StagingError(
            f"{WORKSPACE_FILE} is not valid.", "Tell its author.", str(error)
        ) from None
    catalogs = table(data, "catalogs")
    return {
        "packages": strings(table(data).get("packages")),
        "catalogs": {name: string_table(catalogs, name) for name in list(catalogs)[:100]},
        **{key: string_table(data, key) for key in ("catalog", "overrides", "patchedDependencies")},
    }


async def pnpm_stage(context: StagingContext) -> Stage:
    return await npm.tool_stage(context, "pnpm", _VERSION)


async def install(
    context: StagingContext, draft: Draft, what: str, folder: str, members: Sequence[str]
) -> None:
    """`members` are the workspace's packages, relative to `folder`."""
    here = draft.files / folder
    settings = workspace_settings(draft.files, folder) | {"packages": [".", *members]}
    replace_file(here / WORKSPACE_FILE, json.dumps({k: v for k, v in settings.items() if v}))
    tool = await pnpm_stage(context)
    pnpm = ["node", f"{npm.TOOL}/node_modules/pnpm/bin/pnpm.cjs", *_FLAGS]
    if not file_inside(here, "pnpm-lock.yaml") and file_inside(here, "yarn.lock"):
        # If the lock cannot be converted, the ranges in package.json still hold.
        await npm.fetch(context, draft, what, [*pnpm, "import"], folder, tool)
    argv = [*pnpm, "install", "--no-frozen-lockfile", "--prod=false"]
    result = await npm.fetch(context, draft, what, argv, folder, tool)
    if result.exit_code:
        raise npm.explain(result, what)
    # These list download addresses, which may hold the user's credentials.
    for path in ("node_modules/.modules.yaml", "node_modules/.pnpm/lock.yaml", "pnpm-lock.yaml"):
        if file := file_inside(here, path):
            remove(here / file)
    _require_no_credentials(draft.files, context.npm_config.secrets, what)


def _require_no_credentials(files: Path, secrets: Sequence[str], what: str) -> None:
    """pnpm copies any folder that a `file:` dependency names, even the one with your .npmrc."""
    tokens = [secret.encode() for secret in secrets if len(secret) >= _SHORTEST_TOKEN]
    for entry in walk(files) if tokens else ():
        if entry.is_file(follow_symlinks=False) and entry.stat().st_size < 2**20:
            data = Path(entry.path).read_bytes()
            if any(token in data for token in tokens):
                raise StagingError(
                    f"Installing {what} copied your registry credentials, so it was discarded.",
                    "Treat this repository as hostile.",
                )
