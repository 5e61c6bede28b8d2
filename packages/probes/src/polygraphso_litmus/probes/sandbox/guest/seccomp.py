"""System-call filters: for what namespaces do not confine, and to report new programs."""

import errno
import os
import struct

INSTRUCTION = struct.Struct("HBBI")  # Of classic BPF.
LISTENER_ADDRESS = "\0litmus"  # Abstract, so it exists only in the sandbox's own network.

# Each pair has a value for x86-64 and one for arm64.
_MACHINES = ("x86_64", "aarch64")
_AUDIT_CODE = (0xC000003E, 0xC00000B7)
_SOCKET = (41, 198)
_SECCOMP, _EXECVE, _EXECVEAT = (317, 277), (59, 221), (322, 281)
_REFUSED = {
    "ptrace": (101, 117),  # These two could take over the sandbox's init.
    "process_vm_writev": (311, 271),
    "add_key": (248, 217),  # The user's keyring is inherited.
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
    "io_uring_setup": (425, 425),  # A ring opens sockets without passing this filter.
    "msgget": (68, 186),
}
# System V objects hold memory that belongs to no process, so only small ones are allowed.
# These are the calls, and the most that their second argument may be.
_CAPPED = {"shmget": ((29, 194), 2**16), "semget": ((64, 190), 32)}

# Other families, such as a virtual machine's vsock, are not confined by a network namespace.
_FAMILIES = {"unix": 1, "inet": 2, "inet6": 10, "netlink": 16}

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT, _ITS_HIGH_HALF = 0, 4, 16, 24, 28
_ALLOW, _FAIL_WITH, _NOTIFY = 0x7FFF0000, 0x00050000, 0x7FC00000
_X32_CALLS = 0x40000000


def system_call_filter() -> bytes | None:
    """A classic BPF program, or None on a machine whose call numbers are not listed."""
    if os.uname().machine not in _MACHINES:
        return None
    machine = _MACHINES.index(os.uname().machine)
    allow = (_RETURN, 0, 0, _ALLOW)
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    program = [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, _AUDIT_CODE[machine]), refuse]
    program += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in _REFUSED.values():
        program += [(_IF_EQUAL, 0, 1, call[machine]), refuse]
    for call, most in _CAPPED.values():
        program += [(_IF_EQUAL, 0, 6, call[machine])]
        program += [(_LOAD, 0, 0, _ITS_HIGH_HALF), (_IF_EQUAL, 0, 2, 0)]
        program += [(_LOAD, 0, 0, _SECOND_ARGUMENT), (_IF_AT_LEAST, 0, 1, most + 1), refuse, allow]
    program += [(_IF_EQUAL, 1, 0, _SOCKET[machine]), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in _FAMILIES.values():
        program += [(_IF_EQUAL, 0, 1, family), allow]
    program.append((_RETURN, 0, 0, _FAIL_WITH | errno.EAFNOSUPPORT))
    return b"".join(INSTRUCTION.pack(*instruction) for instruction in program)


def notifying_filter() -> tuple[int, bytes] | None:
    """The number of the `seccomp` call, and a program that hands each exec to a listener.

    It need not check the architecture, as the other filter refuses every foreign call.
    """
    if os.uname().machine not in _MACHINES:
        return None
    machine = _MACHINES.index(os.uname().machine)
    program = [(_LOAD, 0, 0, _CALL)]
    for call in (_EXECVE, _EXECVEAT):
        program += [(_IF_EQUAL, 0, 1, call[machine]), (_RETURN, 0, 0, _NOTIFY)]
    program.append((_RETURN, 0, 0, _ALLOW))
    return _SECCOMP[machine], b"".join(INSTRUCTION.pack(*instruction) for instruction in program)


def is_execveat(call: int) -> bool:
    """It takes a folder's descriptor before the arguments of `execve`."""
    return call in _EXECVEAT
