"""The user's own registry settings, as a step that fetches packages needs them.

They may hold credentials, so they travel only as a step's environment and read-only mounts, and
only to steps that run no package code. A project's own settings are never used.
"""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_text
from polygraphso_litmus.probes.knowledge.clients import home_folder, user_folders
from polygraphso_litmus.probes.sandbox.interface import Backend, Mount
from polygraphso_litmus.probes.staging.fields import strings, table, tables

_NPM_VARIABLE = re.compile(
    r"npm_config_(//.+|@.+:registry|registry|(?:https[_-])?proxy|noproxy|ca|strict[_-]ssl|before"
    r"|min[_-]release[_-]age|fetch[_-].+)",
    re.IGNORECASE,
)
_UV_VARIABLE = re.compile(
    r"UV_(?:(?:DEFAULT_|EXTRA_)?INDEX(?:_.+)?|FIND_LINKS|INSECURE_HOST|EXCLUDE_NEWER|HTTP_.+)"
)
_UV_INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
_UNSET = ("", "null", "false")  # As an .npmrc writes it.
_USERINFO = re.compile(r"(?<=://)[^/\s]*@")


class RegistryConfig(Struct, frozen=True):
    tool: Literal["npm", "uv"]
    urls: Sequence[str]  # The registries that the user chose, without credentials.
    env: Mapping[str, str]
    mounts: Sequence[Mount]
    secrets: Sequence[str]  # To keep out of logs.
    proxies: Mapping[str, str]  # `https_proxy` and its kin, in lower case.
    no_index: bool = False


class _Files:
    """Collects the host's files that a configuration points to."""

    def __init__(self, backend: Backend) -> None:
        self.mounts: list[Mount] = []
        self._backend = backend

    def show(self, path: Path) -> str:
        self.mounts.append(Mount(path.resolve(), f"/srv/config/{len(self.mounts)}"))
        return self._backend.path_of(self.mounts[-1])

    def point_to(self, variables: Mapping[str, str | Path | None]) -> dict[str, str]:
        return {
            name: self.show(Path(path))
            for name, path in variables.items()
            if path and os.path.isfile(path)
        }


def without_userinfo(text: str) -> str:
    return _USERINFO.sub("", text)


def npm_config(environ: Mapping[str, str], backend: Backend) -> RegistryConfig:
    lower = {name.lower(): value for name, value in environ.items() if value}
    npmrc = Path(
        lower.get("npm_config_userconfig") or home_folder(environ, sys.platform) / ".npmrc"
    )
    text = read_text(npmrc) if os.path.isfile(npmrc) else ""
    lines = dict(re.findall(r"""(?m)^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*["']?([^\r\n"']*)""", text))
    named = {name: environ[name] for name in re.findall(r"\$\{(\w+)\??\}", text) if name in environ}
    env = {name: value for name, value in environ.items() if _NPM_VARIABLE.fullmatch(name)}
    values = {
        key: re.sub(r"\$\{(\w+)\??\}", lambda name: named.get(name[1], ""), value).strip()
        for key, value in lines.items()
    } | {name[len("npm_config_") :].lower(): value for name, value in env.items() if value}
    files = _Files(backend)
    cafile = lower.get("npm_config_cafile") or os.path.expanduser(values.get("cafile", ""))
    env |= named | files.point_to({"npm_config_userconfig": npmrc, "npm_config_cafile": cafile})
    urls = [value for key, value in values.items() if re.fullmatch(r"(@.+:)?registry", key)]
    tokens = [value for key, value in values.items() if re.search(r"_(auth|password)", key)]
    own = {key.replace("_", "-"): text for key, text in values.items() if text not in _UNSET}
    proxies = _proxies(environ)
    if proxy := own.get("https-proxy") or own.get("proxy"):
        proxies |= {"http_proxy": proxy, "https_proxy": proxy}
    proxies["no_proxy"] = own.get("noproxy", proxies["no_proxy"])
    secrets = [*tokens, *_passwords(urls)]
    return RegistryConfig("npm", _public(urls), env, files.mounts, secrets, proxies)


def uv_config(environ: Mapping[str, str], backend: Backend) -> RegistryConfig:
    """uv's variables come first, then uv.toml. Where neither names an index, pip's settings."""
    env = _from_uv_toml(environ)
    chosen = {key: value for key, value in environ.items() if value and _UV_VARIABLE.fullmatch(key)}
    if "UV_INDEX_URL" in chosen:
        env.pop("UV_DEFAULT_INDEX", None)
    env |= chosen
    pip = _pip_settings(environ)
    follows_pip = not any(name in env for name in _UV_INDEXES)
    no_index = follows_pip and pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    if follows_pip:
        env = _from_pip(pip, no_index) | env
    urls = [url for name in _UV_INDEXES for url in env.get(name, "").split()]
    links = [url for url in env.get("UV_FIND_LINKS", "").split(",") if url]
    files = _Files(backend)
    for name, separator in (*((name, " ") for name in _UV_INDEXES), ("UV_FIND_LINKS", ",")):
        if name in env:
            env[name] = separator.join(_reachable(url, files) for url in env[name].split(separator))
    netrc = environ.get("NETRC") or home_folder(environ, sys.platform) / ".netrc"
    certificates = None if environ.get("SSL_CERT_FILE") else pip.get("cert")
    env |= files.point_to({"NETRC": netrc, "SSL_CERT_FILE": certificates})
    tokens = [value for name, value in env.items() if name.endswith("_PASSWORD")]
    secrets = [*tokens, *_passwords(urls)]
    return RegistryConfig(
        "uv", _public(urls + links), env, files.mounts, secrets, _proxies(environ), no_index
    )


