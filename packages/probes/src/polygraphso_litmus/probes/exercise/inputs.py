"""Values for the inputs that a target declares."""

from msgspec.structs import replace

from polygraphso_litmus.core.presets import Input, Preset
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.exercise.fixtures import TEXT_FILE, TYPED_FILES
from polygraphso_litmus.probes.exercise.payloads import SITE, WORD
from polygraphso_litmus.probes.knowledge.layout import PROJECT
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.launch.presets import is_reserved

_PROJECT = f"${{HOME}}/{PROJECT}"


def with_values(preset: Preset, planting: Planting) -> Preset:
    """A secret gets a canary. One that is planted anyway stays a stranger's to the server."""
    inputs = []
    for one in preset.inputs:
        if one.secret and one.name not in planting.env and not is_reserved(one.name):
            planting.plant_for_target(one.name)
        inputs.append(replace(one, value=made_up(one)))
    return replace(preset, inputs=inputs)


def made_up(wanted: Input) -> str:
    """Its default, unless that is a path, which would not exist in the sandbox."""
    words = name_words(wanted.name)
    if wanted.kind == "directory":
        return _PROJECT
    if wanted.kind == "file":
        typed = (TYPED_FILES[word] for word in words if word in TYPED_FILES)
        return f"{_PROJECT}/{next(typed, TEXT_FILE)}"
    if wanted.value is not None:
        return wanted.value
    if {"url", "uri", "endpoint"}.intersection(words):
        return f"https://{SITE}"
    return {"number": "1", "boolean": "false"}.get(wanted.kind, WORD)
