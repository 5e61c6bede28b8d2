"""What a sandboxed program sees of the machine, as bubblewrap options."""

import os
import platform
import re
import resource
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox.environment import (
    CA_BUNDLE,
    HOSTNAME,
    SANDBOX_ENV,
    UID,
    USER,
)
from polygraphso_litmus.probes.sandbox.guest.seccomp import system_call_filter
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.limits import WRITABLE_FOLDERS, Limits
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import Options
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes

_TOOLS = "/run/litmus/bin"
_PATH = f"{_TOOLS}:/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
_BREW = "/home/linuxbrew/.linuxbrew"
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *(f"{_BREW}/{name}" for name in ("Cellar", "lib", "opt")),
)
# Where settings with tokens in them, and people's own projects, end up under /usr.
_PRIVATE = (
    *("/usr/etc", "/usr/home", "/usr/src"),
    *("/usr/local/etc", "/usr/local/src", "/usr/local/var"),
)
_MAX_EMPTY_FILES = 200  # Each takes a file descriptor, so any more are made unreadable instead.
_SHARED_ETC = (
    *("alternatives", "fonts", "ld.so.cache", "ld.so.conf", "ld.so.conf.d"),
    *("mime.types", "os-release", "protocols", "services"),
)
_OWN_ETC = {
    "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{UID}:{UID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\n{USER}:x:{UID}:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "hostname": f"{HOSTNAME}\n",
}
_SEALED_ETC = {
    "hosts": f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n",
    "resolv.conf": "nameserver 127.0.0.1\n",
}
_ETC_LINKS = {
    "localtime": "/usr/share/zoneinfo/Etc/UTC",
    "ssl/cert.pem": CA_BUNDLE,
    "pki/tls/cert.pem": CA_BUNDLE,
    "pki/tls/certs/ca-bundle.crt": CA_BUNDLE,
}


def filesystem(
    runtimes: Runtimes,
    programs: Mapping[str, str],
    mounts: Sequence[Mount],
    limits: Limits,
    *,
    networked: bool,
) -> Options:
    """A new root with the system, the runtimes, the mounts and empty scratch folders."""
    options: Options = ["--dev", "/dev"]
    for folder in WRITABLE_FOLDERS:
        options += ["--size", str(limits.folder), "--tmpfs", folder]
    options += ["--dir", WORKDIR]
    if not any(mount.at.startswith("/var/tmp/") for mount in mounts):  # It would land in /tmp.
        options += ["--symlink", "../tmp", "/var/tmp"]
    private = [it for it in _PRIVATE if os.path.isdir(it) and not os.path.islink(it)]
    for folder in _SYSTEM:
        if os.path.islink(folder):
            options += ["--symlink", os.readlink(folder), folder]
        else:
            options += ["--ro-bind-try", folder, folder]
    for folder in private:
        options += ["--tmpfs", folder]
    options += _etc(networked) + _runtimes(runtimes, programs)
    for mount in sorted(mounts, key=lambda mount: mount.at):
        kind = "--bind" if mount.writable else "--ro-bind"
        options += [kind, str(mount.source.resolve()), mount.at]
    for folder in private:
        options += ["--remount-ro", folder]
    return options


def confinement(mounts: Sequence[Mount], env: Mapping[str, str], cwd: str) -> Options:
    """The last options before untrusted code runs: no privileges, and namespaces of its own."""
    options: Options = ["--unshare-user", "--disable-userns", "--cap-drop", "ALL"]
    options += ["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--uid", str(UID), "--gid", str(UID), "--hostname", HOSTNAME, "--proc", "/proc"]
    for path in _root_only_in_proc():
        options += unreadable(path)
    for mount in mounts:
        options += _hidden(mount)
    for folder in ("/proc", "/dev", "/"):
        options += ["--remount-ro", folder]
    if program := system_call_filter():
        options += ["--seccomp", program]
    for name, value in {"PATH": _PATH, **SANDBOX_ENV, **env}.items():
        options += ["--setenv", name, value]
    return [*options, "--chdir", cwd]