def _proxies(environ: Mapping[str, str]) -> dict[str, str]:
    names = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
    return {name: (environ.get(name) or environ.get(name.upper(), "")).strip() for name in names}


def _from_uv_toml(environ: Mapping[str, str]) -> dict[str, str]:
    places = [folder / "uv" / "uv.toml" for folder in (_config_home(environ), Path("/etc"))]
    path = next(filter(os.path.isfile, [Path(environ.get("UV_CONFIG_FILE", "")), *places]), None)
    if path is None or environ.get("UV_NO_CONFIG", "").lower() in ("1", "true"):
        return {}
    import tomllib

    try:
        data: dict[str, Any] = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", "Fix that file.") from None
    data |= table(data, "pip")
    default, others = "", []
    for index in tables(data.get("index")):
        # The name lets UV_INDEX_NAME_PASSWORD apply.
        named = "=".join(strings([index.get("name"), index.get("url")]))
        if index.get("default"):
            default = default or named
        elif not index.get("explicit"):
            others.append(named)
    env = {
        "UV_DEFAULT_INDEX": default or data.get("index-url"),
        "UV_INDEX": " ".join(others + strings(data.get("extra-index-url"))),
        "UV_FIND_LINKS": ",".join(strings(data.get("find-links"))),
        "UV_INSECURE_HOST": " ".join(strings(data.get("allow-insecure-host"))),
        "UV_INDEX_STRATEGY": data.get("index-strategy"),
        "UV_EXCLUDE_NEWER": data.get("exclude-newer"),
    }
    return {name: value for name, value in env.items() if value and isinstance(value, str)}


def _pip_settings(environ: Mapping[str, str]) -> dict[str, str]:
    import configparser

    home = home_folder(environ, sys.platform)
    places = [
        Path("/etc/xdg/pip/pip.conf"),
        Path("/etc/pip.conf"),
        home / ".pip" / "pip.conf",
        home / "Library" / "Application Support" / "pip" / "pip.conf",
        _config_home(environ) / "pip" / ("pip.ini" if os.name == "nt" else "pip.conf"),
        Path(environ.get("PIP_CONFIG_FILE", "")),
    ]
    found: dict[str, str] = {}
    for path in () if places[-1] == Path(os.devnull) else filter(os.path.isfile, places):
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#", ";"))
        try:
            parser.read_file(read_text(path).splitlines())
        except configparser.Error:
            raise UsageError(f"{path} is not a valid pip configuration.", "Fix it.") from None
        for section in filter(parser.has_section, ("global", "install")):
            for key, value in parser.items(section):
                found[key.replace("_", "-")] = value.strip("\"'")
    for name, value in environ.items():
        if value and name.startswith("PIP_"):
            found[name[4:].lower().replace("_", "-")] = value
    return found


def _from_pip(pip: Mapping[str, str], no_index: bool) -> dict[str, str]:
    def urls(key: str) -> list[str]:
        # Beside an index, folders are skipped: they can be huge, and may link outside themselves.
        return [url for url in pip.get(key, "").split() if no_index or url.startswith("http")]

    env = {
        "UV_DEFAULT_INDEX": pip.get("index-url", ""),
        "UV_INDEX": " ".join(urls("extra-index-url")),
        "UV_FIND_LINKS": ",".join(urls("find-links")),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
    }
    return {name: value for name, value in env.items() if value}


def _reachable(url: str, files: _Files) -> str:
    """An index that is a folder has to be mounted."""
    path = unquote(url.removeprefix("file://"))
    return files.show(Path(path)) if os.path.isdir(path) else url


def _public(urls: Iterable[str]) -> list[str]:
    return sorted({re.sub(r"^[\w.-]+=", "", without_userinfo(url)).rstrip("/") for url in urls})


def _passwords(urls: Iterable[str]) -> list[str]:
    return [info[:-1].rpartition(":")[2] for url in urls for info in _USERINFO.findall(url)]


def _config_home(environ: Mapping[str, str]) -> Path:
    folders = user_folders(home_folder(environ, sys.platform), environ, sys.platform)
    return folders["APP" if os.name == "nt" else "CONFIG"]
