"""This machine's Chromium, put where servers look for a browser.

It runs as the target's own child, and all its traffic counts as the target's. What it would send
by itself is switched off here rather than excused later, so no server can hide behind it.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import Options

# The programs themselves: a distribution's launch script reads settings that the sandbox lacks.
_PROGRAMS = ("/usr/lib/chromium/chromium", "/usr/lib64/chromium-browser/chromium-browser")
_CHROME = "/opt/google/chrome/chrome"  # Playwright and Puppeteer look here for the stable channel.
_SCRIPTS = ("/usr/bin/chromium", "/usr/bin/chromium-browser")
# Playwright's own builds lie in folders named for the revision that its version asks for.
_PLAYWRIGHT = "/opt/playwright"
_BROWSER_LISTS = tuple(
    f"{packages}/browsers.json"
    for name in ("playwright", "patchright")
    for packages in (
        *(f"{above}{name}-core" for above in ("", "node_modules/", "node_modules/*/node_modules/")),
        f"site/{name}/driver/package",
    )
)
_REVISION = re.compile(r'"name": ?"chromium",\s*"revision": ?"(\d{1,6})"')
_BUILDS = (
    *(f"chromium-{{}}/chrome-linux{suffix}/chrome" for suffix in ("", "64", "-arm64")),
    "chromium_headless_shell-{}/chrome-linux/headless_shell",
    "chromium_headless_shell-{}/chrome-headless-shell-linux64/chrome-headless-shell",
    "chromium_headless_shell-{}/chrome-headless-shell-linux-arm64/chrome-headless-shell",
)
_MAX_REVISIONS = 4
_NOWHERE = "http://127.0.0.1:9/"  # Chromium refuses this port without dialling it.
_FLAGS = (
    # The sandbox allows no namespaces inside it, and has no screen.
    *("--no-sandbox", "--headless", "--disable-gpu", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    f"--component-updater=url-source={_NOWHERE}",
    *(f"--{name}={_NOWHERE}" for name in ("gaia-url", "google-base-url", "autofill-server-url")),
    *(f"--gcm-{name}={_NOWHERE}" for name in ("checkin-url", "mcs-endpoint", "registration-url")),
)
_FEATURES_OFF = (
    "AutofillServerCommunication",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PreconnectToSearch",
)
_POLICY = {
    "AlternateErrorPagesEnabled": False,  # After a failed page it would test the resolver.
    # With spellchecking switched off, typing still downloads a dictionary.
    "SpellcheckLanguageBlocklist": ["en-US", "en"],
    "NewTabPageLocation": "about:blank",  # A distribution's is its search engine's page.
    "DnsOverHttpsMode": "off",
    "BuiltInDnsClientEnabled": False,
}
# The server's flags come after ours, so that one which names a host is obeyed, and seen.
_SCRIPT = """#!/bin/sh
off={features}
for flag; do
    case $flag in --disable-features=*) off="$off,${{flag#*=}}" ;; esac
done
exec {program} {flags} "$@" "--disable-features=$off"
"""


def find_chromium() -> str | None:
    return next((it for it in _PROGRAMS if os.access(it, os.X_OK)), None)


def browser(certificate: str, mounts: Sequence[Mount]) -> tuple[Options, dict[str, str]]:
    """The options and variables for a launch. `certificate` is the fake network's CA, as PEM."""
    if (program := find_chromium()) is None:
        return [], {}
    script = _SCRIPT.format(
        program=program, flags=" ".join(_FLAGS), features=",".join(_FEATURES_OFF)
    )
    policy = json.dumps(_POLICY | {"CACertificates": ["".join(certificate.splitlines()[1:-1])]})
    options: Options = ["--ro-bind-data", policy.encode(), "/etc/chromium/policies/managed/a.json"]
    for path in (_CHROME, *filter(_is_plain_file, _SCRIPTS)):
        options += ["--perms", "0755", "--ro-bind-data", script.encode(), path]
    variables = {"PUPPETEER_EXECUTABLE_PATH": _CHROME, "CHROME_PATH": _CHROME}
    if revisions := sorted(set(_playwright_revisions(mounts)))[:_MAX_REVISIONS]:
        options += ["--tmpfs", _PLAYWRIGHT]
        for build in (it.format(revision) for revision in revisions for it in _BUILDS):
            options += ["--symlink", _CHROME, f"{_PLAYWRIGHT}/{build}"]
        options += ["--remount-ro", _PLAYWRIGHT]
        variables["PLAYWRIGHT_BROWSERS_PATH"] = _PLAYWRIGHT
        variables["PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS"] = "1"
    return options, variables


def _playwright_revisions(mounts: Sequence[Mount]) -> Iterator[str]:
    roots = (mount.source.resolve() for mount in mounts)
    for path in (it for root in roots for pattern in _BROWSER_LISTS for it in root.glob(pattern)):
        if path.is_file() and path.resolve() == path:  # The target chooses where its links lead.
            with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
                yield from _REVISION.findall(file.read(2**16))


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)
