"""Which findings the user has accepted for a guarded server."""

import os
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from polygraphso_litmus.agent.approval import Grants, IsWaived
from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.engine.waivers import WAIVERS_FILE, read_waivers


def waivers_file(given: Path | None, project: Path) -> Path | None:
    return given or (project / WAIVERS_FILE if os.path.isfile(project / WAIVERS_FILE) else None)


def waiving(grants: Grants, file: Path | None, targets: Collection[str]) -> IsWaived:
    """By `--waive`, or by a waiver in the file that names the server in one of these ways."""
    aliases = {*targets, *map(unpinned, targets)}
    waivers = [it for it in read_waivers(file) if it.names(aliases)] if file else []
    return lambda finding: (
        grants.waives(finding)
        or any(
            it.covers(finding) and not it.has_expired(datetime.now(UTC).date()) for it in waivers
        )
    )
