"""Fetching one commit of a repository with the host's git, so that nothing in it is run."""

import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.core.errors import StagingError, UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.environment import host_certificates
from polygraphso_litmus.probes.staging.host_tools import run_on_host
from polygraphso_litmus.probes.staging.interface import UnreachableError
from polygraphso_litmus.probes.staging.registry_config import without_userinfo
from polygraphso_litmus.probes.staging.temporary import temporary_folder
from polygraphso_litmus.probes.staging.untrusted import size_of

MAX_DOWNLOAD_BYTES = 256 * 2**20
MAX_CHECKOUT_BYTES = 2**30
MAX_FILES = 200_000
COMMIT = re.compile(r"[0-9a-f]{40}")

_POLL_SECONDS = 0.2
_LISTING_BYTES = 64 * 2**20
_OVERRIDES = (
    f"core.hooksPath={os.devnull}",
    "core.askPass=",
    "core.autocrlf=false",
    "core.fsmonitor=false",
    "core.protectHFS=true",
    "core.protectNTFS=true",
    "core.sparseCheckout=false",
    "credential.interactive=false",
    "fetch.unpackLimit=1",
    "gc.auto=0",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
    "submodule.recurse=false",
)
# These outrank the repository's own attributes: every file is written exactly as it is stored.
_VERBATIM = "* -text -filter -ident -working-tree-encoding\n"
# Other GIT_ variables, such as those set inside a hook, would point git at the user's repository.
_ACCESS_VARIABLE = re.compile(r"GIT_(?:SSL_.+|SSH.*|PROXY_.+|HTTP_.+|CONFIG_(?!PARAM).+|EXEC_PATH)")
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS": ""}
_CA_VARIABLES_THAT_GIT_IGNORES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Checkout(Struct, frozen=True):
    folder: Path  # Without .git. Its symbolic links may point anywhere.
    commit: str


@asynccontextmanager
async def checkout(
    owner: str, repo: str, ref: str | None, settings: Settings, timeout: float = 600
) -> AsyncIterator[Checkout]:
    """The files at a branch, tag or commit, or on the default branch. Raises StagingError."""
    async with _session(owner, repo, ref, settings, timeout) as git:
        commit = await git.fetch(ref)
        yield Checkout(await git.write_out(commit), commit)


