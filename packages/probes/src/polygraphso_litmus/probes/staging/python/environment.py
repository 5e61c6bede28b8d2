"""A folder of installed packages, and the command lines that start a server with it.

boot/sitecustomize.py   puts the rest on Python's path
site/                   the packages
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.probes.staging.interface import Command
from polygraphso_litmus.probes.staging.launch import PYTHON_PACKAGES, Start
from polygraphso_litmus.probes.staging.workshop import Workshop

SCRIPTS = Path(__file__).parent / "scripts"


def add_boot(folder: Path) -> None:
    (folder / "site").mkdir(parents=True, exist_ok=True)
    (folder / "boot").mkdir()
    shutil.copyfile(SCRIPTS / "sitecustomize.py", folder / "boot" / "sitecustomize.py")


def variables(workshop: Workshop, folder: str, sites: Sequence[str] = ()) -> dict[str, str]:
    """`folder` and the further `sites` are paths as the target sees them."""
    separator = os.pathsep if workshop.backend.kind == "host" else ":"
    given = workshop.options.server_env.get("PYTHONPATH")
    return {
        "PYTHONPATH": separator.join(filter(None, (f"{folder}/boot", given))),
        "PYTHON_SITE_FOLDERS": "\n".join([f"{folder}/site", *sites]),
    }


async def compile_bytecode(workshop: Workshop, folder: Path) -> None:
    """A target cannot write its own, and would compile every import at every start."""
    workshop.say("Compiling bytecode")
    mount, there = workshop.mount(folder, PYTHON_PACKAGES, writable=True)
    # -I and -S keep staged code out of this interpreter. Hashes survive copying; times do not.
    argv = ["python3", "-I", "-S", "-W", "ignore", "-m", "compileall", "-qq", "-f", "-j", "0"]
    argv += ["--invalidation-mode", "unchecked-hash", "-x", r"[/\\]tests[/\\]", "-e", there, there]
    # The exit code is ignored: packages ship templates and files for other Python versions.
    await workshop.run("Compiling bytecode", argv, [mount])


def python_command(start: Start, root: str, env: dict[str, str]) -> Command:
    """`root` is the folder that the path of a script or program is relative to."""
    if start.kind == "module":
        return Command(["python3", "-m", start.what], f"python3 -m {start.what}", env)
    if start.kind == "program":
        return Command([f"{root}/{start.what}"], start.what, env)
    if start.kind == "script":
        return Command(["python3", f"{root}/{start.what}"], f"python3 {start.what}", env)
    module, _, name = start.what.rpartition(":")
    # Unlike a script, -c would import from the working directory.
    program = f"import sys; sys.path.remove(''); sys.argv[0] = {module.partition('.')[0]!r}; "
    if start.kind == "function":
        program += f"from {module} import {name.partition('.')[0]}; sys.exit({name}())"
    else:
        program += f"import importlib; importlib.import_module({module!r}).{name}.run()"
    return Command(["python3", "-c", program], f"python3 {start.what}", env)
