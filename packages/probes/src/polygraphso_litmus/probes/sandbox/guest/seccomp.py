"""A system-call filter for what namespaces do not confine."""

import errno
import os
import socket
import struct

INSTRUCTION = struct.Struct("HBBI")  # Of classic BPF.

# The audit code of each machine, its `socket` call, and the calls that are refused.
_MACHINES = {
    "x86_64": (0xC000003E, 41, (101, 311, 248, 249, 250, 321, 298, 323, 103, 425)),
    "aarch64": (0xC00000B7, 198, (117, 271, 217, 218, 219, 280, 241, 282, 116, 425)),
}
# In that order: ptrace and process_vm_writev, which could take over the sandbox's init; add_key,
# request_key and keyctl, as the user's keyring is inherited; bpf, perf_event_open, userfaultfd and
# syslog; and io_uring_setup, since a ring opens sockets without passing this filter.

# Other families, such as a virtual machine's vsock, are not confined by a network namespace.
_AF_NETLINK = 16
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _AF_NETLINK)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _MACHINE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_X32_CALLS = 0x40000000


def system_call_filter() -> bytes | None:
    """A classic BPF program, or None on a machine whose call numbers are not listed."""
    if os.uname().machine not in _MACHINES:
        return None
    machine, socket_call, refused = _MACHINES[os.uname().machine]
    allow = (_RETURN, 0, 0, _ALLOW)
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)
    program = [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, machine), refuse]
    program += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _X32_CALLS), refuse]
    for call in refused:
        program += [(_IF_EQUAL, 0, 1, call), refuse]
    program += [(_IF_EQUAL, 1, 0, socket_call), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in _FAMILIES:
        program += [(_IF_EQUAL, 0, 1, family), allow]
    program.append((_RETURN, 0, 0, _FAIL_WITH | errno.EAFNOSUPPORT))
    return b"".join(INSTRUCTION.pack(*instruction) for instruction in program)
