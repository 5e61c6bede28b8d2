"""From the package specifiers of npm and pip to litmus's refs."""

import re

from polygraphso_litmus.audit.discovery.found import ConfiguredServer, UnusableError
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.refs import parse_server_ref

_GITHUB = r"(?:git\+)?(?:https://(?:[^/@]+@)?|ssh://git@|git@)github\.com[/:]"
_REPOSITORY = r"(\w[\w.-]*/[\w.-]+?)(?:\.git)?/?"
_NPM_GITHUB = re.compile(rf"(?:github:|{_GITHUB})?{_REPOSITORY}(?:#(.+))?")
_PIP_GITHUB = re.compile(rf"(?:[\w.-]+ *@ *)?{_GITHUB}{_REPOSITORY}(?:@([^#]+))?(?:#egg=[\w.-]+)?")
_NPM = re.compile(r"((?:@[\w.-]+/)?[\w.-]+)(?:@(.*))?")
_NPM_RANGE = re.compile(r"(\^|~|>=?|=)v?(\d+)(?:\.(\d+))?(?:\.(\d+))?")
_NOT_FROM_A_REGISTRY = "Its package is not named in a way that litmus can fetch."


def npm_package(spec: str) -> ConfiguredServer:
    if github := _NPM_GITHUB.fullmatch(spec):
        return _pinned(f"github/{github[1]}", github[2])
    package = _NPM.fullmatch(spec.removeprefix("npm:"))
    if not package or spec.endswith((".tgz", ".tar.gz")):
        raise UnusableError(_NOT_FROM_A_REGISTRY)
    return _pinned(f"npm/{package[1]}", _npm_pin(package[2]))


def python_package(spec: str) -> ConfiguredServer:
    from packaging.requirements import InvalidRequirement, Requirement

    if github := _PIP_GITHUB.fullmatch(spec):
        return _pinned(f"github/{github[1]}", github[2])
    try:
        wanted = Requirement(as_requirement(spec))
    except InvalidRequirement:
        raise UnusableError(_NOT_FROM_A_REGISTRY) from None
    if wanted.url or spec.endswith((".whl", ".tar.gz")):
        raise UnusableError(_NOT_FROM_A_REGISTRY)
    pin = re.fullmatch(r"===?([\w.+-]+)", str(wanted.specifier))
    # A ref holds neither extras nor a range, so these go to the resolver beside it.
    beside = [str(wanted)] if wanted.extras or (wanted.specifier and not pin) else []
    return _pinned(f"pypi/{wanted.name}", pin[1] if pin else None, beside)


def as_requirement(spec: str) -> str:
    """uv also takes npm's way of pinning, as in `demo@1.2`."""
    return re.sub(r"@(?=v?\d)", "==", spec.removesuffix("@latest"))


def _npm_pin(version: str | None) -> str | None:
    """A pin that npm resolves to the same release as the configured version or range."""
    if version in (None, "", "*", "latest"):
        return None
    if not (bounds := _NPM_RANGE.fullmatch(version)):
        return version
    operator, *numbers = [part for part in bounds.groups() if part]
    if operator.startswith(">"):
        return None
    first_nonzero = next((index for index, n in enumerate(numbers) if n.strip("0")), 2)
    fixed = numbers[: {"=": 3, "~": 2, "^": first_nonzero + 1}[operator]]
    return ".".join([*fixed, "x"][:3])


def _pinned(key: str, pin: str | None, requirements: list[str] | None = None) -> ConfiguredServer:
    try:
        ref = parse_server_ref(f"{key}@{pin}" if pin else key)
    except UsageError:
        raise UnusableError(_NOT_FROM_A_REGISTRY) from None
    return ConfiguredServer(target=str(ref), requirements=requirements or [])
