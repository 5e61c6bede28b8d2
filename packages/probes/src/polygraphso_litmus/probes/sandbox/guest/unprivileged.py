"""How the supervisor starts in the namespace sandbox, which it joins with every capability."""

import ctypes
import os
import struct
import sys

from . import supervisor

# NET_BIND_SERVICE, NET_ADMIN and NET_RAW, and DAC_READ_SEARCH to watch a locked folder.
_KEPT = 1 << 10 | 1 << 12 | 1 << 13 | 1 << 2
_CAPABILITY_VERSION = 0x20080522
_NO_NEW_PRIVILEGES = 38
_REMOUNT_NOSUID_NODEV = 0x20 | 0x2 | 0x4


def main() -> None:
    """Further arguments are `FOLDER=COUNT`, which cap files as bubblewrap cannot."""
    libc = ctypes.CDLL(None, use_errno=True)
    for cap in sys.argv[2:]:
        folder, count = cap.encode().split(b"=")
        result = libc.mount(None, folder, None, _REMOUNT_NOSUID_NODEV, b"nr_inodes=" + count)
        _require(result, "cap the number of files")
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
    _require(libc.capset(header, struct.pack("6I", _KEPT, _KEPT, 0, 0, 0, 0)), "drop capabilities")
    _require(libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0), "refuse new privileges")
    supervisor.main()


def _require(result: int, action: str) -> None:
    if result:
        sys.exit(f"supervisor: cannot {action}: {os.strerror(ctypes.get_errno())}")