async def current_commit(
    owner: str, repo: str, ref: str | None, settings: Settings, timeout: float = 600
) -> str:
    """What `ref` stands for now. Only an abbreviated commit has to be fetched for that."""
    async with _session(owner, repo, ref, settings, timeout) as git:
        names = [f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"]
        names = names if ref not in (None, "HEAD") else ["HEAD"]
        listing = await git.run("ls-remote", "--", git.url, *names)
        commits = {name: commit for commit, name in re.findall(r"(\w{40})\t(\S+)", listing)}
        listed = next((commits[name] for name in names if name in commits), None)
        return listed or await git.fetch(ref)


class _GitError(StagingError):
    """git itself refused."""


class _Git:
    def __init__(self, name: str, folder: Path, settings: Settings, timeout: float) -> None:
        self.url = f"{settings.github_url.rstrip('/')}/{name}"
        self._name = name
        self._folder = folder
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._env = {
            key: value
            for key, value in settings.environ.items()
            if not key.startswith("GIT_") or _ACCESS_VARIABLE.fullmatch(key)
        } | {**_NO_PROMPTS, "LC_ALL": "C", "GIT_DIR": str(folder / "git")}
        has_own_ca = any(map(settings.environ.get, _CA_VARIABLES_THAT_GIT_IGNORES))
        if has_own_ca and self.url.startswith("https:"):
            (folder / "ca.pem").write_bytes(host_certificates(settings.environ))
            self._env["GIT_SSL_CAINFO"] = str(folder / "ca.pem")

    async def fetch(self, ref: str | None) -> str:
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        wanted = "FETCH_HEAD"
        try:
            await self.run(*fetch, "--depth=1", "--", self.url, ref or "HEAD")
        except _GitError as error:
            if "does not support shallow" in error.detail:
                await self.run(*fetch, "--", self.url, ref or "HEAD")
            elif ref and re.fullmatch(r"[0-9a-fA-F]{7,40}", ref):
                # A server cannot be asked for an abbreviated commit.
                everything = ("+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*")
                await self.run(*fetch, "--", self.url, *everything)
                wanted = ref
            else:
                raise
        return (await self.run("rev-parse", "--verify", f"{wanted}^{{commit}}")).strip()

    async def write_out(self, commit: str) -> Path:
        listing = await self.run("ls-tree", "-r", "-t", "-l", commit)
        sizes = re.findall(r"(?m)^\d+ \w+ \w+ +(\d+|-)\t", listing)
        if len(sizes) > MAX_FILES or sum(int(n) for n in sizes if n != "-") > MAX_CHECKOUT_BYTES:
            raise self._too_large()
        files = self._folder / "files"
        files.mkdir()
        (self._folder / "git" / "info").mkdir(exist_ok=True)
        (self._folder / "git" / "info" / "attributes").write_text(_VERBATIM)
        await self.run(f"--work-tree={files}", "read-tree", "--reset", "-u", commit)
        return files

    async def run(self, *arguments: str) -> str:
        overrides = [part for override in _OVERRIDES for part in ("-c", override)]
        argv = ["git", *overrides, *arguments]
        try:
            done = await run_on_host(argv, self._folder, self._env, self._check, _POLL_SECONDS)
        except FileNotFoundError:
            raise StagingError("git is not installed.", "Install git, then retry.") from None
        if done.exit_code:
            raise self._explain(done.log)
        return done.output.decode(errors="replace")

    async def _check(self, output_size: int) -> None:
        downloaded = size_of(self._folder / "git" / "objects")
        if downloaded > MAX_DOWNLOAD_BYTES or output_size > _LISTING_BYTES:
            raise self._too_large()
        if time.monotonic() > self._deadline:
            raise StagingError(
                f"Fetching {self._name} took more than {self._timeout:g} s.",
                "Check the network. For a server, --install-timeout allows more time.",
            )

    def _too_large(self) -> StagingError:
        return StagingError(
            f"{self._name} is over the limit of {MAX_DOWNLOAD_BYTES >> 20} MiB to download, "
            f"{MAX_CHECKOUT_BYTES >> 20} MiB unpacked or {MAX_FILES:,} files.",
            "Clone it yourself, and grade the folder that matters.",
        )

    def _explain(self, log: str) -> StagingError:
        if re.search(r"find remote ref|single revision|not our ref|unadvertised object", log):
            return _GitError(
                f"{self._name} has no such branch, tag or commit.", "Check what follows the @.", log
            )
        if re.search(r"not found|not appear to be|read Username|Authentication|: 40[134]", log):
            return StagingError(
                f"There is no repository {without_userinfo(self.url)}, or it is private.",
                "Check the name. A private repository needs a git credential helper.",
            )
        if re.search(r"certificate verif|SSL certificate", log):
            return StagingError(
                f"The certificate of {without_userinfo(self.url)} is not trusted.",
                "Name your certificate authority's file in SSL_CERT_FILE.",
                log,
            )
        if re.search(r"unable to access|Could not read from remote", log):
            return UnreachableError(
                f"{without_userinfo(self.url)} cannot be reached.",
                "Check the network, HTTPS_PROXY and LITMUS_GITHUB_URL.",
                log,
            )
        return _GitError(f"git could not fetch {self._name}.", "The log above says why.", log)


@asynccontextmanager
async def _session(
    owner: str, repo: str, ref: str | None, settings: Settings, timeout: float
) -> AsyncIterator[_Git]:
    name = f"{owner}/{repo}"
    if not re.fullmatch(r"\w[\w.-]*/(?!\.\.?$)[\w.-]+", name, re.ASCII):
        raise UsageError(f"{name!r} is not a repository's name.", "Write it as owner/repo.")
    if ref is not None and not re.fullmatch(r"\w[\w.+/@-]*", ref):
        raise UsageError(f"{ref!r} is not a branch, tag or commit.", "Check what follows the @.")
    with temporary_folder() as folder:
        git = _Git(name, folder, settings, timeout)
        await git.run("init", "--quiet", "--bare", "--template=")
        yield git
