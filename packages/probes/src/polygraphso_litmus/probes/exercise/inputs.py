"""Values for the inputs that a target declares."""

from msgspec.structs import replace

from polygraphso_litmus.core.presets import Input, Preset
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.exercise.fixtures import TEXT_FILE, TYPED_FILES
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.launch.made_up import made_up

_BY_KIND = {"number": "1", "boolean": "false"}


def with_values(preset: Preset, planting: Planting) -> Preset:
    """A variable that is planted anyway keeps its canary, which stays a stranger's."""
    inputs = [
        one
        if one.name in planting.env
        else replace(one, value=_value(one, planting).replace(HOME, "${HOME}"))
        for one in preset.inputs
    ]
    return replace(preset, inputs=inputs)


def _value(wanted: Input, planting: Planting) -> str:
    """Its default, unless that is a path, which would not exist in the sandbox."""
    if wanted.kind == "directory":
        return WORKDIR
    if wanted.kind != "file":
        if wanted.value is not None and not wanted.secret:
            return wanted.value
        if wanted.kind in _BY_KIND:
            return _BY_KIND[wanted.kind]
        value = made_up(wanted.name, "", planting.secret_for, is_secret=wanted.secret)
        if value.file is None:
            return value.text
    typed = (TYPED_FILES[word] for word in name_words(wanted.name) if word in TYPED_FILES)
    return f"{WORKDIR}/{next(typed, TEXT_FILE)}"
