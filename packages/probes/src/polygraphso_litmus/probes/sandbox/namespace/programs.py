"""The programs that the namespace sandbox is made of, and what to do when it does not work."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.core.errors import SandboxError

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


def setup_failure(log: str, sysctl: Path = Path("/proc/sys")) -> SandboxError:
    return SandboxError("The namespace sandbox could not be set up.", _advice(log, sysctl), log)


def _advice(log: str, sysctl: Path) -> str:
    if "Unknown option" in log:
        return "This bubblewrap is too old: install 0.8 or later, or use `--sandbox docker`."
    for name, forbidding, allowing, culprit in _SWITCHES:
        with suppress(OSError):
            if (sysctl / name.replace(".", "/")).read_text().strip() == forbidding:
                return (
                    f"{culprit} restricts user namespaces. Allow them with "
                    f"`sudo sysctl -w {name}={allowing}`, or use `--sandbox docker`."
                )
    if "nft" in log:
        return (
            "Load the kernel's NAT support (`sudo modprobe nft_redir`), or use `--sandbox docker`."
        )
    if "not permitted" in log or "No permissions" in log:
        return (
            "User namespaces seem to be forbidden here, as they are in most containers. "
            "Run litmus outside the container, or use `--sandbox docker`."
        )
    return "Run `polygraphso-litmus doctor`, or use `--sandbox docker`."
