"""The `polygraphso-litmus` program."""

import sys
from collections.abc import Sequence
from importlib import import_module

from polygraphso_litmus.cli.process_title import hide_secret_flags
from polygraphso_litmus.cli.terminal import print_error
from polygraphso_litmus.core.program import run_program
from polygraphso_litmus.core.version import VERSION

PROGRAM = "polygraphso-litmus"
ABOUT = (
    "Tell whether an MCP server is safe to give an agent.\n\n"
    "Exit codes: 0 for A, B or C; 1 for D, F, a failed scan or a tripped gate; "
    "2 for wrong usage; 3 when the target could not be graded."
)
COMMANDS = {
    "Grade": ("audit", "litmus", "scan", "ci", "batch", "discover"),
    "Enforce": ("approve", "protect", "guard", "guard-log"),
    "Evidence": ("report", "verify", "replay", "diff", "rules", "schema"),
    "Published grades": ("check", "list", "request", "attestation", "gate"),
    "This machine": ("doctor", "cache"),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    return run_program(lambda: _run(arguments), print_error)


def _run(arguments: list[str]) -> int:
    if arguments in (["-v"], ["--version"]):
        print(VERSION)
        return 0
    hide_secret_flags()
    if not arguments or arguments[0] == "help":
        arguments = [*arguments[1:2], "--help"]

    from polygraphso_litmus.cli.program import new_app, run_app, with_flag_groups

    app = new_app()
    app.callback(help=ABOUT)(lambda: None)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    # Building a command costs time, so only the chosen one is built.
    for name in arguments[:1] if arguments[0] in panels else panels:
        module = import_module(f"polygraphso_litmus.cli.commands.{name.replace('-', '_')}")
        app.command(name, rich_help_panel=panels[name])(with_flag_groups(module.command))
    return run_app(app, PROGRAM, arguments)
