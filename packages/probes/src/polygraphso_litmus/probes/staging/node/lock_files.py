"""Lock files that were written behind somebody else's registry."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from polygraphso_litmus.probes.staging.fields import table
from polygraphso_litmus.probes.staging.registry_proxy import origin_of
from polygraphso_litmus.probes.staging.untrusted import json_inside, replace_file, text_inside

# Registries keep a package at NAME/-/NAME-VERSION.tgz. Any other URL is a dependency on that URL.
_REGISTRY_FILE = r"https?://[^\s,}]{1,500}/-/[^\s,}]{1,500}"
_PNPM_ADDRESS = re.compile(rf", tarball: ({_REGISTRY_FILE})(?=}})")


def drop_foreign_addresses(folder: Path, origins: Collection[str]) -> None:
    """Without its address, the locked version comes from the user's registry, checksum and all."""
    for name in ("npm-shrinkwrap.json", "package-lock.json"):
        if lock := json_inside(folder, name):
            pending = [lock]
            while pending:
                entry = pending.pop()
                url = str(entry.get("resolved"))
                if re.fullmatch(_REGISTRY_FILE, url) and origin_of(url) not in origins:
                    del entry["resolved"]
                for key in ("packages", "dependencies"):  # The latter is of version 1, and nests.
                    pending += map(table, table(entry, key).values())
            replace_file(folder / name, json.dumps(lock))
    if text := text_inside(folder, "pnpm-lock.yaml"):
        kept = _PNPM_ADDRESS.sub(lambda it: it[0] if origin_of(it[1]) in origins else "", text)
        replace_file(folder / "pnpm-lock.yaml", kept)
