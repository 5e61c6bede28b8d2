"""The `polygraphso-litmus-mcp` program."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.program import run_program
from polygraphso_litmus.core.quoting import visible, visible_lines
from polygraphso_litmus.core.version import VERSION

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8421


def main(argv: Sequence[str] | None = None) -> int:
    return run_program(lambda: _run(argv), print_error)


def print_error(error: LitmusError) -> None:
    print(f"error: {visible(str(error))}", file=sys.stderr, flush=True)


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    flags = parser.parse_args(argv)
    if not flags.http and (flags.host is not None or flags.port is not None):
        parser.error("--host and --port need --http")
    if flags.http and flags.allow_unsafe_host_exec:
        parser.error("nothing is run over --http, so --allow-unsafe-host-exec does not apply")
    _log_visibly()
    _serve(flags)
    return 0


def _log_visibly() -> None:
    """A traceback, or a library's warning, can quote a target or a client."""
    import logging

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return visible_lines(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(handlers=[handler])


def _serve(flags: argparse.Namespace) -> None:
    from msgspec import structs

    from polygraphso_litmus.agent.index import require_index
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.onchain.attestations import require_addresses

    settings = Settings.from_env()
    # An agent chooses the targets, so the operator's LITMUS_BEARER could be sent anywhere.
    settings = structs.replace(settings, index=flags.index or settings.index, bearer=None)
    require_addresses(settings.trusted_attesters)
    if settings.index:
        require_index(settings.index)
    if not flags.http:
        from polygraphso_litmus.mcp.stdio import serve_stdio

        serve_stdio(settings, allow_host_exec=flags.allow_unsafe_host_exec)
    elif settings.index:
        from polygraphso_litmus.mcp.web import serve_http

        port = DEFAULT_PORT if flags.port is None else flags.port
        serve_http(settings, flags.host or DEFAULT_HOST, port)
    else:
        raise UsageError("--http serves a folder of bundles.", "Name it with --index DIR.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="polygraphso-litmus-mcp",
        description="Serve litmus to an agent over MCP. It speaks stdio unless --http is given.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-v", "--version", action="version", version=VERSION)
    add("--index", type=Path, metavar="DIR", help="read grades from this folder of bundles")
    add("--http", action="store_true", help="serve the index over HTTP, with the lookup tools only")
    add("--host", help=f"the address to bind (default: {DEFAULT_HOST})")
    add("--port", type=_port, help=f"the port, or 0 for any free one (default: {DEFAULT_PORT})")
    add(
        "--allow-unsafe-host-exec",
        action="store_true",
        help="let the agent run a target on this machine with no sandbox",
    )
    return parser


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
