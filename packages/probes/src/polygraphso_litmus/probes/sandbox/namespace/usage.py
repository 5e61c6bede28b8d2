"""Measuring a sandbox from /proc, which needs no cgroup."""

import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.probes.sandbox.guest.cpu import numbered_in
from polygraphso_litmus.probes.sandbox.limits import KIB, WRITABLE_FOLDERS, Limits, memory_in_words

# The kernel does not report these, so they are estimates.
_INODE_BYTES = KIB
_DESCRIPTOR_BYTES = 8 * KIB  # What a pipe may hold once the user has 64 MiB in pipes.
_SOCKET_BYTES = 256 * KIB  # A full Unix or UDP socket. TCP's buffers grow, and are looked up.
_FEW_SOCKETS = 16  # Listing TCP sockets is slow, and so few cannot hold much.

_FIELD = re.compile(r"^(\w+):\s+(\d+)", re.MULTILINE)
_TCP_QUEUES = re.compile(r" (\w{8}):(\w{8}) ")
_SHARED_MAPPING = re.compile(
    r"^\S+ ...s \S+ \S+ (\d+) +(?:/dev/zero|/memfd:|/SYSV|\[anon_shmem).*\n(?:.*\n)*?Pss: +(\d+)",
    re.MULTILINE,
)


def exceeded_limit(processes: list[str], limits: Limits) -> str | None:
    """Takes the folders in /proc of all of a sandbox's processes."""
    statuses = dict(filter(None, map(_status, processes)))
    if sum(it["Threads"] for it in statuses.values()) > limits.tasks:
        return f"{limits.tasks} processes and threads"
    if statuses and _is_over(statuses, limits.memory):
        return memory_in_words(limits.memory)
    return None


def _status(process: str) -> tuple[str, Counter[str]] | None:
    """A live thread's folder and figures. A first thread that has ended shows no memory."""
    status = _fields(f"{process}/status")
    if "RssAnon" in status:
        return process, status
    for thread in numbered_in(f"{process}/task"):
        if "RssAnon" in (status := _fields(f"{thread}/status")):
            return thread, status
    return None


def _is_over(statuses: dict[str, Counter[str]], limit: int) -> bool:
    first = next(iter(statuses))
    total: Counter[str] = sum(statuses.values(), Counter())
    limit -= _in_folders(first) + _in_sockets(first)
    limit -= total["FDSize"] * _DESCRIPTOR_BYTES + (total["VmPTE"] + total["HugetlbPages"]) * KIB
    if limit < 0:
        return True  # Without reading what may be millions of descriptors.
    memory_files = {inode: size for it in statuses for inode, size in _memory_files(it).items()}
    limit -= sum(memory_files.values())
    # These quick figures are too high, as they count a shared page once for each process.
    if (total["RssAnon"] + total["RssShmem"] + total["VmSwap"]) * KIB <= limit:
        return False
    return sum(_share(*it, memory_files) for it in statuses.items()) > limit


def _share(process: str, status: Counter[str], counted: dict[int, int]) -> int:
    """Its part of the pages that it has mapped, apart from the `counted` inodes."""
    rollup = _fields(f"{process}/smaps_rollup")
    if not rollup:
        return 0  # It has ended.
    mappings = (
        _SHARED_MAPPING.findall(read_or_empty(f"{process}/smaps")) if status["RssShmem"] else []
    )
    shared = sum(int(size) for inode, size in mappings if int(inode) not in counted)
    return (rollup.get("Pss_Anon", status["RssAnon"]) + rollup["SwapPss"] + shared) * KIB


def _memory_files(process: str) -> dict[int, int]:
    """The bytes in each memfd that it has open, by inode."""
    sizes = {}
    for descriptor in numbered_in(f"{process}/fd"):
        with suppress(OSError):
            if os.readlink(descriptor).startswith("/memfd:"):
                file = os.stat(descriptor)
                sizes[file.st_ino] = file.st_blocks * 512
    return sizes


def _in_folders(process: str) -> int:
    used = 0
    for folder in WRITABLE_FOLDERS:
        with suppress(OSError):
            it = os.statvfs(f"{process}/root{folder}")
            used += (it.f_blocks - it.f_bfree) * it.f_frsize
            used += (it.f_files - it.f_ffree) * _INODE_BYTES
    return used


def _in_sockets(process: str) -> int:
    with suppress(OSError, IndexError):
        if not os.path.samefile(f"{process}/ns/net", "/proc/self/ns/net"):
            sockets = int(read_or_empty(f"{process}/net/sockstat").split()[2])
            tables = ("tcp", "tcp6") if sockets > _FEW_SOCKETS else ()
            queues = _TCP_QUEUES.findall(
                "".join(read_or_empty(f"{process}/net/{it}") for it in tables)
            )
            return sockets * _SOCKET_BYTES + sum(int(size, 16) for it in queues for size in it)
    return 0


def _fields(path: str) -> Counter[str]:
    return Counter({name: int(value) for name, value in _FIELD.findall(read_or_empty(path))})


def read_or_empty(path: str) -> str:
    try:
        return Path(path).read_bytes().decode("latin-1")
    except OSError:
        return ""
