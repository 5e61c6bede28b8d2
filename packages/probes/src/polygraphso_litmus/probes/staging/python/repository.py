"""Building a Python project from a repository. Its tree is kept as `app`, beside the packages."""

from polygraphso_litmus.core.refs import pypi_name
from polygraphso_litmus.probes.staging.cache import Contents, Draft
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.local.project import Project
from polygraphso_litmus.probes.staging.python import environment, installed, source
from polygraphso_litmus.probes.staging.python.builds import NO_HISTORY, is_package
from polygraphso_litmus.probes.staging.python.declared import (
    declared_by_project,
    declared_by_script,
)
from polygraphso_litmus.probes.staging.python.imports import implied_requirements, imports_of
from polygraphso_litmus.probes.staging.python.install import Installer, from_index
from polygraphso_litmus.probes.staging.requirements import python_requirements
from polygraphso_litmus.probes.staging.starts import Start
from polygraphso_litmus.probes.staging.untrusted import copy_tree, file_inside, text_inside


async def build_python_project(
    context: StagingContext, draft: Draft, project: Project, what: str
) -> Contents:
    root, site = project.root, draft.files / "site"
    entry = file_inside(root, project.entry) if project.entry else None
    if project.entry and not entry:
        return Contents()
    script = declared_by_script(text_inside(root, entry) or "") if entry else None
    declared = script or declared_by_project(root, project.folder)
    folders = [project.folder, *declared.folders]
    main = entry or source.main_file(root, project.folder)
    if main and not declared.requirements and not is_package(root, project.folder):
        imports = imports_of(root, main, source.import_roots(root, folders, main))
        declared.requirements = implied_requirements(root, imports)
    installer = Installer(context, draft.scratch)
    wheels = {}
    if packages := [folder for folder in folders if not script and is_package(root, folder)]:
        work = draft.scratch / "tree"
        await copy_tree(root, work)
        wheels = {one: await installer.build(what, work, one, NO_HISTORY) for one in packages}
    extra = python_requirements(context.options.requirements)
    wanted = [*from_index(installed.overridden(declared.requirements, extra)), *extra]
    pins = from_index(installed.overridden(declared.pins, extra))
    await installer.install(draft.files, what, [*wheels.values(), *wanted], pins)
    await environment.compile_bytecode(context, draft.files)

    wheel = wheels.get(project.folder, "").rpartition("/")[2]
    package = installed.distributions(site).get(pypi_name(wheel.partition("-")[0]))
    if not package and (identity := source.project_identity(root, project.folder)):
        source.record_as_installed(site, *identity)
    starts = [] if entry else _script_starts(project, package)
    if main and not starts and not project.script:
        entry, starts = main, [source.file_start(root, main)]
    egress = list(package.entry_points(installed.EGRESS_GROUP)) if package else []
    return Contents(
        starts=starts,
        import_roots=source.import_roots(root, folders, entry),
        egress=egress or source.declared_egress(root, project.folder),
        dependencies=installed.dependencies_in(site),
    )


def _script_starts(project: Project, package: installed.Distribution | None) -> list[Start]:
    if package is None:
        return source.script_starts(project.root, project.folder, project.script)
    if project.script:
        return [start for name, start in package.scripts().items() if name == project.script]
    # Installed programs lie beside the tree that a start's path is relative to.
    return [
        Start(start.kind, f"../site/{start.what}") if start.kind in ("script", "program") else start
        for start in package.starts()
    ]
