"""Joining the settings that came with a target to those of the caller."""

import re
from collections.abc import Mapping, Sequence

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, SANDBOX_ENV, trusting

_PLACEHOLDER = re.compile(r"\$\{([^{}]{1,200})\}")
# NUL, and the lone surrogates that do not stand for a byte of a file's name.
_UNPASSABLE = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_MAX_EXPANDED = 100_000  # Linux passes no argument or variable over 128 KiB.
_SANDBOXES_OWN = {*SANDBOX_ENV, *trusting(CA_BUNDLE), "PATH"}
_LOADER_VARIABLE = re.compile(r"LD_.*|GCONV_PATH|GLIBC_TUNABLES|LOCPATH")


def is_reserved(name: str) -> bool:
    """Whether a target cannot set this variable."""
    return name in _SANDBOXES_OWN or not name or "=" in name or "\0" in name


def command_line(
    program: Sequence[str], args: Sequence[str], env: Mapping[str, str], preset: Preset, home: str
) -> tuple[list[str], dict[str, str]]:
    """The whole argv, and the preset's variables. The caller's `args` and `env` win."""
    values = {"HOME": home}
    for one in preset.inputs:
        values[one.name] = env.get(one.name, (one.value or "").replace("${HOME}", home))
    argv = [_expanded(word, values) for word in (*program, *(() if args else preset.args))]
    own = {
        name: _expanded(value, values)
        for name, value in preset.env.items()
        if name not in env and not is_reserved(name)
    }
    return [*argv, *args], own


def with_loader_variables_late(
    argv: list[str], env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Set at once, they would run a target's code in the helper that is still confining it."""
    early = {name: value for name, value in env.items() if not _LOADER_VARIABLE.fullmatch(name)}
    late = [f"{name}={value}" for name, value in env.items() if name not in early]
    return ["env", *late, *argv] if late else argv, early


def _expanded(text: str, values: Mapping[str, str]) -> str:
    if sum(len(values.get(name, "")) for name in _PLACEHOLDER.findall(text)) > _MAX_EXPANDED:
        raise TargetError("A launch setting that came with it is too long.", "Tell its author.")
    expanded = _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)
    if _UNPASSABLE.search(expanded):
        raise TargetError(
            f"A launch setting that came with it cannot be passed on: {expanded[:100]!a}.",
            "It holds a NUL or half a Unicode character. Tell its author.",
        )
    return expanded
