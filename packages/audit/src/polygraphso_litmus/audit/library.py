"""Discovery, batches, differences and reports for programs.

Without `settings`, each call reads the environment.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from polygraphso_litmus.agent.bundles import is_of_a_skill, server_bundle
from polygraphso_litmus.audit.discovery import search
from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.fleet.run import BatchListener, BatchOutcome, grade_lines
from polygraphso_litmus.audit.fleet.targets import parse_targets, read_targets
from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.reports.saved import open_saved, open_subject, source_name
from polygraphso_litmus.audit.reports.saved_audits import report_of_audits
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.blocking import blocking_twin
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.skill_bundle import parse_skill_bundle
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data
from polygraphso_litmus.probes.evidence.catalog import CatalogScan
from polygraphso_litmus.probes.evidence.diff import Change, differences, skill_differences
from polygraphso_litmus.probes.staging.config_file import with_config


def discover(
    project: str | os.PathLike[str] = ".", *, user: bool = False, settings: Settings | None = None
) -> list[Found]:
    """The servers and skills that a project sets up, and with `user` those of the user's clients.

    Nothing is run. A config that cannot be read is listed with its `problem`, not raised.
    """
    return search.discover(Path(project), (settings or Settings.from_env()).environ, user=user)


async def run_batch_async(
    targets: str | os.PathLike[str] | Iterable[str],
    out: str | os.PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    regrade: bool = False,
    config: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    timeout: float = DEFAULT_OPTIONS.timeout,
    start_timeout: float = DEFAULT_OPTIONS.start_timeout,
    install_timeout: float = DEFAULT_OPTIONS.install_timeout,
    on_outcome: Callable[[BatchOutcome], None] | None = None,
    settings: Settings | None = None,
) -> list[BatchOutcome]:
    """Grade the servers in a targets file, or in a list of its lines, into the index folder `out`.

    `targets` may also be a registry's listing, as a file or a URL.
    A target that cannot be graded has an `error` in its outcome. Calling again resumes.
    """
    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    options = with_config(options, config)
    options.validate()
    settings = settings or Settings.from_env()
    if isinstance(targets, str | os.PathLike):
        lines = await read_targets(os.fspath(targets), options, settings)
    else:
        lines = parse_targets(targets, options)

    class Listener(BatchListener):
        def finished(self, outcome: BatchOutcome) -> None:
            if on_outcome:
                on_outcome(outcome)

    return await grade_lines(
        lines, Path(out), settings, Listener(), jobs=jobs, scheduler=scheduler, regrade=regrade
    )


run_batch = blocking_twin(run_batch_async)


def diff_bundles(before: BundleSource, after: BundleSource) -> list[Change]:
    """How two servers' or two skills' bundles differ. Each is a value, JSON data or a path."""
    old, new = ((bundle_data(one), source_name(one)) for one in (before, after))
    if is_of_a_skill(old[0]) and is_of_a_skill(new[0]):
        return skill_differences(parse_skill_bundle(*old), parse_skill_bundle(*new))
    return differences(server_bundle(*old), server_bundle(*new))


def html_report(*results: BundleSource, project: str | os.PathLike[str] = ".") -> str:
    """One self-contained page for bundles and scans, given as values, files or index folders.

    It takes audits instead, as values or saved folders, and merges several into a team's page.
    Paths in it are relative to the repository that holds `project`.
    """
    return _report(results, Path(project)).page()


def sarif_report(*results: BundleSource, project: str | os.PathLike[str] = ".") -> str:
    """The findings as SARIF 2.1.0. It takes what `html_report` takes."""
    return _report(results, Path(project)).sarif()


def _report(results: Sequence[BundleSource], project: Path) -> Report:
    return report_of_audits(results, project) or Report(list(_subjects(results)), project)


def _subjects(results: Iterable[BundleSource]) -> Iterator[Subject]:
    for result in results:
        if isinstance(result, CatalogScan):
            yield Subject.of_scan(result)
        elif isinstance(result, str | os.PathLike):
            yield from open_saved(Path(result), []).values()
        elif isinstance(result, Record | Mapping):
            yield open_subject(result)
        else:
            raise UsageError(
                f"A {type(result).__name__} is not a bundle, a scan or a path.",
                "Give each one as an argument of its own.",
            )