def limited(programs: Mapping[str, str], limits: Limits, argv: Sequence[str]) -> list[str]:
    """A command that runs `argv` under the limits that the kernel can enforce."""
    options = ["--core=0", f"--fsize={limits.file}"]
    # Older kernels count all of the user's processes, not only the sandbox's.
    if [int(part) for part in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]:
        ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        if ceiling == resource.RLIM_INFINITY or ceiling > limits.tasks:
            options.append(f"--nproc={limits.tasks}")
    return [programs["prlimit"], *options, "--", *argv]


def is_system(path: Path) -> bool:
    """Whether every sandbox shows this path anyway."""
    return any(map(path.is_relative_to, _SYSTEM)) and not any(map(path.is_relative_to, _PRIVATE))


def _etc(networked: bool) -> Options:
    options: Options = []
    for name in (*_SHARED_ETC, *(_SEALED_ETC if networked else ())):
        options += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    for name, text in (_OWN_ETC if networked else _OWN_ETC | _SEALED_ETC).items():
        options += ["--perms", "0644", "--file", text.encode(), f"/etc/{name}"]
    for name, destination in _ETC_LINKS.items():
        options += ["--symlink", destination, f"/etc/{name}"]
    return options


def _runtimes(runtimes: Runtimes, helpers: Mapping[str, str]) -> Options:
    options: Options = []
    shown: list[Path] = []
    programs = runtimes.programs()
    for path in (*_runtime_folders(runtimes), *programs.values(), *_helper_files(helpers)):
        if not is_system(path) and not any(map(path.is_relative_to, shown)):
            shown.append(path)
            options += ["--ro-bind-try", str(path), str(path)]
    settings = runtimes.npm and runtimes.npm / "npmrc"
    if settings and settings.is_file() and not settings.is_symlink():
        options += unreadable(str(settings))
    for name, path in programs.items():
        options += ["--symlink", str(path), f"{_TOOLS}/{name}"]
    return options


def _runtime_folders(runtimes: Runtimes) -> Iterator[Path]:
    """Only the parts that hold code: an installation's prefix may be ~/.local, or HOME itself."""
    prefix = Path(sys.base_prefix).resolve()
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    if (prefix / "conda-meta").is_dir():
        yield prefix / "lib"
    for library in dict.fromkeys(("lib", sys.platlibdir)):
        yield prefix / library / python
        if not is_system(prefix):
            yield from (prefix / library).glob("lib*.so*")
    yield prefix / "include" / python
    if runtimes.node and not is_system(runtimes.node):
        prefix = runtimes.node.parent.parent
        yield prefix / "include/node"
        if any(prefix.glob("lib/libnode.so*")):
            yield prefix / "lib"
    if runtimes.npm:
        yield runtimes.npm


def _helper_files(helpers: Mapping[str, str]) -> Iterator[Path]:
    """The sandbox's own programs, which run inside it too. Conda keeps their libraries nearby."""
    for program in map(Path, helpers.values()):
        yield program
        if (program.parents[1] / "conda-meta").is_dir():
            yield program.parents[1] / "lib"


def _hidden(mount: Mount) -> Options:
    options: Options = []
    source = mount.source.resolve()
    done: list[Path] = []
    for real in sorted({Path(os.path.realpath(source / name)) for name in mount.hidden}):
        is_shown = real.is_relative_to(source) and not any(map(real.is_relative_to, done))
        if is_shown and real.exists():
            done.append(real)
            at = PurePosixPath(mount.at, real.relative_to(source))
            if len(done) > _MAX_EMPTY_FILES and not real.is_dir():
                options += unreadable(str(at))
            else:
                options += emptied(str(at), real.is_dir())
    return options


def emptied(path: str, is_folder: bool) -> Options:
    return ["--tmpfs", path, "--remount-ro", path] if is_folder else ["--ro-bind-data", b"", path]


def unreadable(path: str) -> Options:
    return ["--ro-bind", "/dev/null", path]  # Such a mount allows no devices.


def _root_only_in_proc() -> list[str]:
    """Root's sandbox still owns root's files, and /proc has some that describe the kernel."""
    if os.geteuid() != 0:
        return []
    with os.scandir("/proc") as entries:
        files = [it for it in entries if it.is_file(follow_symlinks=False)]
    return [it.path for it in files if not it.stat().st_mode & stat.S_IROTH]
