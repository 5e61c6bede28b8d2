"""What a sandboxed program may use. docs/sandbox.md lists these."""

from msgspec import Struct

MIB = 2**20
GIB = 2**30


class Limits(Struct, frozen=True):
    memory: int  # Resident bytes of all its processes. Reserved address space is free.
    tasks: int  # Processes and threads.
    folder: int  # Bytes in each of HOME, /tmp and /dev/shm.
    file: int  # Bytes in one file.


TARGET_LIMITS = Limits(memory=2 * GIB, tasks=1024, folder=256 * MIB, file=256 * MIB)
STEP_LIMITS = Limits(memory=8 * GIB, tasks=4096, folder=8 * GIB, file=4 * GIB)
