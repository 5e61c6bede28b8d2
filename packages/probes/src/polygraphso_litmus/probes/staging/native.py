"""Telling a native program, and what it runs on, by its first bytes."""

import os
import platform
from pathlib import Path

_ELF = b"\x7fELF"
_SYSTEMS = {
    _ELF: "linux",
    b"MZ": "win32",
    **dict.fromkeys((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"), "darwin"),
}
_SYSTEM_NAMES = {"linux": "Linux", "win32": "Windows", "darwin": "macOS"}
_ELF_CPUS = {0x3E: "amd64", 0xB7: "arm64", 0x28: "arm", 0x03: "386", 0xF3: "riscv64"}
_CPU_NAMES = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm", "i686": "386"}


def this_cpu() -> str:
    """As container images name it."""
    machine = platform.machine().lower()
    return _CPU_NAMES.get(machine, machine)


def is_native(path: Path) -> bool:
    return _head(path).startswith(tuple(_SYSTEMS))


def foreign_reason(path: Path, system: str) -> str | None:
    """What a file is, if it is a program that cannot run on `system` with this CPU."""
    head = _head(path)
    built_for = next((name for mark, name in _SYSTEMS.items() if head.startswith(mark)), system)
    if built_for != system:
        return f"a program for {_SYSTEM_NAMES[built_for]}"
    cpu = _ELF_CPUS.get(int.from_bytes(head[18:20], "little")) if head.startswith(_ELF) else None
    return f"a program for {cpu}, and this is {this_cpu()}" if cpu and cpu != this_cpu() else None


def _head(path: Path) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(20)
