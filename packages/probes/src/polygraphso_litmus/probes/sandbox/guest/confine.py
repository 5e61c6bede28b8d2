"""What runs first in a container for untrusted code.

Docker's own system-call filter lets vsock and io_uring through in some versions. Ours goes on top
of it, where giving the engine a profile would replace it.
"""

import ctypes
import os
import resource
import struct
import sys

from .intercept import report_programs, restore_signals
from .seccomp import INSTRUCTION, system_call_filter

_SET_SECCOMP, _FILTER_MODE = 22, 2
_NOT_FOUND = 127


def main() -> None:
    """The arguments are the largest size of a file, `watched` or `unwatched`, and the command."""
    file_bytes, watching, *argv = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(file_bytes), int(file_bytes)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if program := system_call_filter():
        code = ctypes.create_string_buffer(program)
        where = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(code))
        if ctypes.CDLL(None).prctl(_SET_SECCOMP, _FILTER_MODE, where, 0, 0):
            sys.exit("litmus: this container runtime takes no system-call filter")
    if watching == "watched":
        report_programs(helpers=0)
    restore_signals()
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"litmus: cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(_NOT_FOUND)
