"""The `polygraphso-litmus-skill` program."""

import sys
from collections.abc import Sequence

from polygraphso_litmus.cli.terminal import print_error
from polygraphso_litmus.core.program import run_program
from polygraphso_litmus.core.version import VERSION

PROGRAM = "polygraphso-litmus-skill"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    return run_program(lambda: _run(arguments), print_error)


def _run(arguments: list[str]) -> int:
    if arguments in (["-v"], ["--version"]):
        print(VERSION)
        return 0

    from polygraphso_litmus.cli.program import new_app, run_app
    from polygraphso_litmus.cli.skill_command import command

    app = new_app()
    app.command()(command)
    return run_app(app, PROGRAM, ["--help"] if arguments == ["help"] else arguments)
