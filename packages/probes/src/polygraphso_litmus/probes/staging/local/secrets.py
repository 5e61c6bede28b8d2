"""Which of a project's files are secret, and so must not reach the code that is being graded."""

import os
import re
from pathlib import Path

from polygraphso_litmus.probes.staging.untrusted import file_inside

MAX_PROJECT_FILES = 100_000
_LARGEST_KEY_BYTES = 64 * 1024

_SECRET_FOLDER = re.compile(
    r"\.(?:git|hg|svn|jj|ssh|gnupg|aws|azure|gcloud|kube|docker|terraform|direnv|secrets?|config"
    r"|claude|codex|cursor|gemini|continue|windsurf|roo|kiro|zed|vscode|idea|mcp-auth|vercel"
    r"|wrangler|tokens?|credentials)"
)
_SECRET_FILE = re.compile(
    r"\.env(?:[._-].*|rc)?|.+\.env|\.dev\.vars.*|\.git|\.git-credentials|\.gitconfig"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|my\.cnf|htpasswd|boto|s3cfg|vault-token|dockercfg)"
    r"|\.yarnrc(?:\.yml)?|bunfig\.toml|pip\.(?:conf|ini)|uv\.toml|kubeconfig(?:\.ya?ml)?"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.+\.(?:key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfvars)"
    r"|.+\.tfstate(?:\.backup)?|\.?mcp(?:[_-](?:config|settings))?\.jsonc?|.*_mcp_settings\.json"
    r"|claude_desktop_config\.json|\.claude\.json|opencode\.jsonc?|local\.settings\.json"
    r"|(?:.*[._-])?(?:credentials?|secrets?|token|api[_-]?keys?)"
    r"(?:\.(?:json|ya?ml|toml|ini|cfg|txt|pickle))?|client_secret.*\.json|.*oauth\.keys\.json"
)
_TEMPLATE = re.compile(r".*[._-](?:example|sample|template|dist|defaults)")
_MAY_HOLD_KEY = re.compile(r"[^.]+|.+\.(?:pem|json|txt|asc|crt|ya?ml)")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+[\w+/:-]{8}")
# Not secret, but large, and of no use to a server.
_CLUTTER = {".mypy_cache", ".ruff_cache", ".pytest_cache", ".tox", ".nox", ".hypothesis", ".turbo"}


def files_to_hide(root: Path, keep: str | None, cache: Path) -> tuple[list[str], list[str]] | None:
    """The secrets in `root`, and what else to leave out; None if it is too large to search.

    `keep` is `node_modules`, or the path of a venv's packages. They are shown as they are.
    """
    secrets: list[str] = []
    unused: list[str] = []
    pending, seen = [""], 0
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            unused.append(folder.rstrip("/"))
            continue
        if (seen := seen + len(entries)) > MAX_PROJECT_FILES:
            return None
        for entry in entries:
            path, name = folder + entry.name, entry.name.lower()
            if not entry.is_dir(follow_symlinks=False):
                # Hiding a link would leave what it points to in plain view.
                secrets += filter(None, [file_inside(root, path)] if _is_secret(entry) else [])
                unused += [path] if _is_special(entry) else []
            elif keep in (path, name):
                continue
            elif keep and keep.startswith(f"{path}/"):
                pending.append(f"{path}/")
            elif _is_unused(entry, cache):
                unused.append(path)
            else:
                (secrets if _SECRET_FOLDER.fullmatch(name) else pending).append(f"{path}/")
    return sorted({path.rstrip("/") for path in secrets}), sorted(unused)


def _is_secret(entry: os.DirEntry[str]) -> bool:
    name = entry.name.lower()
    if _SECRET_FILE.fullmatch(name):
        return not _TEMPLATE.fullmatch(name)
    if not _MAY_HOLD_KEY.fullmatch(name) or not entry.is_file(follow_symlinks=False):
        return False
    try:
        if entry.stat().st_size > _LARGEST_KEY_BYTES:
            return False
        return bool(_PRIVATE_KEY.search(Path(entry.path).read_bytes()))
    except OSError:
        return True


def _is_special(entry: os.DirEntry[str]) -> bool:
    """A socket or pipe leads to a program outside the sandbox, even when it is read-only."""
    return not entry.is_symlink() and not entry.is_file()


def _is_unused(entry: os.DirEntry[str], cache: Path) -> bool:
    if entry.name in _CLUTTER or entry.name == "node_modules" or Path(entry.path) == cache:
        return True
    # A venv's scripts only work on the host, and people export keys in `activate`.
    venv = os.path.dirname(entry.path) if entry.name == "bin" else entry.path
    return os.path.exists(os.path.join(venv, "pyvenv.cfg"))
