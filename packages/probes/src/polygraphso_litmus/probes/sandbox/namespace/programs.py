"""The programs that the namespace sandbox is made of, and what to do when it does not work."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.namespace.usage import read_or_empty

_PACKAGES = {
    "bwrap": "bubblewrap",
    "nft": "nftables",
    "nsenter": "util-linux",
    "prlimit": "util-linux",
    "unshare": "util-linux",
}
# Root owns the device files, so even without capabilities it could change their modes.
_READ_ONLY_DEVICES = 'PATH=/usr/bin:/bin:$PATH mount -o remount,bind,ro /dev && exec "$@"'
# Each kernel setting, and the value at which it keeps ordinary users from user namespaces.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0", "Ubuntu's AppArmor policy"),
    ("kernel.unprivileged_userns_clone", "0", "1", "A kernel setting"),
    ("user.max_user_namespaces", "0", "15000", "A kernel setting"),
)
_DENIED = re.compile("not permitted|Permission denied|No permissions|No space left|ENOSPC")


def find_programs(environ: Mapping[str, str]) -> dict[str, str]:
    # An ordinary user's PATH often lacks the sbin folders, where nft is.
    path = f"{environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
    found = {name: shutil.which(name, path=path) for name in _PACKAGES}
    if missing := [name for name in found if not found[name]]:
        packages = " ".join(dict.fromkeys(_PACKAGES[name] for name in missing))
        raise SandboxError(
            f"The namespace sandbox needs programs that are not on PATH: {', '.join(missing)}.",
            f"Install with `sudo apt-get install {packages}`, or your system's equivalent.",
        )
    return {name: os.path.realpath(place) for name, place in found.items() if place}


def outermost_bwrap(programs: Mapping[str, str]) -> list[str]:
    if os.geteuid() != 0:
        return [programs["bwrap"]]
    private = [programs["unshare"], "--user", "--map-root-user", "--mount"]
    return [*private, "/bin/sh", "-c", _READ_ONLY_DEVICES, "sh", programs["bwrap"]]


def setup_failure(log: str, proc: Path = Path("/proc")) -> SandboxError:
    return SandboxError("The namespace sandbox could not be set up.", _advice(log, proc), log)


def _advice(log: str, proc: Path) -> str:
    if "Unknown option" in log:
        return "This bubblewrap is too old: install 0.8 or later, or use `--sandbox docker`."
    if "inotify" in log:
        return (
            "Your inotify instances or watches are used up. Close an editor, or run `sudo sysctl "
            "-w fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288`."
        )
    if "nft" in log:
        return (
            "Load the kernel's NAT support (`sudo modprobe nft_redir`), or use `--sandbox docker`."
        )
    if not _DENIED.search(log):
        return "Run `polygraphso-litmus doctor`, or use `--sandbox docker`."
    if "unpriv_bwrap" in read_or_empty(f"{proc}/self/attr/current"):
        return (
            "litmus itself runs inside bubblewrap, whose AppArmor profile allows no sandbox in a "
            "sandbox. Run it outside, or use `--sandbox docker`."
        )
    for name, forbidding, allowing, culprit in _SWITCHES:
        if read_or_empty(f"{proc}/sys/{name.replace('.', '/')}").strip() == forbidding:
            return (
                f"{culprit} restricts user namespaces. Allow them with `sudo sysctl -w "
                f"{name}={allowing}` (a line in /etc/sysctl.d keeps it), or use `--sandbox docker`."
            )
    return (
        "User namespaces seem to be forbidden here, as they are in most containers. "
        "Run litmus outside the container, or use `--sandbox docker`."
    )
