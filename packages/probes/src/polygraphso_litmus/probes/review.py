"""A grade or a scan together with its advisories, which cannot change it."""

import asyncio

from msgspec import Struct

from polygraphso_litmus.core.blocking import run_blocking
from polygraphso_litmus.core.options import OnProgress, RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.audit import audit_dependencies
from polygraphso_litmus.probes.advisories.judge import judge_surface
from polygraphso_litmus.probes.advisories.types import (
    Advisories,
    DependencyAudit,
    Judge,
    JudgeReport,
)
from polygraphso_litmus.probes.evidence.catalog import CatalogSource, load_catalog
from polygraphso_litmus.probes.harness import Graded, grade_server
from polygraphso_litmus.probes.staging.interface import Staged


class Review(Struct, frozen=True):
    graded: Graded
    advisories: Advisories


async def review_server(
    target: str,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress = ignore_progress,
    *,
    audit: bool,
    judge: Judge | None,
) -> Review:
    """Grade a server. Only the grading raises; an advisory that fails says so in its own report."""
    audit = audit and settings.deps_audit
    lookup: asyncio.Task[DependencyAudit] | None = None

    def start_lookup(staged: Staged) -> None:
        nonlocal lookup
        if audit:
            lookup = asyncio.create_task(audit_dependencies(staged.dependencies, settings))

    try:
        graded = await grade_server(target, options, settings, progress, start_lookup)
        opinion = None
        if judge:
            opinion = await judge_surface(graded.transcript.surface, judge, graded.bundle, progress)
        # A remote target is never staged, and its audit says that it was skipped.
        found = await (lookup or audit_dependencies((), settings)) if audit else None
        return Review(graded, Advisories(found, opinion))
    finally:
        if lookup:
            lookup.cancel()
            await asyncio.wait([lookup])


def judge_catalog(
    source: CatalogSource, judge: Judge, *, progress: OnProgress | None = None
) -> JudgeReport:
    """A judge's advisory opinion of a catalog or bundle, given as a path or as decoded JSON.

    Raises UsageError if it is no catalog. A judge's failures are in the report's `errors`.
    """
    surface = load_catalog(source)
    return run_blocking(judge_surface(surface, judge, progress=progress or ignore_progress))
