"""What a sandboxed program may use. docs/sandbox.md lists these."""

from msgspec import Struct

from polygraphso_litmus.probes.knowledge.layout import HOME

KIB = 2**10
MIB = 2**20
GIB = 2**30

SHARED_MEMORY = "/dev/shm"
WRITABLE_FOLDERS = (HOME, "/tmp", SHARED_MEMORY)
FILES_IN_FOLDER = 20_000  # In each writable folder of a server.
FILES_IN_COPIES = 100_000  # A copy of the server's own folder may hold its dependencies.


class Limits(Struct, frozen=True):
    memory: int  # Bytes in use by all its processes. Reserved address space is free.
    tasks: int  # Processes and threads.
    folder: int  # Bytes in each writable folder.
    file: int  # Bytes in one file.


def memory_in_words(limit: int) -> str:
    return f"{limit // MIB} MiB of memory"


TARGET_LIMITS = Limits(memory=2 * GIB, tasks=1024, folder=256 * MIB, file=256 * MIB)
SERVICE_LIMITS = Limits(memory=2 * GIB, tasks=1024, folder=512 * MIB, file=256 * MIB)
STEP_LIMITS = Limits(memory=8 * GIB, tasks=4096, folder=8 * GIB, file=4 * GIB)
